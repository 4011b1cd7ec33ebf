import json
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parent.parent / "samples" / "format-1"


@pytest.fixture
def stored(tmp_path):
    """Stores the sample run again, with another outcome. None leaves it unfinished."""
    numbers = count()

    def store(outcome="pass", seed=0, under="runs", settings=None, manifest=None, **fields):
        folder = Path(shutil.copytree(SAMPLE, tmp_path / under / f"run-{next(numbers)}"))
        old = json.loads((folder / "manifest.json").read_text())
        old["settings"] |= {"seed": seed, **(settings or {})}
        (folder / "manifest.json").write_text(json.dumps(old | {"finished": bool(outcome), **(manifest or {})}))
        with closing(sqlite3.connect(folder / "run.db")) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            result = json.loads(database.execute("SELECT json FROM verdicts").fetchone()[0])
            database.execute("DELETE FROM verdicts")
            if outcome:
                result |= {"outcome": outcome, "seed": seed, **fields}
                database.execute("INSERT INTO verdicts VALUES (?)", [json.dumps(result)])
        return folder

    return store
