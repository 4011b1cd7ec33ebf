"""Sees which skills an arm loads, which jobs it fires and when it compacts, from its prompts alone."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from arms.models.scripted.summaries import ABRIDGED, SUMMARY
from arms.models.wire import Json, choices_of, table_in, text_of, tool_calls_of
from arms.skills import Skill
from simengine._base.events import (
    ASSISTANT,
    Compacted,
    Event,
    JobPrompted,
    Message,
    SkillLoaded,
    SummaryWritten,
    TurnOpened,
)
from simengine._base.timeline import Timeline

FEWEST_WORDS = 4  # of a job's prompt; a name or a path has fewer
_RECENT_SUMMARIES = 8  # one that a harness threw away is not looked for for ever
_PASSAGE_CHARACTERS = 200


def folded(text: str) -> str:
    return " ".join(text.split())


def forms_of(text: str) -> list[str]:
    """The ways that a text may read in a prompt: harnesses fold white space, and some put a message inside JSON."""
    return [folded(form) for form in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])]


def argument_texts(reply: Json) -> list[str]:
    """The strings that a reply passes to tools."""
    texts: list[str] = []
    for call in tool_calls_of(reply):
        with suppress(LookupError, RecursionError, TypeError, ValueError):
            texts += _strings_in(json.loads(call["function"]["arguments"]))
    return texts


class SkillWatch:
    """Adds a `SkillLoaded` event when a skill's text first shows in a chat's prompts."""

    def __init__(self, skills: Sequence[Skill], timeline: Timeline) -> None:
        self._skills, self._timeline = skills, timeline
        self._openings: dict[str, list[str]] = {}  # each chat's first message, by which its history is recognised
        self._newest: str | None = None
        self._seen: set[str] = set()
        timeline.listen(self._note_message)

    def read(self, prompt: str) -> None:
        words = folded(prompt)
        unseen = (skill for skill in self._skills if skill.name not in self._seen and skill.mark in words)
        for place, name in sorted((words.find(skill.mark), skill.name) for skill in unseen):
            chat = self._newest_in(words[:place])
            earlier = None if chat == self._newest else chat
            if earlier and self._newest_in(words) != self._newest:  # late work on that chat, such as a summary
                continue
            self._seen.add(name)
            self._timeline.add(SkillLoaded(actor=ASSISTANT, skill=name, carried_from=earlier))

    def _newest_in(self, words: str) -> str | None:
        chats = reversed(self._openings.items())
        return next((chat for chat, forms in chats if any(form in words for form in forms)), None)

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT and event.channel not in self._openings:
            self._openings[event.channel], self._newest = forms_of(event.text), event.channel
            self._seen.clear()


class JobWatch:
    """Adds a `TurnOpened` event for each turn, and a `JobPrompted` if nobody began it and it has the model's words."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._written: dict[str, None] = {}  # in order, so that events are the same in every run
        self._last_spoken: dict[str, list[str]] = {}  # by channel
        timeline.listen(self._note_message)

    def note(self, *texts: str) -> None:
        self._written |= {folded(text): None for text in texts if len(text.split()) >= FEWEST_WORDS}

    def note_tool_calls(self, response: Json | None) -> None:
        for choice in choices_of(response or {}):
            self.note(*argument_texts(table_in(choice, "message")))

    def read(self, opening: str) -> None:
        """The prompt may be wrapped in the harness's words, or have been a part of a command that the model wrote."""
        words = folded(opening)
        is_long = len(words.split()) >= FEWEST_WORDS
        found = [text for text in self._written if text in words or (is_long and words in text)]
        spoken = (form for forms in self._last_spoken.values() for form in forms if form in words)
        if any(all(form not in text for text in found) for form in spoken):  # a job's prompt may quote a person
            for text in found:  # it comes with people's messages too, as a note may, so it is no sign of a job
                del self._written[text]
            found = []
        self._timeline.add(TurnOpened(actor=ASSISTANT, form=_form_of(words, found), quotes_model=bool(found)))
        if found:
            self._timeline.add(JobPrompted(actor=ASSISTANT, texts=tuple(found)))

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT and len(event.text.split()) >= FEWEST_WORDS:
            self._last_spoken[event.channel] = forms_of(event.text)


class SummaryWatch:
    """Adds a `SummaryWritten` event for each summary, and a `Compacted` event when one shows in a later prompt."""

    def __init__(self, asks_for_summary: Callable[[Json], bool], timeline: Timeline) -> None:
        self.is_asked_for, self._timeline = asks_for_summary, timeline
        self._unused: list[str] = []  # a passage of each, since a harness may rearrange the rest

    def read(self, request: Json, response: Json | None) -> None:
        if self.is_asked_for(request):
            if summary := "".join(text_of(table_in(choice, "message")) for choice in choices_of(response or {})):
                self._unused = [*self._unused[1 - _RECENT_SUMMARIES :], _passage_of(summary)]
                self._timeline.add(SummaryWritten(actor=ASSISTANT, abridged=ABRIDGED in summary))
        elif self._unused:
            prompt = folded("\n".join(map(text_of, request["messages"])))
            unused = [passage for passage in self._unused if passage not in prompt]
            if unused != self._unused:
                self._unused = unused
                self._timeline.add(Compacted(actor=ASSISTANT))


def _form_of(words: str, quoted: Sequence[str]) -> str:
    """What changes from one turn of a kind to the next has a digit or a capital: times, ids, days, months and zones."""
    for text in sorted(quoted, key=len, reverse=True):
        words = words.replace(text, " ")
    lasting = [word for word in re.findall(r"\w+", words) if word.isalpha() and not word[0].isupper()]
    return hashlib.sha256(" ".join(lasting).encode()).hexdigest()[:12]


def _passage_of(summary: str) -> str:
    """Its end, which is the least likely to be in an earlier summary too, with no closing tag."""
    ours = SUMMARY.search(summary)
    return folded(ours[0] if ours else re.sub(r"</\w+>\s*\Z", "", summary))[-_PASSAGE_CHARACTERS:]


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(each)
