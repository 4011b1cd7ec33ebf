import sys
from pathlib import Path

if sys.path[0] == str(Path.cwd()):  # put there by `python -m`, where a user's own clock.py would shadow ours
    sys.path.append(sys.path.pop(0))

from simengine.cli import main

main()
