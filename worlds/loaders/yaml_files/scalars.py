"""The kinds of value that a scenario file is made of."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from scorers.text.words import has_words
from worlds.documents.document import folded
from worlds.loaders.yaml_files.common import checked
from worlds.loaders.yaml_files.times import Period, cron_of
from worlds.workplace.chat import MAX_MESSAGE_CHARACTERS


def _one_value(value: object) -> object:
    if value is None:
        raise ValueError("it is empty (a # begins a comment, unless it is in quotes)")
    if isinstance(value, list | dict):
        raise ValueError("it must be one value: text, a number, true or false")
    return value


def _with_words(text: str) -> str:
    if not has_words(text, text):
        raise ValueError("it has no letter or digit, so nothing can match it")
    return text


def _route(text: str) -> str:
    method, _, path = text.partition(" ")
    if method.upper() not in ("GET", "POST") or not path.strip("/ "):
        raise ValueError("write a method and a path, such as POST /tickets")
    return f"{method.upper()} /{path.strip('/ ').lower()}"


def _tidied(tidy: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: tidy(value) if isinstance(value, str) else value)


def one_or_more(item: Any) -> BeforeValidator:
    """Lets a list of one be written without its brackets."""
    return BeforeValidator(lambda value: value if isinstance(value, list) else [value], item | list[item])


Text = Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS - 1000), _tidied(str.strip)]
Line = Annotated[str, Field(min_length=1, max_length=300), _tidied(lambda text: " ".join(text.split()))]
Phrase = Annotated[Line, AfterValidator(_with_words)]
Phrases = Annotated[tuple[Phrase, ...], one_or_more(str)]
Scalar = Annotated[bool | int | float | str, BeforeValidator(_one_value)]
# Of a person, a channel, a service or a line of the story. Its letter case, and a leading # or @, do not matter.
Ref = Annotated[Line, AfterValidator(lambda name: name.lstrip("#@").lower())]
FieldName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
Route = Annotated[Line, AfterValidator(_route)]
Rule = Annotated[Line, AfterValidator(checked(cron_of))]  # once read, a cron expression
Minutes = Annotated[float, Field(strict=True, ge=1, le=10**7)]
PeriodName = Annotated[Period, _tidied(folded)]
