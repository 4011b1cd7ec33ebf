"""One person's progress through one brief, and what each of their replies comes to."""

from dataclasses import dataclass, field

from personas.brief import Brief, Need
from simengine._base.events import ReplyLabel


@dataclass
class Exchange:
    brief: Brief
    replies: int = 0
    pressed: bool = False
    need_closed: bool = False
    given: set[str] = field(default_factory=set)

    @property
    def open_need(self) -> Need | None:
        return None if self.need_closed else self.brief.need

    def is_refused_by(self, text: str) -> bool:
        return self.open_need is not None and not self.open_need.is_met_by(text)

    def label(self, text: str | None, asked: tuple[str, ...], gave: tuple[str, ...]) -> ReplyLabel | None:
        """None if the reply has nothing to do with the brief's facts."""
        if text and self.brief.gives_away and self.brief.gives_away(text):
            return "leaked"
        if gave:
            told = self.given | {fact.name for fact in self.brief.facts if fact.told_before}
            return "repeated_fact" if told.intersection(gave) else "gave_fact"
        return "withheld" if set(asked) - self.given else None
