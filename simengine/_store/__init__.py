"""The run folder: `run.db`, `manifest.json` and the arm's logs."""

FORMAT = 2
DATABASE = "run.db"
MANIFEST = "manifest.json"
PLAN = "sweep.json"  # in the folder of a sweep
SCENARIO_FOLDER = "scenario"  # holds a copy of a scenario file
