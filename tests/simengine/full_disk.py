"""Given a small disk and some numbers of pages to leave free on it, tries to write there, and prints how it went."""

import json
import os
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from simengine import cli
from simengine._run.folder import RunFolder
from simengine._store.reader import read_events, read_results
from simengine._store.writer import StoreWriter

DISK, PAGES = Path(sys.argv[1]), list(map(int, sys.argv[2:]))
FILLER, OUT = DISK / "filler", DISK / "runs"
RUN = ("run", "standing/recurring_report", "--weeks", "2", "--json", "--out")


def command(*arguments):
    sys.argv[1:] = map(str, arguments)
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        try:
            cli.main()
        except SystemExit as ending:
            return {"status": ending.code or 0, "said": out.getvalue() + err.getvalue()}
        except Exception as error:
            return {"status": "traceback", "said": repr(error)}


def fill(leaving=0):
    with FILLER.open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**16))
        file.truncate(max(os.fstat(file.fileno()).st_size - leaving, 0))


def stored(run):
    return {"events": len(read_events(run)), "outcomes": [result.outcome for result in read_results(run)]}


def tried(*arguments):
    outcome = command(*arguments)
    FILLER.unlink(missing_ok=True)
    runs = [run for run in OUT.glob("[!.]*") if run != earlier]
    outcome |= {"runs": list(map(stored, runs)), "litter": [path.name for path in DISK.rglob("*.part")]}
    for run in runs:
        shutil.rmtree(run)
    return outcome


def filling_before(kind, name, when=lambda *_: True):
    original = getattr(kind, name)

    def filled(self, *arguments):
        if when(*arguments):
            fill()
        return original(self, *arguments)

    setattr(kind, name, filled)
    try:
        return tried(*RUN, OUT)
    finally:
        setattr(kind, name, original)


def with_room(pages, *arguments):
    fill(4096 * pages)
    return tried(*arguments)


command(*RUN, OUT)
(earlier,) = OUT.iterdir()
(page := DISK / "report.html").write_text("an earlier report")
before = {file: file.read_bytes() for file in [page, *earlier.iterdir()]}
runs = {f"{pages} pages": with_room(pages, *RUN, OUT) for pages in PAGES}
runs["midway"] = filling_before(StoreWriter, "add_event", lambda event: event.seq == 10)
runs["last write"] = filling_before(StoreWriter, "close")
runs["verdict"] = filling_before(RunFolder, "finish")
others = {
    "report": with_room(2, "report", OUT, "--html", page),
    "new": with_room(0, "new", DISK / "new.yaml"),
    "read-only run": command(*RUN, DISK / "locked"),
    "read-only report": command("report", OUT, "--html", DISK / "locked/report.html"),
    "read-only new": command("new", DISK / "locked/new.yaml"),
}
intact = all(file.read_bytes() == content for file, content in before.items())
files = sorted(path.name for path in DISK.iterdir())
print(json.dumps({"whole": stored(earlier), "runs": runs, "others": others, "intact": intact, "files": files}))
