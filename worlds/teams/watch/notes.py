"""What a grading showed of the grader's own faults. Graders hide their errors, and count each as a failed check."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from arms.teams.files import SUBMISSION, WORKSPACE
from worlds.teams.packages import is_well_known
from worlds.teams.task import BRIEF, EXPECTED, SETUP, SPEC, Task

_NOT_GRADING = ("workspace/", "generators/", SETUP)
_WORK = re.compile(rf"{WORKSPACE}|{SUBMISSION}|/reports/(?!score\.json|{EXPECTED})")
_ASSIGNMENT = re.compile(r"\++ (?:local |export )?\w+=(.*)", re.DOTALL)
_ECHO = re.compile(r"\+\++ echo (\w+)\n")
_PYTEST = re.compile(r"\+\+ (\S+ -m )?pytest ")
_COMPARISON = re.compile(r"\++ (?:'\['|\[\[|test) .+(?:\n|\\n)(\w+)'? ==? ([\w\\]+)(?: '\]'| \]\])?\n", re.DOTALL)
# Text for `eval` that starts with a command, which bash would tell of at a deeper level if it could parse the text.
_EVAL = re.compile(r"(\++) eval '(?!\s*(?:function |[\w-]+ *\(\)))(\s*\w.*)'\n", re.DOTALL)
_PLACE = re.compile(r"\$\{?\w+\}?|(?:(?<![\w.-])[\w.-]+)?/[\w/.-]*")  # a variable, or the path that it held
STOPS_TRACING = re.compile(r"\++ (set \+\w*x|set \+o xtrace|(export )?PS4=)")
_NAME = re.compile(r"[A-Za-z_][\w.+-]{0,99}")
_MAX_WORDS = 100_000


@dataclass
class Notes:
    programs: dict[str, bool] = field(default_factory=dict)  # those not found, and whether the grader called each
    modules: set[str] = field(default_factory=set)  # those that the workspace imports in vain
    crashes: dict[tuple[str, str], str] = field(default_factory=dict)  # by kind and subject, what lacked a key
    found_values: dict[str, bool] = field(default_factory=dict)  # by each program that looked for them
    may_have_looked: bool = False  # at the work
    was_team_killed: bool = False  # whether the team's code was still running at the end
    did_team_fail_last: bool = False  # whether the last program to end had failed, and on the team's files
    _buried: str = ""  # a word of the grader's own, which it then missed among other output
    _unparsed: set[str] = field(default_factory=set)  # texts for `eval` of which nothing ran
    _echoed: str = ""
    _follows_pytest: bool = False  # whether that word came after pytest alone, which prints even when all is well
    _earlier: tuple[str, str] = ("", "")  # the two commands before the latest
    _command: str = ""
    _variables: set[str] = field(default_factory=set)  # the words that the shell's variables have held

    def opened(self, path: str, program: str) -> None:
        self.may_have_looked |= bool(_WORK.search(path))
        if path.endswith(EXPECTED):
            self.found_values[program] = True

    def lacks_program(self, name: str, is_graders: bool) -> None:
        if _NAME.fullmatch(name):
            self.programs[name] = is_graders or self.programs.get(name, False)

    def traced(self, text: str) -> None:
        """Takes what bash prints of the grader's commands, which may come a line at a time."""
        self.may_have_looked |= bool(STOPS_TRACING.match(text))
        if re.match(r"\++ ", text):
            if (evaluated := _EVAL.fullmatch(self._command)) and not text.startswith(f"{evaluated[1]}+"):
                self._unparsed.add(evaluated[2].replace("'\\''", "'"))
            self._earlier, self._command = (self._earlier[1], self._command), ""
        command = self._command = self._command[: 2**16] + text
        if assigned := _ASSIGNMENT.match(command):
            if len(self._variables) < _MAX_WORDS:
                self._variables.update(re.findall(r"\w+", assigned[1]))
            return
        self.may_have_looked |= bool(_WORK.search(text))
        if echoed := _ECHO.fullmatch(command):
            self._echoed = echoed[1]
            self._follows_pytest = not self._earlier[0].startswith("++") and bool(_PYTEST.match(self._earlier[1]))
        elif (compared := _COMPARISON.fullmatch(command)) and compared[1] == self._echoed:
            wanted = compared[2].replace("\\", "")
            if wanted == self._echoed or self._follows_pytest:
                self._buried = wanted

    def faults(self, task: Task) -> Iterator[str]:
        """What went wrong that no work could have put right. Whatever may have come from the work is left out."""
        text = scripts_of(task)

        def is_literal(word: str) -> bool:
            return word not in self._variables and bool(re.search(rf"\b{re.escape(word)}\b", text))

        if not self.may_have_looked:
            yield "it never looks at the work"
        if self._buried:
            yield f"it prints `{self._buried}` after a command's output, and then compares all of it with that word"
        for check in sorted(self._unparsed):
            if _bare(_PLACE.sub("", check)) in _bare(_PLACE.sub("", text)):  # so no output of the team's is in it
                yield f"bash cannot parse its check that ends in `{' '.join(check.split())[-80:]}`"
        for name, is_graders in self.programs.items():
            if is_graders and is_literal(name) and not (re.search(r"\bPATH=", text) and is_asked_for(name, task)):
                yield f"it calls the program {name}, which the sandbox does not have"
        given = b"\n".join(entry.content for entry in task.under("workspace").values()) if self.modules else b""
        for name in sorted(self.modules):
            is_given = re.search(rb"(?m)^(from|import) %b\b" % re.escape(name.encode()), given)
            if is_given and not is_asked_for(name, task):
                yield f"the workspace came with an import of {name[:100]}, which is not installed (see --set packages)"
        for (kind, subject), holder in self.crashes.items():
            if kind == "SyntaxError" and _bare(subject) and _bare(subject) in map(_bare, text.splitlines()):
                yield f"its Python has a syntax error in `{subject.strip()[:100]}`"
            elif kind == "NameError" and is_literal(subject):
                yield f"its Python uses the name {subject}, which it never defines"
            elif kind == "ModuleNotFoundError" and is_literal(subject):
                if is_well_known(subject) or not is_asked_for(subject, task):
                    yield f"it imports {subject}, which is not installed (see --set packages)"
            elif kind == "KeyError" and _are_the_values(holder, task):
                yield f"it looks up {subject[:100]!r}, which {EXPECTED} does not have"


def scripts_of(task: Task) -> str:
    """The text of all that the grader may be made of."""
    files = {**task.checkout, **task.files}
    own = [name for name in files if name.endswith((".sh", ".py", ".js")) and not name.startswith(_NOT_GRADING)]
    return "\n".join(files[name].content.decode(errors="replace") for name in own)


def is_asked_for(name: str, task: Task) -> bool:
    """A module or a program that is in the workspace, or that the task's documents name, is the team's to supply."""
    known = " ".join([task.text(SPEC), task.text(BRIEF), *task.under("workspace")]).replace("/", ".")
    return bool(re.search(rf"\b{re.escape(name)}\b", known))


def _bare(line: str) -> str:
    """A line without the quotes and spaces that a shell may have taken from it."""
    return re.sub(r"""[\s"'\\]""", "", line)


def _are_the_values(printed: str, task: Task) -> bool:
    with suppress(KeyError, ValueError, SyntaxError, RecursionError, MemoryError):
        return bool(ast.literal_eval(printed) == json.loads(task.files[EXPECTED].content))
    return False
