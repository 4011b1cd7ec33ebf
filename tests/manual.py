"""Follows a page of the manual as a reader would: it saves the files that the page shows, and gives its commands.

The words before a block say what to do with it. In a `console` block, the lines after a command must be in its output,
in order, where `...` stands for any words. A command that is to fail says so, as in `# exits with 1`. A block after
`<!-- slow -->` or `<!-- setup -->` takes too long for a test.
"""

import re
import subprocess
from typing import NamedTuple


class Command(NamedTuple):
    line: str
    shown: list[str]
    mark: str | None


class Edit(NamedTuple):
    file: str
    how: str
    text: str


_BLOCK = re.compile(r"^(?:<!-- (\w+) -->\n)?```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_EDIT = re.compile(r"(?:([Ss]ave) this as|(Add) this to the end of|(In)) `([\w.]+)`(?:, replace the function `\w+`)?:$")


def steps(page):
    text = page.read_text()
    for block in _BLOCK.finditer(text):
        mark, language, body = block.groups()
        if language in ("sh", "console"):
            lines = body.replace("\\\n", "").strip()
            for each in re.split(r"(?m)^\$ ", lines)[1:] if language == "console" else lines.splitlines():
                line, *shown = filter(str.strip, each.splitlines())
                yield Command(line, shown, mark)
        else:
            edit = _EDIT.search(" ".join(text[: block.start()].split()))
            assert edit, f"{page.name} does not say where this goes: {body}"
            yield Edit(edit[4], (edit[1] or edit[2] or edit[3]).lower(), body)


def follow(step, folder, environment):
    if isinstance(step, Edit):
        return _edit(folder / step.file, step)
    done = subprocess.run(step.line, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    account = f"{step.line}\n{done.stdout}{done.stderr}"
    status = re.search(r"# exits with (\d)", step.line)
    assert done.returncode == (int(status[1]) if status else 0), account
    printed = map(_steady, done.stdout.splitlines())
    for line in step.shown:
        pattern = ".*".join(map(re.escape, _steady(line).split("...")))
        assert any(re.fullmatch(pattern, each) for each in printed), f"it does not print {line!r}: {account}"
    return done


def _steady(line):
    """A sandboxed arm computes in real time, and its prompts depend on the machine. So minutes and tokens vary."""
    return re.sub(r"(?<=\d\d:0)\d:\d\d|\d+,\d{3}", "N", " ".join(line.split()))


def _edit(file, edit):
    if edit.how == "save":
        file.write_text(edit.text)
    elif edit.how == "add":
        file.write_text(f"{file.read_text()}\n{edit.text}")
    else:
        function = rf"{re.escape(edit.text.splitlines()[0])}\n(?:    .*\n)+"
        text, count = re.subn(function, lambda _: edit.text, file.read_text())
        assert count == 1, f"{file.name} has no such function"
        file.write_text(text)
