"""Sees which skills an arm has loaded, from its prompts alone, and so in the same way for every harness."""

from collections.abc import Sequence
from typing import Literal

from arms.gateway.quoting import folded, forms_of
from arms.skills import Skill
from clock.events import ASSISTANT, Event, Message
from clock.timeline import Timeline


class SkillLoaded(Event):
    """A skill's text showed in a prompt, for the first time since a person last spoke."""

    kind: Literal["skill_loaded"] = "skill_loaded"
    skill: str
    after: int | None  # the `seq` of the latest person's message that stood before it in the prompt


class SkillWatch:
    def __init__(self, skills: Sequence[Skill], timeline: Timeline) -> None:
        self._skills, self._timeline = skills, timeline
        self._spoken: list[tuple[int, list[str]]] = []
        self._seen: set[tuple[str, int | None]] = set()
        timeline.listen(self._note_message)

    def read(self, prompt: str) -> None:
        words = folded(prompt)
        places = sorted((words.find(skill.mark), skill.name) for skill in self._skills if skill.mark in words)
        for place, name in places:
            before = words[:place]
            after = next((seq for seq, forms in self._spoken[::-1] if any(form in before for form in forms)), None)
            if (name, after) not in self._seen:
                self._seen.add((name, after))
                self._timeline.add(SkillLoaded(actor=ASSISTANT, skill=name, after=after))

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT:
            self._spoken.append((event.seq, forms_of(event.text)))
            self._seen.clear()
