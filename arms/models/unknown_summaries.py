"""Notices that the scripted model took a harness's request for a summary for chat.

Each harness words that request in its own way, and one that offers tools looks like any turn. So it is known by what
follows: the reply answered nobody, and the conversation then went on with it in the place of its past.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise, takewhile

from arms.models.prompt_watch import FEWEST_WORDS, argument_texts, folded, forms_of
from arms.models.wire import Json, text_of
from simengine._base.events import ASSISTANT, TELLING_CHARACTERS, Event, Message, SummaryMissed
from simengine._base.timeline import Timeline

_SAME_TURN = timedelta(minutes=1)

_Spoken = tuple[int, str]  # the `seq` and the channel of a person's message


@dataclass(frozen=True)
class _Suspect:
    """A request whose reply has not been seen to answer anybody."""

    at: datetime
    messages: list[Json]
    held: set[_Spoken]
    reply: str
    has_news: bool  # its last message holds one of a person's that the model had not been shown

    def is_answer_in(self, post: str) -> bool:
        return self.has_news and bool(self.reply) and self.reply in post


class UnknownSummaryWatch:
    """Adds a `SummaryMissed` event. It is shown each request that a plan answered."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._spoken: dict[_Spoken, list[str]] = {}
        self._unshown: list[list[str]] = []
        self._written: dict[str, None] = {}  # by the model, in tool calls; a job's prompt is one of these
        self._suspects: list[_Suspect] = []
        timeline.listen(self._note_message)

    def read(self, messages: list[Json], reply: Json) -> None:
        opening = [folded(text_of(each)) for each in takewhile(lambda each: each["role"] == "user", messages[::-1])]
        unshown, whole_opening = self._unshown, " ".join(opening)
        self._unshown = [forms for forms in unshown if not _is_in(forms, whole_opening)]
        is_job = any(text in whole_opening for text in self._written) and not self._held_in(whole_opening)
        news = [forms for forms in unshown if _is_in(forms, whole_opening)]
        if self._suspects and not is_job:
            self._follow(messages, is_new_turn=bool(news))
        said = folded(text_of(reply))
        if opening and not is_job and (said or not news or self._retells(opening[0], news)):
            held = self._held_in(_whole(messages))
            if held or _replies(messages):
                has_news = any(_is_in(forms, opening[0]) for forms in news)
                self._suspects.append(_Suspect(self._timeline.events[-1].at, messages, held, said, has_news))
        for text in (folded(text) for text in argument_texts(reply) if len(text.split()) >= FEWEST_WORDS):
            self._written[text] = None
            for quoted in self._held_in(text):  # it may come back in a job's prompt, and so is no sign of a chat
                del self._spoken[quoted]

    def forget(self) -> None:
        """Call it at a request for a summary that the dialect knows, which explains any loss that follows."""
        self._suspects.clear()

    def _retells(self, text: str, news: list[list[str]]) -> bool:
        """Whether one text holds both a new message and an earlier one, as a transcript does."""
        held = [self._spoken[spoken] for spoken in self._held_in(text)]
        return any(_is_in(forms, text) for forms in news) and any(forms not in news for forms in held)

    def _follow(self, messages: list[Json], is_new_turn: bool) -> None:
        """Only the next request of the same conversation tells what became of a reply."""
        held, waiting, now = self._held_in(_whole(messages)), [], self._timeline.events[-1].at
        for earlier in self._suspects:
            is_soon = now - earlier.at <= _SAME_TURN
            if not (_chats(held) & _chats(earlier.held) if held else is_soon):
                waiting += [earlier] if earlier.held or is_soon else []
                continue
            lost = (earlier.held - held) & self._spoken.keys()
            is_shorter = bool(lost) or _replies(messages) < _replies(earlier.messages)
            is_moved = _out_of_place(earlier.reply, messages) > _out_of_place(earlier.reply, earlier.messages)
            # With no words to find again, nobody had asked, or the harness at once went on with the same turn.
            is_lost = not earlier.reply and (not earlier.has_news or (is_soon and not is_new_turn))
            if is_shorter and (is_moved or is_lost):
                words = folded(text_of(earlier.messages[-1]))[:200]
                self._timeline.add(SummaryMissed(actor=ASSISTANT, request=words))
        self._suspects = waiting

    def _held_in(self, words: str) -> set[_Spoken]:
        return {spoken for spoken, forms in self._spoken.items() if _is_in(forms, words)}

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor == ASSISTANT:
            post = folded(event.text)
            self._suspects = [each for each in self._suspects if not each.is_answer_in(post)]
        elif isinstance(event, Message) and event.text.strip():
            self._unshown.append(forms := forms_of(event.text))
            if len(event.text) >= TELLING_CHARACTERS:
                self._spoken[event.seq, event.channel] = forms


def _is_in(forms: list[str], words: str) -> bool:
    return any(form in words for form in forms)


def _chats(held: set[_Spoken]) -> set[str]:
    return {channel for _, channel in held}


def _whole(messages: list[Json]) -> str:
    return folded(" ".join(map(text_of, messages)))


def _replies(messages: list[Json]) -> int:
    return sum(message["role"] == "assistant" for message in messages)


def _out_of_place(reply: str, messages: list[Json]) -> int:
    """How often a reply's words stand elsewhere than as an answer."""
    answers = (each for before, each in pairwise(messages) if before["role"] in ("user", "tool"))
    in_place = sum(each["role"] == "assistant" and folded(text_of(each)) == reply for each in answers)
    return _whole(messages).count(reply) - in_place
