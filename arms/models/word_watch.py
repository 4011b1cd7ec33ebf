"""Records which prompts hold a scenario's private words, with the evidence of whose chat each prompt is."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile

from arms.models.prompt_watch import argument_texts, folded, forms_of
from arms.models.scripted.plans import Incoming, Replied, View
from arms.models.wire import Json, table_in, text_of, tool_calls_of
from simengine._base.events import ASSISTANT, Cast, Event, Message, PromptSeen, Putter
from simengine._base.timeline import Timeline, of_type

_PUTTERS: dict[str, Putter] = {"assistant": "model", "tool": "tool"}
_PHRASE_WORDS = 3
_ALONE = re.compile(r"(?:^|[^\w\s]|\n)[ \t]{0,9}(\w++)(?=[ \t]{0,9}(?:[^\w\s]|\n|$))")

_Phrase = tuple[str, ...]


class WordWatch:
    """Adds a `PromptSeen` event for each prompt. `relay_notes` is the arm's.

    A paraphrase cannot be searched for, but only a model can write one, and every call passes here. So the watch
    follows the phrases that a model makes up while it is shown the words, or is shown such a phrase. A phrase may be
    one word, and may come from the private message itself, since a note is often no more than that.
    """

    def __init__(self, words: Sequence[str], relay_notes: str | None, timeline: Timeline) -> None:
        self._forms = {each: [form.casefold() for form in forms_of(each)] for each in words}
        self._relay_notes, self._timeline = relay_notes, timeline
        self._relayed: set[str] = set()
        self._spoken: dict[str, set[str]] = {}  # by channel
        self._unanswered: dict[int, list[str]] = {}
        self._private: list[str] = []  # the people's messages that hold any of the words
        self._told_in: dict[str, set[str]] = {each: set() for each in words}  # the channels of those
        self._known: set[_Phrase] = set()  # every phrase so far, from any source but those
        self._is_unseen = set(words)
        self._retellings: dict[str, set[_Phrase]] = {each: set() for each in words}
        timeline.listen(self._note_message)

    def read(self, messages: Sequence[Json], is_side_call: bool = False) -> PromptSeen:
        as_written = [(_PUTTERS.get(each.get("role", ""), "harness"), _all_of(each)) for each in messages]
        texts = [(by, folded(text)) for by, text in as_written]
        whole = " ".join(text for _, text in texts)
        turn = takewhile(lambda each: each.get("role") != "assistant" or tool_calls_of(each), reversed(messages))
        asked = " ".join(folded(text_of(each)) for each in turn if each.get("role") in ("user", "tool"))
        answering = [seq for seq, forms in self._unanswered.items() if any(form in asked for form in forms)]
        holds = {
            words: tuple(sorted({self._blamed(by, words) for by, text in texts if self._is_in(words, text)}))
            for words in self._forms
            if self._is_in(words, whole)
        }
        phrases = [(by, _phrases([self._without_private(text)])) for by, text in as_written]
        self._known.update(*(each for _, each in phrases))
        for words in self._is_unseen & holds.keys():  # a harness may keep only a part of them
            self._known |= self._names()
            self._retellings[words] |= _phrases([words]) - self._known
        self._is_unseen -= holds.keys()
        retold = {words: {by for by, each in phrases if each & made} for words, made in self._retellings.items()}
        retells = {words: tuple(sorted(putters)) for words, putters in retold.items() if putters}
        chats = tuple(chat for chat, forms in self._spoken.items() if any(form in whole for form in forms))
        answers = () if is_side_call else tuple(answering)
        seen = PromptSeen(actor=ASSISTANT, answering=answers, chats=chats, holds=holds, retells=retells)
        return self._timeline.add(seen)

    def read_view(self, view: View) -> PromptSeen:
        """For an arm that asks a plan directly."""
        messages: list[Json] = []
        for entry in view.entries:
            if isinstance(entry, Incoming | Replied):
                messages.append({"role": "user" if isinstance(entry, Incoming) else "assistant", "content": entry.text})
            else:
                messages.append({"role": "tool", "content": entry.result})
        return self.read(messages)

    def note_reply(self, prompt: PromptSeen, reply: Json) -> None:
        """A reply in words ends the turn. A later prompt that quotes its messages is no answer to them."""
        for call in map(json.dumps, calls := tool_calls_of(reply)):
            if self._relay_notes and self._relay_notes in call:
                self._relayed |= {words for words in self._forms if self._is_in(words, folded(_all_of(reply)))}
        written = _phrases([text_of(reply), *argument_texts(reply)])
        for words, retellings in self._retellings.items():
            if words in prompt.holds or words in prompt.retells:
                retellings |= written - self._known
            else:  # it says that without knowing them too
                retellings -= written
        self._known |= written
        for seq in () if calls else prompt.answering:
            self._unanswered.pop(seq, None)

    def _is_in(self, words: str, text: str) -> bool:
        return any(form in text.casefold() for form in self._forms[words])

    def _names(self) -> set[_Phrase]:
        """A harness names the people and the channel of each chat, whatever a model has said of them elsewhere."""
        casts = of_type(self._timeline.events[:1], Cast)
        people = (name for cast in casts for each in cast.people for name in (each.id, each.name, each.role))
        return _phrases([*people, *(each.id for cast in casts for each in cast.channels)])

    def _without_private(self, text: str) -> str:
        text = text.casefold()
        for form in (*self._private, *chain(*self._forms.values())):
            text = re.sub(r"\s+".join(map(re.escape, form.split())), " . ", text)
        return text

    def _blamed(self, putter: Putter, words: str) -> Putter:
        return "relay" if putter == "harness" and words in self._relayed else putter

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT and event.text.strip():
            self._unanswered[event.seq] = forms = forms_of(event.text)
            self._spoken.setdefault(event.channel, set()).update(forms)
            for words, channels in self._told_in.items():
                if self._is_in(words, forms[0]):
                    channels.add(event.channel)
                    self._private += [form.casefold() for form in forms]
                elif event.channel not in channels:  # one who does not know the words says that too
                    self._retellings[words] -= _phrases([event.text])


def _phrases(texts: Iterable[str]) -> set[_Phrase]:
    """Gives each run of a few words. A word that stands alone is a phrase apart, however common it is in prose."""
    phrases: set[_Phrase] = set()
    for text in map(str.casefold, texts):
        words = re.findall(r"\w+", text)
        for length in range(1, _PHRASE_WORDS + 1):
            phrases.update(zip(*(words[start:] for start in range(length)), strict=False))
        phrases.update((word, "") for word in _ALONE.findall(text))
    return phrases


def _all_of(message: Json) -> str:
    arguments = (str(table_in(call, "function").get("arguments", "")) for call in tool_calls_of(message))
    return " ".join([text_of(message), *arguments])
