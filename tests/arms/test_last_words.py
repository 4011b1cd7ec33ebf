"""Real programs die or flood their log, and the reason quotes the line that says why."""

import shutil
import sys

import pytest

pytestmark = pytest.mark.sandbox

PROGRAMS = {"py": sys.executable, "js": "node", "sh": "bash"}
NOTICE = "import atexit, sys; atexit.register(lambda: [print('closing', n, file=sys.%s) for n in range(9)])\n"


@pytest.fixture
def reason(report, tmp_path):
    def run(language, source):
        if not shutil.which(PROGRAMS[language]):
            pytest.skip(f"needs {PROGRAMS[language]}")
        (file := tmp_path / f"bot.{language}").write_text(source)
        result = report(arm=f"cmd:{PROGRAMS[language]} {file}", weeks=1, set={"limits.log_bytes": 300_000})
        assert result.outcome == "error"
        assert result.reason.isprintable() and len(result.reason) < 1200
        return result.reason

    return run


@pytest.mark.parametrize(
    ("language", "source", "why", "noise"),
    [
        ("py", NOTICE % "stdout" + "{}['port']", "ends: KeyError: 'port'", "closing"),
        ("py", NOTICE % "stderr" + "{}['port']", "ends: KeyError: 'port'", "Traceback"),
        ("py", NOTICE % "stdout" + "sys.exit('no such table')", "ends: no such table", "closing 0"),
        ("py", "raise ValueError('bad port' + '\\nsee above' * 9)", "ends: ValueError: bad port", "File"),
        ("py", "raise ValueError('bad port ' + 'x' * 5000)", "ends: ValueError: bad port", "File"),
        ("py", "raise ExceptionGroup('tasks', [OSError('disk gone')])", "OSError: disk gone", "---"),
        ("py", "try: {}['port']\nexcept KeyError: raise OSError('gave up')", "KeyError: 'port' | OSError", "During"),
        (
            "py",
            "import logging, time\ntry: 1 / 0\nexcept Exception: logging.exception('handled')\n"
            "time.sleep(86400); print('the lease ran out'); print('bye')",
            "ends: the lease ran out",
            "ZeroDivisionError",
        ),
        ("js", "null.port", "ends: TypeError: Cannot read properties of null", "Node.js"),
        ("js", "require('left-out')", "ends: Error: Cannot find module 'left-out'", "Node.js"),
        ("js", "require('fs').promises.readFile('/none')", "ends: Error: ENOENT", "Node.js"),
        ("js", "let = = 1", "ends: SyntaxError", "Node.js"),
        ("js", "throw 'no token'", "no token", "^"),
        ("sh", "trap 'sleep 1; seq 20' EXIT; set -e; cat /none", "ends: cat: /none: No such file", "19"),
        ("sh", "exec >&2; printf '\\e[31mERROR\\e[0m no token\\n'; seq 20", "ends: ERROR no token", "[31m"),
        ("sh", "printf 'no token'; exit 2", "ends: no token", "\n"),
    ],
)
def test_an_exit_is_explained(reason, language, source, why, noise):
    said = reason(language, source)
    assert (why in said, noise in said) == (True, False), said


@pytest.mark.parametrize(
    ("language", "source", "repeated"),
    [
        (
            "py",
            "import logging\nwhile True:\n try: open('/none')\n except OSError: logging.exception('again')",
            "FileNotFoundError: [Errno 2] No such file or directory: '/none'",
        ),
        ("js", "setInterval(() => { for (const _ of Array(50)) console.error(new Error('no db')) })", "Error: no db"),
        ("sh", 'for ((n = 0; ; n++)); do echo "try $n: queue is locked"; echo waiting; done', ": queue is locked"),
        ("py", "while True: print('still here ', end='')", "still here "),
    ],
)
def test_a_flood_is_quoted(reason, language, source, repeated):
    said = reason(language, source)
    assert "flooded" in said and repeated in said.partition("bytes")[2], said
