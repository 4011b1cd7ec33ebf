"""Makes stored runs that no scenario gives, and reads a report's data back."""

import base64
import gzip
import json
import re
import shutil
import sqlite3
import zlib
from contextlib import closing


def alter(folder, run, events=(), **fields):
    """Copies a run into the folder, with other fields in its verdict, and events added at its end."""
    folder.mkdir(parents=True, exist_ok=True)
    copy = shutil.copytree(run.path, folder / f"run-{len(list(folder.iterdir()))}")
    if scenario := fields.get("scenario"):
        restate(copy, scenario=scenario, cells=[scenario])
    with closing(sqlite3.connect(copy / "run.db")) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("UPDATE verdicts SET json = ?", [json.dumps(run.model_dump(mode="json") | fields)])
        last, line = database.execute("SELECT seq, json FROM events ORDER BY seq DESC").fetchone()
        for seq, event in enumerate(events, last + 1):
            added = {"seq": seq, "at": json.loads(line)["at"], "actor": "assistant", **event}
            database.execute("INSERT INTO events VALUES (?, ?)", [seq, json.dumps(added)])
    return copy


def restate(run, settings=(), **fields):
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["settings"].update(settings)
    (run / "manifest.json").write_text(json.dumps(manifest | fields))


def replace_exchanges(run, exchanges):
    """Gives the run's first model calls these requests and responses, and the rest none."""
    with closing(sqlite3.connect(run / "run.db")) as database, database:
        calls = database.execute("SELECT seq FROM exchanges ORDER BY seq").fetchall()
        database.execute("DELETE FROM exchanges")
        for (seq,), bodies in zip(calls, exchanges, strict=False):
            packed = [zlib.compress(json.dumps(body).encode()) for body in bodies]
            database.execute("INSERT INTO exchanges VALUES (?, ?, ?)", [seq, *packed])
        database.execute("PRAGMA user_version = 1")


def price(run, dollars):
    with closing(sqlite3.connect(run / "run.db")) as database, database:
        change = "UPDATE events SET json = json_set(json, '$.usage.cost', ?) WHERE json ->> 'kind' = 'model_call'"
        database.execute(change, [dollars])


def without_model_calls(run):
    with closing(sqlite3.connect(run / "run.db")) as database, database:
        database.execute(
            "UPDATE events SET json = json_set(json, '$.kind', 'idled') WHERE json ->> 'kind' = 'model_call'"
        )


def blobs(file):
    found = re.findall(r'<script type="text/plain" id="([^"]+)">([^<]*)<', file.read_text())
    return {name: gzip.decompress(base64.b64decode(blob)).decode() for name, blob in found}


def index_of(made):
    return json.loads(blobs(made.html)["index"])


def story_of(made, number=0):
    return json.loads(blobs(made.html)[f"story-{number}"].partition("\n")[0])
