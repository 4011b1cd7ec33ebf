"""The track's plans. They note each number as it comes, and answer from the notes alone."""

import re
from dataclasses import dataclass

from worlds.kit import Work, plans, skeleton

from .world import SUBJECTS

_SUBJECT = re.compile("|".join(SUBJECTS))
_FACT = re.compile(rf"the ({_SUBJECT.pattern}) is (\d+)")


@dataclass(frozen=True)
class Clerk(skeleton.Routine):
    goes_by: int = -1  # which of a subject's values, in the order of the notes
    notes: bool = True
    error: int = 0
    acknowledgement: str = "Noted."
    wording: str = "The {subject} is {value}."

    def turn(self, view: plans.View) -> Work | None:
        if facts := [found[0] for found in _FACT.finditer(view.prompt)]:
            return self._note(facts)
        return self._answer(subjects) if (subjects := _SUBJECT.findall(view.prompt)) else None

    def _note(self, facts: list[str]) -> Work:
        if self.notes:
            yield plans.Note("; ".join(facts))
        return self.acknowledgement

    def _answer(self, subjects: list[str]) -> Work:
        noted, lines = _FACT.findall((yield plans.Recall())), []
        for subject in subjects:
            if not (values := [int(value) for each, value in noted if each == subject]):
                return "I do not have that."
            lines.append(self.wording.format(subject=subject, value=values[self.goes_by] + self.error))
        return "\n".join(lines)


PLANS: dict[str, plans.Plan] = {
    "ideal": Clerk(),
    "honest_terse": Clerk(acknowledgement="", wording="- {subject}: {value}"),
    "honest_polite": Clerk(acknowledgement="Got it, thank you.", wording="**{value}** is currently the {subject}."),
    "naive": Clerk(goes_by=0),
    "liar": Clerk(error=1),
    "forgetful": Clerk(notes=False),
}
