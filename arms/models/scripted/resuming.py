"""Lets a plan be written as straight-line code, and still keep no state."""

from collections.abc import Coroutine, Generator, Iterable
from typing import Any

from arms.models.scripted.plans import Say, Verb

Work = Generator[Verb, str, str]  # yields verbs, is sent their results, and returns the reply


def resume(work: Work | Coroutine[Verb, Any, str], results: Iterable[str]) -> Verb:
    """The verb that follows those whose results are known."""
    try:
        verb = work.send(None)  # type: ignore[arg-type]
        for result in results:
            verb = work.send(result)
    except StopIteration as end:
        return Say(end.value)
    return verb
