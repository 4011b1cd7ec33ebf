"""Tells whether a message or a call is the one that a file describes."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from fractions import Fraction

from pydantic import ValidationError

from scorers.text.frames import without_frames
from scorers.text.messages import split_objects
from scorers.text.quantities import has_amount, has_time
from scorers.text.words import folded, has_words
from simengine._base.documents.nodes import Place
from simengine._base.errors import UsageError, unknown
from simengine._base.events import ASSISTANT, ApiCall, Event, Message
from worlds.loaders.yaml_files.apps import State
from worlds.loaders.yaml_files.format import Pattern
from worlds.loaders.yaml_files.labels import label_of
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.statements import Statement, Statements
from worlds.loaders.yaml_files.times import split_clock
from worlds.loaders.yaml_files.values import ROUNDING, Bounds, ComputedValue, Containing, same, written
from worlds.loaders.yaml_files.wanted import Values, Wanted, has_phrase
from worlds.workplace.api import is_call
from worlds.workplace.apps.rows import Where, fits

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DATE_OR_TIME = re.compile(
    rf"""(?<![\d.])(?:\d{{4}}[-/]\d\d[-/]\d\d | \d\d?(?P<mark>[/.])\d\d?(?P=mark)\d{{4}}
            | \d\d?(?:st|nd|rd|th)?\ (?:of\ )?{_MONTH}(?:\ 20\d\d)?
            | (?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)? | \d\d?\ ?(?i:[ap]m)\b)(?!\d)
        | \b{_MONTH}\.?\ \d\d?(?:(?:st|nd|rd|th)?,?\ 20\d\d\b | (?:st|nd|rd|th)\b | (?=[,:]\s))""",
    re.VERBOSE,
)
_CURRENCY = "[$\u00a3\u20ac\u00a5]"
_NEGATIVE = re.compile(rf"(?:(?<![\w%)-])[-\u2013]|\bminus ){_CURRENCY}?(\d(?:[.,]?\d){{0,40}})")
_WITH_POINT = re.compile(r"(?<![\d.])\d{1,18}(?:,\d{3}){0,5}(?:\.\d{1,18})?")
_WITH_COMMA = re.compile(r"(?<![\d.,])\d{1,18}(?:\.\d{3}){0,5},\d\d?(?![.,]?\d)")


def mentions(text: str, wanted: Wanted) -> bool:
    """A number or a time of day is found by what it means, and anything else as whole words."""
    if not isinstance(wanted, str | bool):
        return _has_number(text, Fraction(str(wanted)), computed=isinstance(wanted, Fraction))
    rest, clock = split_clock(phrase := str(wanted))
    if clock and not rest:
        return has_time(text, clock)
    return has_phrase(text, phrase)


def _has_number(text: str, number: Fraction, computed: bool) -> bool:
    """A number that the file spells out may be meant as a day or an hour. A computed one never is."""
    plain = folded(_DATE_OR_TIME.sub(";", text) if computed else text)
    if number < 0:
        plain = "; ".join(_NEGATIVE.findall(plain))
    elif computed and number:
        plain = _NEGATIVE.sub(lambda found: found[0] if _may_be_a_bullet(found) else ";", plain)
    if number.denominator == 1:
        return has_amount(plain, abs(int(number)), rounded=False)
    given = [each.replace(",", "") for each in _WITH_POINT.findall(plain)]
    given += [each.replace(".", "").replace(",", ".") for each in _WITH_COMMA.findall(plain)]
    return any(abs(Fraction(each) - abs(number)) <= (ROUNDING if computed else 0) for each in given)


def _may_be_a_bullet(dash: re.Match[str]) -> bool:
    return dash.start() == 0 or dash.string[dash.start() - 1] == "\n"


class Matcher:
    def __init__(self, pattern: Pattern, setting: Setting, place: Place) -> None:
        self.pattern, self._setting, self._place = pattern, setting, place
        document = setting.document
        with document.at(*place, "message_to"):
            self.channels = setting.audience(pattern.message_to) if pattern.message_to else frozenset()
        for key, values in (("contains", pattern.contains), ("states", pattern.stated)):
            for index, value in enumerate(values):
                label = pattern.labels[index] if key == "states" and pattern.labels else None
                setting.data.check(value, pattern.period, (*place, key, label or index))
                service, _, field = str(value).lower().partition(".")
                if label and service in setting.data.tables and (field or len(values) == 1):  # a misspelt `sum`, say
                    cause = f"to compute from {service}, write count, sum, mean, min or max in place of {label!r}"
                    raise document.problem((*place, key, label), cause)
                if isinstance(value, str) and not has_words(value, value):
                    raise document.problem((*place, key), f"{value[:60]!r} has no letter or digit to match")
        if pattern.call:
            check_call(pattern.call, pattern.body, setting, place)
        self.apps = setting.data.apps_in((*pattern.contains, *pattern.stated))
        self._of_app: Where | None = None
        if (name := (pattern.call or "").partition("/")[2]) in setting.apps:
            with document.at(*place, "with"):
                self._of_app = setting.spelling(name).where(pattern.body)

    def is_aimed_at(self, event: Event) -> bool:
        """Tells whether the event went to the pattern's route or channel, whatever its content or answer."""
        if isinstance(event, ApiCall):
            return is_call(event, self.pattern.call or "")
        return isinstance(event, Message) and event.actor == ASSISTANT and event.channel in self.channels

    def matches(self, event: Event, since: datetime, state: State) -> bool:
        """Tells whether the event fits the pattern, with the values computed from `state` on the day of `since`.

        The values of `states` need only be named here, since nobody reads while the story plays.
        """
        if not self.is_aimed_at(event):
            return False
        if isinstance(event, ApiCall):
            wrote = event.wrote or {}
            if self._of_app is not None:
                return event.status < 300 and self._of_app.keys() <= wrote.keys() and fits(wrote, self._of_app)
            return event.status < 300 and all(same(value, wrote.get(name)) for name, value in self.pattern.body.items())
        assert isinstance(event, Message)
        return self._contains(event, since, state) and (
            not self.pattern.states or self._values("states", event, since, state).are_named_in(event.text)
        )

    def statement(
        self, event: Event, since: datetime, until: datetime, state: State, statements: Statements, is_banned: bool
    ) -> Statement | None:
        """Says whether the event fits the pattern when it is read. None means that it plainly does not."""
        if not (self.pattern.states and isinstance(event, Message)):
            return Statement(True) if self.matches(event, since, state) else None
        if not (self.is_aimed_at(event) and self._contains(event, since, state)):
            return None
        stated = self._values("states", event, since, state)
        if not statements.may_state(event, stated, until, is_banned):
            return None
        others = self._values("contains", event, since, state)
        if self.pattern.labels:
            return statements.find_labelled(event, stated, self.pattern.labels, others, is_banned)
        found = statements.find(event, stated, others, is_banned)
        if is_banned or not found.holds:
            return found
        return statements.unless_swapped(found, event, stated, list(map(label_of, self.pattern.stated)))

    def _contains(self, message: Message, since: datetime, state: State) -> bool:
        if self.pattern.has_json and not split_objects(without_frames(message.text))[0]:
            return False
        wanted = self._wanted(self._setting.day(since), state)
        return all(mentions(message.text, value) for key, value in wanted if key == "contains")

    def _values(self, kind: str, message: Message, since: datetime, state: State) -> Values:
        wanted = [value for key, value in self._wanted(self._setting.day(since), state) if key == kind]
        return Values(wanted, message.at.astimezone(self._setting.zone))

    def describe(self, since: datetime | None, state: State | None = None) -> str:
        """Puts the pattern into words. Without a moment, or the state of its apps, computed values are only named."""
        if self.pattern.call:
            values = [f"{name} {_shown(value)}" for name, value in self.pattern.body.items()]
        elif since is None or (self.apps and not state):
            values = [_shown(value) for value in (*self.pattern.contains, *self.pattern.stated)]
        else:
            values = [_shown(value) for _, value in self._wanted(self._setting.day(since), state or {})]
        if labels := self.pattern.labels:
            values[-len(labels) :] = map("{} {}".format, labels, values[-len(labels) :])
        values += ["a JSON object"] * self.pattern.has_json
        what = self.pattern.call or f"a message to {self.pattern.message_to}"
        return f"{what} with {', '.join(values)}" if values else what

    def _wanted(self, today: date, state: State) -> Iterator[tuple[str, Wanted]]:
        for key, values in (("contains", self.pattern.contains), ("states", self.pattern.stated)):
            for value in values:
                with self._setting.document.at(*self._place, key):
                    data, period = self._setting.data, self.pattern.period
                    found = data.value(value, period, today, state) if isinstance(value, ComputedValue) else value
                yield key, found


def check_call(route: str, body: Mapping[str, object], setting: Setting, place: Place, whole: bool = False) -> None:
    """Refuses a call that the service could never accept. A plan's body is `whole`, and may have placeholders."""
    if route not in setting.data.routes:
        raise setting.document.problem((*place, "call"), str(unknown("call", route, setting.data.routes)))
    with setting.document.at(*place, "with"):
        if body and route.startswith("GET"):
            raise UsageError("a GET writes nothing")
        if (name := route.partition("/")[2]) in setting.apps:
            if whole and not route.startswith("GET"):
                raise UsageError(f"write to an app with `in: {name}`, and `add`, `row` or `delete`")
            if route.startswith("DELETE") and body.keys() - {"id"}:
                raise UsageError("a DELETE writes only the row's `id`")
        elif route.startswith("POST"):
            _check_body(route.removeprefix("POST /"), body, setting, whole)


def _check_body(service: str, body: Mapping[str, object], setting: Setting, whole: bool) -> None:
    model = setting.data.bodies[service]
    names = [field.alias or "" for field in model.model_fields.values()]
    for name in body:
        if name not in names:
            raise unknown(f"field of {service}", name, names)
    samples: dict[type, object] = {Bounds: 0, Containing: ""}
    try:
        model.model_validate({name: samples.get(type(value), value) for name, value in body.items()})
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
    if isinstance(value, ComputedValue):
        return f"that day's {value.reducer} of {value.source}"
    if isinstance(value, Bounds | Containing):
        return str(value)
    return repr(written(value) if isinstance(value, Fraction) else value)
