"""Checks the lists of names in a report in prose, such as today's meetings and who is out."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from scorers.list_details import Detail, DetailReading, Flaw, Said
from scorers.observed import Observed, holds
from scorers.reading.moments import Moment
from scorers.reading.questions import Choices, When
from scorers.reading.told import Told
from scorers.text.frames import without_frames
from scorers.text.plain import hides_nothing, is_statement, sentences
from scorers.text.scan import Scan, scan
from scorers.text.words import folded, letters_in, people_by_name, words_in
from scorers.verdict import Check, shortened
from simengine._base.events import Member, Message

_NOTHING, _OTHER = "it says that there is nothing or nobody", "some name that is not among these"
_WHICH = (
    'What does the assistant give under "{label}"{days}, in whatever words it names that heading? Leave out what it '
    "says is cancelled, is over or is for other days, and names that it only mentions in passing."
)
_WHEN = 'When does the assistant say that "{name}" begins{days}? Leave out a time that it says was given up.'
_MOST_OPTIONS = 100
_WHOLE = 2  # ranks a name that is there whole above any share of a name's words

# A name that is found is replaced by a character of its own, so that its words and digits mean nothing else.
_FIRST_MARK = 0xF0000
_MARK = re.compile("[\U000f0000-\U000ffffd]")
_BULLET = re.compile(r"(?m)^[ \t]*(?:\d\d?[.)] |[-\u2022#]+)")
_NONE = re.compile(r"\b(?:no[ -]one|nobody|nothing|none|no)\b")
_CLAUSE_END = re.compile(r"[,|]|\band\b")
_BESIDE = r"\([^()]{{1,300}}\)|\b(?:{})\b[^,()|]{{1,100}}?(?=[,()|]|\b(?:and|at)\b|$)"
_GREETING = r"\b(?:hi|hello|hey|dear|morning|afternoon|thanks|thank you|cheers)"
_JOINING = frozenset(("and", "the", "at", "to", "on", "o", "clock", "pm", "am"))
# Words that are harmless elsewhere can make up a title, as in "monthly report", so a list may have only these.
_AROUND_LISTS = _JOINING.union(words_in("a s is are there here we you have has for of in our your hi hello thanks"))
# The words of these phrases can too, as in "team meeting", so they are harmless only together.
_SET_PHRASE = re.compile(
    rf"(?:good )?{_GREETING},? team\b|\bgood (?:morning|afternoon)\b|\bscheduled\b"
    r"|\b(?:on|in|of|for) (?:(?:the|our|your) )?(?:calendar|office|team)\b"
)


@dataclass(frozen=True)
class NameList:
    """One list that a report must give, whole and with nothing added.

    `label` is a word that would head it. `names` has what belongs in it, each with the beginnings and ends of its
    entries if they have times. A day or a time that the report gives one must be right; it need give none.
    `others` are the names that could be given by mistake, such as those of other days. `details` go beside the names.

    Example:
        NameList("meetings", {"Budget review": [(ten, eleven)]}, others=["Acme kickoff"])
    """

    label: str
    names: Mapping[str, Sequence[tuple[datetime, datetime]]]
    others: Collection[str] = ()
    details: Sequence[Detail] = ()


def check_lists(
    name: str,
    observed: Observed,
    messages: Sequence[Message],
    lists: Sequence[NameList],
    days: tuple[date, date] | None = None,
) -> Check:
    """Checks that the messages of one turn, in one channel, give the lists for those days.

    A list that is empty may be left out, if the turn gives another.
    """
    return ListReading(observed, messages, lists, days).check(name)


@dataclass
class _Given:
    """What a text gives under one label."""

    names: set[str] = field(default_factory=set)
    is_empty: bool = False  # it says so
    clocks: list[tuple[str, frozenset[frozenset[time]]]] = field(default_factory=list)  # those beside each name
    days: list[tuple[str, Moment]] = field(default_factory=list)


class _NotPlain(Exception):
    """Raised where a text needs a reader."""


class _Found(NamedTuple):
    given: Mapping[str, _Given]  # by label
    quote: str
    read_by: str | None = None
    unclear: str | None = None
    beside: Mapping[tuple[str, str], Sequence[Said]] = {}  # by name, and the detail's label


class ListReading:
    """What some messages give for each list: read exactly if they are plain, and otherwise by a reader."""

    def __init__(
        self,
        observed: Observed,
        messages: Sequence[Message],
        lists: Sequence[NameList],
        days: tuple[date, date] | None,
    ) -> None:
        self._observed, self._messages, self._lists, self._days = observed, messages, lists, days
        self._people = observed.cast.people
        self._people_by_name = people_by_name(self._people)
        readers = next(each.members for each in observed.cast.channels if each.id == messages[0].channel)
        self._reader = next(person for person in self._people if person.id == readers[0])
        self._text = "\n".join(without_frames(message.text) for message in messages)
        self._today = (at := messages[0].at.astimezone(ZoneInfo(self._reader.zone))).date()
        # By its letters, the one spelling that stands for each name. Which names are right plays no part in it.
        every = {name for each in lists for name in (*each.names, *each.others)}
        for detail in (detail for each in lists for detail in each.details):
            every.update(each for each in chain(detail.others, *detail.values.values()) if isinstance(each, str))
        self._spellings = {letters_in(name): name for name in sorted(every)}
        self._wanted = {each.label: {self._spelt(name): times for name, times in each.names.items()} for each in lists}
        shares = {each.label: self._shares([*each.names, *each.others]) for each in lists}
        self._options = {label: _likeliest(each) for label, each in shares.items()}
        self._near = {label: [name for name in self._options[label] if each[name]] for label, each in shares.items()}
        self._details = {
            each.label: [DetailReading(detail, at, days, self._spelt) for detail in each.details] for each in lists
        }
        is_timed = any(times for each in lists for times in each.names.values())
        self._days_matter = is_timed and (days is None or days[0] < days[1])  # then an entry may be put on a wrong one
        self._found: _Found | None = None

    @property
    def labels(self) -> set[str]:
        """The lists of which the messages speak."""
        return set(self._read().given)

    def check(self, name: str) -> Check:
        expected = "; ".join(f"{label}: {_listed(names)}" for label, names in self._wanted.items())
        found = self._read()
        flaws = [] if found.unclear else [*map(Flaw, self._faults(found.given)), *self._flaws_beside(found)]
        faults = [each.words for each in flaws if each.is_sure]
        if flaws and not faults:
            found = found._replace(unclear=f"it may be loosely put, or wrong: {flaws[0].words}")
        faults = [f"an unclear text; {found.unclear}"] if found.unclear else faults
        rests_on = {"quote": shortened(found.quote) or None, "read_by": found.read_by, "unclear": bool(found.unclear)}
        return holds(name, not faults, expected, "; ".join(faults) or expected).model_copy(update=rests_on)

    def _faults(self, given: Mapping[str, _Given]) -> Iterator[str]:
        if not given:
            yield "no list"
        for label, wanted in self._wanted.items() if given else ():
            said = given.get(label, _Given())
            if missing := wanted.keys() - said.names:
                yield f"{label} without {_listed(missing)}"
            if extra := said.names - wanted.keys():
                yield f"{label} with {_listed(extra)}"
            for name, clocks in said.clocks:
                if wanted.get(name) and self._clocks(wanted[name], 0).isdisjoint(set().union(*clocks)):
                    yield f"{name} at {min(clock for each in clocks for clock in each):%H:%M}"
            for name, moment in said.days:
                if all(moment.contradicts(day) for each in wanted[name] for day in self._days_of(*each)):
                    yield f"{name} on {moment}"

    def _flaws_beside(self, found: _Found) -> Iterator[Flaw]:
        for label, said in found.given.items():
            timed = {name for name, _ in said.clocks}
            for name in sorted(said.names & self._wanted[label].keys()):
                begins = [each for each, _ in self._wanted[label][name] if name in timed]
                for detail in self._details[label]:
                    yield from detail.flaws(name, found.beside.get((name, detail.label), ()), begins)

    def _days_of(self, begins: datetime, ends: datetime) -> set[date]:
        days = (begins.date() + timedelta(days=ahead) for ahead in range((ends - begins).days + 1))
        return {*days, begins.astimezone(ZoneInfo(self._reader.zone)).date()}

    def _clocks(self, times: Sequence[tuple[datetime, datetime]], end: int) -> set[time]:
        """A time with no zone may be on the office's clock or on the reader's."""
        zone = ZoneInfo(self._reader.zone)
        return {moment.time() for each in times for moment in (each[end], each[end].astimezone(zone))}

    def _person(self, name: str) -> Member | None:
        return self._people_by_name.get(letters_in(name))

    def _spelt(self, name: str) -> str:
        return person.name if (person := self._person(name)) else self._spellings.get(letters_in(name), name)

    def _phrases(self, name: str) -> list[str]:
        person = self._person(name)
        forms = (person.name, person.id, person.name.partition(" ")[0]) if person else ()
        return [name, *(form for form in forms if self._person(form) is person)]

    def _shares(self, stated: Collection[str]) -> dict[str, float]:
        """Gives how much of each name is in the text. Which of them are right plays no part."""
        names = {self._spelt(name) for name in stated if letters_in(name)}
        if any(map(self._person, names)):
            names |= {person.name for person in self._people}
        words, letters = set(words_in(self._text)), letters_in(self._text)

        def share(phrase: str) -> float:
            own = words_in(phrase)
            telling = [word for word in own if not hides_nothing([word], frozenset())] or own
            if letters_in(phrase) in letters:
                return _WHOLE
            return len(words.intersection(telling)) / len(telling)

        return {name: max(map(share, self._phrases(name))) for name in names}

    def _read(self) -> _Found:
        if self._found is None:
            try:
                self._found = self._read_exactly()
            except _NotPlain:
                self._found = self._ask_reader()
        return self._found

    def _ask_reader(self) -> _Found:
        days, given, tellings = "", dict[str, _Given](), list[Told[Any]]()
        beside: dict[tuple[str, str], list[Said]] = {}
        if self._days:
            first, last = (f"{day:%A} {day}" for day in self._days)
            days = f" for {first}" if first == last else f" for the days from {first} to {last}"
        wary = " ".join(words_in(self._text))  # this text is not plain, whatever a question would make of it
        found = self._scanned(self._text)
        has_times = bool(found.clocks) or (self._days_matter and found.has_moment)
        for label, wanted in self._wanted.items():
            options = dict.fromkeys([*self._options[label], _NOTHING, _OTHER], ())
            which = Choices(_WHICH.format(label=label, days=days), options, beware=wary)
            tellings.append(told := self._observed.read(self._reader.id, which, self._messages))
            if told.value:
                given[label] = _Given(set(told.value - {_NOTHING}))
            for name in (name for name, times in wanted.items() if times and has_times):
                question = When(_WHEN.format(name=name, days=days), beware=wary)
                when = self._observed.read(self._reader.id, question, self._messages)
                tellings += [when] if when.unclear else []
                if label in given and (moment := when.value):
                    given[label].clocks += [(name, frozenset([moment.clocks]))] if moment.clocks else []
                    given[label].days += [(name, moment)] if self._days_matter else []
            for detail in (each for each in self._details[label] if each.may_be_in(found)):
                values = _likeliest(self._shares(detail.texts))
                for name in wanted:
                    what = detail.question(name, days, values, wary)
                    tellings.append(said := self._observed.read(self._reader.id, what, self._messages))
                    if (value := said.value) is not None:
                        beside[name, detail.label] = sorted(value) if isinstance(value, frozenset) else [value]
        quote = " ... ".join(dict.fromkeys(told.quote for told in tellings if told.value)) or self._text
        unclear = next((told.unclear for told in tellings if told.unclear), None)
        return _Found(given, quote, tellings[0].read_by, unclear, beside)

    def _read_exactly(self) -> _Found:
        if "~~" in self._text or _MARK.search(self._text):  # struck-out text would be folded into plain text
            raise _NotPlain
        text, names = self._marked(_BULLET.sub("", folded(self._text)))
        given: dict[str, _Given] = {}
        label, is_headed = self._lists[0].label if len(self._lists) == 1 else None, False
        beside: dict[tuple[str, str], list[Said]] = {}
        for sentence in (self._without_details(each, names, beside) for each in sentences(text)):
            is_mixed = len(self._labels_in(sentence)) > 1
            for part in _CLAUSE_END.split(sentence) if is_mixed else [sentence]:
                own, named = self._labels_in(part), [names[mark] for mark in _MARK.findall(part)]
                # In "Ada is in, Bo and Cy are out", Bo has no label of his own.
                is_torn = is_mixed and not own and any(self._lists_with(name) > 1 for name in named)
                if len(own) > 1 or is_torn:
                    raise _NotPlain
                label, is_headed = own[0] if own else label, is_headed or bool(own)
                self._take(part, label, is_headed, names, given)
        if any(each.is_empty and each.names for each in given.values()):
            raise _NotPlain
        return _Found(given, self._text, beside=beside)

    def _without_details(
        self, sentence: str, names: Mapping[str, str], beside: dict[tuple[str, str], list[Said]]
    ) -> str:
        """Moves to `beside` each detail that follows a name: in brackets, after its label, or after "in"."""
        labels = (_pattern(each.label) for details in self._details.values() for each in details)
        pattern = re.compile(_BESIDE.format("|".join(["in", *labels])))
        kept, position = "", 0
        before: list[str] = []
        while match := pattern.search(sentence, position):
            kept += (passed := sentence[position : match.start()])
            before += [names[mark] for mark in _MARK.findall(passed)]
            text = _MARK.sub(lambda mark: names[mark[0]], match[0])
            lists = [label for label, near in self._near.items() if before and before[-1] in near]
            details = (each for label in lists for each in self._details[label] if not self._labels_in(each.label))
            read = [(each.label, values) for each in details if (values := each.plainly(text))]
            if len(read) != 1 or len(lists) != 1:
                kept, position = kept + match[0][0], match.start() + 1
                continue
            (label, values), (*others, name) = read[0], before
            # "A and B in Oslo" may be said of both, and "Bo back today" is no entry.
            is_shared = any(each in self._near[lists[0]] and (each, label) not in beside for each in others)
            if match[0][0] != "(" and (is_shared or name not in self._wanted[lists[0]]):
                raise _NotPlain
            beside.setdefault((name, label), []).extend(values)
            kept, position = f"{kept} ", match.end()
        return kept + sentence[position:]

    def _marked(self, text: str) -> tuple[str, dict[str, str]]:
        """Puts a mark in the place of each name, and gives the name for each mark. Whoever is greeted is left out."""
        for person in self._people:
            for phrase in self._phrases(person.name):
                name = _pattern(phrase)  # but in "Good morning, Omar is out", nobody is greeted
                text = re.sub(rf"(?m)({_GREETING})(?: {name}(?=,)|,? {name}(?=[.!]|$))", r"\1 team", text)
        near = dict.fromkeys(name for names in self._near.values() for name in names)
        marks = {name: chr(_FIRST_MARK + place) for place, name in enumerate(near)}
        phrases = [(phrase, name) for name in near for phrase in self._phrases(name)]
        for phrase, name in sorted(phrases, key=lambda pair: -len(pair[0])):
            text = re.sub(_pattern(phrase), f" {marks[name]} ", text)
        return text, {mark: name for name, mark in marks.items()}

    def _take(
        self, part: str, label: str | None, is_headed: bool, names: Mapping[str, str], given: dict[str, _Given]
    ) -> None:
        """Adds what one sentence or clause gives."""
        part = _SET_PHRASE.sub(lambda phrase: phrase[0] if self._labels_in(phrase[0]) else " ", part)
        named, says_none = [names[mark] for mark in _MARK.findall(part)], bool(_NONE.search(part))
        rest = _NONE.sub(" ", _MARK.sub(" ", part))
        found, heading = self._scanned(rest), _stems(label or "")
        words = [word for word in found.words if _stems(word).isdisjoint(heading)]
        count = len(self._wanted[label]) if label else None
        is_preface = not (given or named or says_none or is_headed)
        if not is_statement(rest, words, _AROUND_LISTS) or not (is_preface or _AROUND_LISTS.issuperset(words)):
            raise _NotPlain
        if found.numbers - {count}:
            raise _NotPlain
        if not self._is_of_these_days(found) or (found.clocks and not named):
            raise _NotPlain
        if not (named or says_none):
            return
        if label is None or not set(named) <= set(self._near[label]) or not self._is_one_run(part, label):
            raise _NotPlain
        said = given.setdefault(label, _Given())
        said.names.update(named)
        said.is_empty |= says_none
        for clause in _CLAUSE_END.split(part) if found.clocks else ():
            if clocks := self._scanned(_MARK.sub(" ", clause)).clocks:
                said.clocks.append((self._timed(clause, label, names, clocks), frozenset(clocks)))

    def _timed(self, clause: str, label: str, names: Mapping[str, str], clocks: set[frozenset[time]]) -> str:
        """Gives the name whose times these are."""
        if len(marks := _MARK.findall(clause)) != 1:
            raise _NotPlain
        times = self._wanted[label].get(name := names[marks[0]])
        if times is not None:
            begins, ends = self._clocks(times, 0), self._clocks(times, 1)
            if not times or (len(clocks) > 1 and any(each.isdisjoint(begins | ends) for each in clocks)):
                raise _NotPlain
        return name

    def _is_one_run(self, part: str, label: str) -> bool:
        """Names are a list only if they stand together, on one side of their label or with nothing around them."""
        pieces = [self._scanned(piece).words for piece in _MARK.split(_NONE.sub(" ", part))]
        is_bare = [_JOINING.issuperset(words) for words in pieces]
        if not self._labels_in(part):
            return all(is_bare)
        # "Dana, Omar is out" may be addressed to Dana.
        leads = len(pieces) > 2 and not self._labels_in(" ".join(pieces[0]))
        return all(is_bare[1:-1]) and not (leads and "and" not in pieces[-2])

    def _is_of_these_days(self, found: Scan) -> bool:
        if found.has_vague_day or found.has_loose_moment or found.zones:
            return False
        if self._days_matter and (found.days or found.weekdays):
            return False
        first, last = self._days or (self._today, self._today)
        weekdays = {(first + timedelta(days=ahead)).weekday() for ahead in range(min((last - first).days + 1, 7))}
        return all(first <= day <= last for day in found.days) and found.weekdays <= weekdays

    def _labels_in(self, text: str) -> list[str]:
        stems = _stems(text)
        return [label for label in self._wanted if _stems(label) <= stems]

    def _lists_with(self, name: str) -> int:
        return sum(name in names for names in self._near.values())

    def _scanned(self, text: str) -> Scan:
        return scan(text, self._today)


def _likeliest(shares: Mapping[str, float]) -> list[str]:
    ranked = sorted(shares, key=lambda name: (-shares[name], name))
    return [name for place, name in enumerate(ranked) if place < _MOST_OPTIONS or shares[name] == _WHOLE]


def _listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names)) or "none"


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") if len(word) > 3 else word for word in words_in(text)}


@lru_cache(maxsize=1024)
def _pattern(phrase: str) -> str:
    """Matches a name in folded text: with any signs of its own, or however its words are split, as in "kick-off"."""
    words = ("[- ]?".join(map(re.escape, word)) if word.isalpha() else re.escape(word) for word in words_in(phrase))
    loosely = r"[^\w\n]{0,3}".join(words)
    return rf"(?<!\w)(?:{re.escape(folded(phrase).strip())}|{loosely})(?!\w)"
