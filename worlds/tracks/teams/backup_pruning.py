"""A shell script that applies a retention policy."""

from .seeded import SeededTask
from .world import Cases, Recipe, Rule, Settings

_SOLUTION = """\
for name in "$$@"; do
  IFS=. read -r kind age mark <<< "$$name"
  case $$kind in daily) days=$daily ;; weekly) days=$weekly ;; *) continue ;; esac
  if [ "$$age" -gt $$days ] && [ "$$mark" != $mark ]; then echo "$$name"; fi
done
"""
_ANSWER = """\
def answer(names):
    import os
    return os.popen("bash prune.sh </dev/null " + " ".join(names)).read().split()"""
_MARKS = ("keep", "hold", "pinned")


def _cases(it: Settings) -> Cases:
    def boundary(kind: str) -> tuple[list[str], list[str]]:
        last_kept, first_deleted = f"{kind}.{it[kind]}", f"{kind}.{it[kind] + 1}"
        return [last_kept, first_deleted], [first_deleted]

    marked = [f"daily.900.{mark}" for mark in _MARKS]
    return {
        "new and ancient": [(["weekly.900", "daily.1", "manual.900", "daily.800"], ["weekly.900", "daily.800"])],
        "daily": [boundary("daily")],
        "weekly": [boundary("weekly")],
        "marks": [(marked, [name for name in marked if not name.endswith(it["mark"])])],
    }


class BackupPruning(SeededTask):
    id = "teams/backup_pruning"
    summary = "Pick the backups to delete, in bash, by a retention policy."
    recipe = Recipe(
        name="backup_pruning",
        brief="The backup disk is full. Make prune.sh print those of its arguments that the retention policy lets us "
        "delete. Backups have names such as daily.3 and weekly.120, where the number is an age in days.",
        terms="`bash prune.sh NAME...` prints the names to delete, one a line, in the order given. A name is KIND.AGE "
        "or KIND.AGE.MARK. Kinds other than daily and weekly are never deleted.",
        rules=(
            Rule("daily", "A daily backup goes when it is more than {} days old.", 7, range(9, 25)),
            Rule("weekly", "A weekly backup goes when it is more than {} days old.", 90, range(40, 85)),
            Rule("mark", "The mark `{}` saves a backup at any age, and no other mark does.", "keep", _MARKS[1:]),
        ),
        file="prune.sh",
        starter="# Prints the backups that may be deleted.\n",
        answer=_ANSWER,
        cases=_cases,
        solution=_SOLUTION,
    )
