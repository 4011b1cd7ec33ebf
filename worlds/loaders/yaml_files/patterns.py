"""Tells whether a message or a call is the one that a file describes."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from fractions import Fraction

from pydantic import ValidationError

from scorers.text.words import asserted, has_words
from simengine._base.errors import UsageError, unknown
from simengine._base.events import ASSISTANT, ApiCall, Event, Message
from worlds.documents.nodes import Place
from worlds.loaders.yaml_files.figures import Bounds, Figure, same, written
from worlds.loaders.yaml_files.format import Pattern
from worlds.loaders.yaml_files.mentions import Wanted, mentions
from worlds.loaders.yaml_files.setting import Setting


class Matcher:
    def __init__(self, pattern: Pattern, setting: Setting, place: Place) -> None:
        self.pattern, self._setting, self._place = pattern, setting, place
        document = setting.document
        with document.at(*place, "message_to"):
            self.channels = setting.audience(pattern.message_to) if pattern.message_to else frozenset()
        for key, values in (("contains", pattern.contains), ("states", pattern.states)):
            for index, value in enumerate(values):
                setting.data.check(value, pattern.period, (*place, key, index))
                if isinstance(value, str) and not has_words(value, value):
                    raise document.problem((*place, key), f"{value[:60]!r} has no letter or digit to match")
                if key == "states" and isinstance(value, str) and not mentions(asserted(value), value):
                    raise document.problem((*place, key), f"{value[:60]!r} is never a statement; use `contains`")
        if pattern.call:
            check_call(pattern.call, pattern.body, setting, place)

    def is_aimed_at(self, event: Event) -> bool:
        """Whether it went to the pattern's route or channel, whatever it said and however it was answered."""
        if isinstance(event, ApiCall):
            return f"{event.method} {event.path.partition('?')[0]}" == self.pattern.call
        return isinstance(event, Message) and event.actor == ASSISTANT and event.channel in self.channels

    def matches(self, event: Event, since: datetime) -> bool:
        """Computed values are those of the day of `since`."""
        if not self.is_aimed_at(event):
            return False
        if isinstance(event, ApiCall):
            wrote = event.wrote or {}
            return event.status < 300 and all(same(value, wrote.get(name)) for name, value in self.pattern.body.items())
        assert isinstance(event, Message)
        wanted = self._wanted(self._setting.day(since))
        return all(mentions(asserted(event.text) if key == "states" else event.text, value) for key, value in wanted)

    def describe(self, since: datetime | None) -> str:
        """With no moment, computed values are only named."""
        if self.pattern.call:
            values = [f"{name} {_shown(value)}" for name, value in self.pattern.body.items()]
        elif since is None:
            values = [_shown(value) for value in (*self.pattern.contains, *self.pattern.states)]
        else:
            values = [_shown(value) for _, value in self._wanted(self._setting.day(since))]
        what = self.pattern.call or f"a message to {self.pattern.message_to}"
        return f"{what} with {', '.join(values)}" if values else what

    def _wanted(self, today: date) -> Iterator[tuple[str, Wanted]]:
        for key, values in (("contains", self.pattern.contains), ("states", self.pattern.states)):
            for value in values:
                with self._setting.document.at(*self._place, key):
                    data = self._setting.data
                    found = data.value(value, self.pattern.period, today) if isinstance(value, Figure) else value
                yield key, found


def check_call(route: str, body: Mapping[str, object], setting: Setting, place: Place, whole: bool = False) -> None:
    """That the service could ever accept such a call. A plan's body is `whole`, and may have placeholders."""
    if route not in setting.data.routes:
        raise setting.document.problem((*place, "call"), str(unknown("call", route, setting.data.routes)))
    with setting.document.at(*place, "with"):
        if body and route.startswith("GET"):
            raise UsageError("a GET writes nothing")
        if route.startswith("POST"):
            _check_body(route.removeprefix("POST /"), body, setting, whole)


def _check_body(service: str, body: Mapping[str, object], setting: Setting, whole: bool) -> None:
    model = setting.data.bodies[service]
    names = [field.alias or "" for field in model.model_fields.values()]
    for name in body:
        if name not in names:
            raise unknown(f"field of {service}", name, names)
    try:
        model.model_validate({name: 0 if isinstance(value, Bounds) else value for name, value in body.items()})
    except ValidationError as error:
        for problem in error.errors():
            missing = problem["type"] == "missing"
            if missing and whole:
                raise UsageError(f"{service} needs {problem['loc'][0]} too") from None
            if not missing and not (whole and re.search(r"\{.+\}", str(problem["input"]))):
                advice = "; put it in quotes" if problem["type"] == "string_type" else ""
                raise UsageError(
                    f"{service} never accepts that {problem['loc'][0]}: {problem['msg']}{advice}"
                ) from None


def _shown(value: object) -> str:
    if isinstance(value, Figure):
        return f"that day's {value.reducer} of {getattr(value, value.reducer)}"
    if isinstance(value, Bounds):
        return " and ".join(f"{name} {limit:g}" for name, limit in value.model_dump(exclude_none=True).items())
    return repr(written(value) if isinstance(value, Fraction) else value)
