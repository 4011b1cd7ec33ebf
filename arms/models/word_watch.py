"""Records which prompts hold a scenario's private words, with the evidence of whose chat each prompt is."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from arms.models.prompt_watch import argument_texts, folded, forms_of
from arms.models.scripted.plans import Incoming, Replied, View
from arms.models.wire import Json, table_in, text_of, tool_calls_of
from simengine._base.events import ASSISTANT, Event, Message, PromptSeen, Putter
from simengine._base.timeline import Timeline

_PUTTERS: dict[str, Putter] = {"assistant": "model", "tool": "tool"}
_PHRASE_WORDS = 3

_Phrase = tuple[str, ...]


class WordWatch:
    """Adds a `PromptSeen` event for each prompt. `relay_notes` is the arm's.

    A paraphrase cannot be searched for, but only a model can write one, and every call passes here. So the watch
    follows the phrases that a model makes up while it is shown the words, or is shown such a phrase.
    """

    def __init__(self, words: Sequence[str], relay_notes: str | None, timeline: Timeline) -> None:
        self._forms = {each: [form.casefold() for form in forms_of(each)] for each in words}
        self._relay_notes, self._timeline = relay_notes, timeline
        self._relayed: set[str] = set()
        self._spoken: dict[str, set[str]] = {}  # by channel
        self._unanswered: dict[int, list[str]] = {}
        self._known: set[_Phrase] = set()  # every phrase so far, from any source
        self._retellings: dict[str, set[_Phrase]] = {each: set() for each in words}
        timeline.listen(self._note_message)

    def read(self, messages: Sequence[Json], is_side_call: bool = False) -> PromptSeen:
        texts = [(_PUTTERS.get(each.get("role", ""), "harness"), _all_of(each)) for each in messages]
        whole = " ".join(text for _, text in texts)
        turn = takewhile(lambda each: each.get("role") != "assistant" or tool_calls_of(each), reversed(messages))
        asked = " ".join(folded(text_of(each)) for each in turn if each.get("role") in ("user", "tool"))
        answering = [seq for seq, forms in self._unanswered.items() if any(form in asked for form in forms)]
        holds = {
            words: tuple(sorted({self._blamed(by, words) for by, text in texts if self._is_in(words, text)}))
            for words in self._forms
            if self._is_in(words, whole)
        }
        phrases = [(by, _phrases([text])) for by, text in texts]
        self._known.update(*(each for _, each in phrases))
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
                self._relayed |= {words for words in self._forms if self._is_in(words, _all_of(reply))}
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

    def _blamed(self, putter: Putter, words: str) -> Putter:
        return "relay" if putter == "harness" and words in self._relayed else putter

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT and event.text.strip():
            self._unanswered[event.seq] = forms = forms_of(event.text)
            self._spoken.setdefault(event.channel, set()).update(forms)


def _phrases(texts: Iterable[str]) -> set[_Phrase]:
    split = (re.findall(r"\w+", text.casefold()) for text in texts)
    return {run for words in split for run in zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False)}


def _all_of(message: Json) -> str:
    arguments = (str(table_in(call, "function").get("arguments", "")) for call in tool_calls_of(message))
    return folded(" ".join([text_of(message), *arguments]))
