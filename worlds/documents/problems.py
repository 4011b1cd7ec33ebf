"""What is wrong with a file, and where."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from simengine._base.errors import UsageError
from worlds.documents.size import TooLarge

MAX_PROBLEMS = 50


class FileProblem(UsageError):
    """Its message is that of one problem. `others` were found beside it, and do not follow from it."""

    def __init__(
        self, file: str, line: int | None, cause: str, field: str = "", others: Sequence["FileProblem"] = ()
    ) -> None:
        super().__init__(f"{file}{f':{line}' if line else ''}: {f'{field}: ' if field else ''}{cause}")
        self.file, self.line, self.field, self.cause, self.others = file, line, field, cause, others

    def __reduce__(self) -> tuple[Any, ...]:
        return FileProblem, (self.file, self.line, self.cause, self.field, self.others)


def together(problems: Sequence[FileProblem]) -> FileProblem:
    """The first, with the rest as its others."""
    first, *rest = (each for problem in problems for each in (problem, *problem.others))
    others = {str(each): FileProblem(each.file, each.line, each.cause, each.field) for each in rest}
    others.pop(str(first), None)
    return FileProblem(first.file, first.line, first.cause, first.field, [*others.values()][: MAX_PROBLEMS - 1])


class Parts:
    """Around parts of a file that do not depend on each other. Their problems are raised together, at the end."""

    def __init__(self) -> None:
        self._problems: list[FileProblem] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._problems and error is None:
            raise together(self._problems)

    @contextmanager
    def one(self) -> Iterator[None]:
        try:
            yield
        except FileProblem as problem:
            self._problems.append(problem)
            if isinstance(problem.__cause__, TooLarge):
                raise together(self._problems) from problem.__cause__
            if len(self._problems) == MAX_PROBLEMS:
                raise together(self._problems) from None
