"""Sees which skills an arm has loaded, from its prompts alone, and so in the same way for every harness."""

import json
from collections.abc import Sequence

from arms.skills import Skill
from simengine._base.events import ASSISTANT, Event, Message, SkillLoaded
from simengine._base.timeline import Timeline


def folded(text: str) -> str:
    return " ".join(text.split())


def forms_of(text: str) -> list[str]:
    """The ways that a text may read in a prompt: harnesses fold white space, and some put a message inside JSON."""
    return [folded(form) for form in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])]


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
