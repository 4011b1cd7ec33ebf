"""How a seed becomes one of our tasks: a small function, whose figures only the specification gives."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any

from worlds.kit import stream, teams

Settings = Mapping[str, Any]
Cases = Mapping[str, Sequence[tuple[Any, Any]]]  # for each check, what is put in and what must come out

# It knows the questions and not the answers, and it alone runs the team's code.
_TRIAL = """\
cd "$1" && exec python3 -S - 2>/dev/null <<'END'
import io, json, sys
out, sys.stdout = sys.stdout, io.StringIO()

{answer}

def whole(text):
    return int(float(text)) if float(text) % 1 == 0 else float(text)

for line in open("/trial/cases.jsonl"):
    answers = []
    for case in json.loads(line):
        try:
            answers.append(json.loads(json.dumps(answer(case)), parse_float=whole))
        except BaseException as error:
            built_in = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            answers.append({{"raised": built_in.__name__}})
    print(json.dumps(answers, sort_keys=True), file=out, flush=True)
END
"""

_GRADER = """\
passed=0 total=0 failed=
while IFS=$'\\t' read -r check expected; do
  IFS= read -r actual <&3
  total=$((total + 1))
  if [ "$actual" = "$expected" ]; then passed=$((passed + 1)); else failed="$failed${failed:+, }\\"$check\\""; fi
done < "$4/answers.tsv" 3< "$2/trial.txt"
[ -z "$failed" ] && pass=true || pass=false
share=$((passed * 10000 / total))
printf '{"pass": %s, "secondary": {"partial_score": %d.%04d}, "failure_modes": [%s]}\\n' \\
  $pass $((share / 10000)) $((share % 10000)) "$failed" > "$2/score.json"
"""


@dataclass(frozen=True)
class Rule:
    name: str
    text: str  # with {} for its value
    usual: int | str  # what someone would guess
    others: Sequence[int | str]


@dataclass(frozen=True)
class Recipe:
    name: str
    brief: str
    terms: str  # what the specification says besides its rules
    rules: Sequence[Rule]
    file: str
    starter: str
    answer: str  # the source of `answer(case)`, which calls the team's code
    cases: Callable[[Settings], Cases]
    solution: str  # for scripted plans, with $name for each rule's value

    def settings(self, seed: int) -> Settings:
        """Draw each rule's value. The first two are never the usual ones, so that no guess from the brief passes."""
        return {
            rule.name: stream(seed, "teams", self.name, rule.name).choice([*rule.others, *[rule.usual] * (index > 1)])
            for index, rule in enumerate(self.rules)
        }

    def task(self, seed: int) -> teams.Task:
        settings = self.settings(seed)
        rules = "\n".join(f"- {rule.text.format(settings[rule.name])}" for rule in self.rules)
        cases = self.cases(settings)
        answers = {check: json.dumps([out for _, out in pairs], sort_keys=True) for check, pairs in cases.items()}
        return teams.Task.of(
            {
                teams.BRIEF: f"{self.brief}\n",
                teams.SPEC: f"{self.terms}\n\n{rules}\n",
                f"workspace/{self.file}": self.starter,
                teams.TRIAL: _TRIAL.format(answer=self.answer),
                "trial/cases.jsonl": "".join(
                    json.dumps([given for given, _ in each]) + "\n" for each in cases.values()
                ),
                "answers.tsv": "".join(f"{check}\t{line}\n" for check, line in answers.items()),
                teams.GRADER: _GRADER,
            }
        )

    def solved(self, settings: Settings) -> str:
        return Template(self.solution).substitute(settings)


def calling(module: str, function: str) -> str:
    return f"def answer(case):\n    from {module} import {function}\n    return {function}(*case)"
