"""What the track's scenarios share: digests are ordered and corrected, the weeks pass, and every slot is graded."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from pydantic import Field

from clock.calendars import instant, is_skipped
from clock.loop import sleep_until
from personas.brief import Brief, Fact
from personas.cast import private_channel
from scorers.observed import Observed, holds
from scorers.series.grading import grade_series
from scorers.series.slots import Series, Slot, Withdrawn
from scorers.text.words import has_words
from scorers.values import Expected
from scorers.verdict import CREDITED, Check, Verdict
from simengine._base.events import Member, Message, Phase
from simengine._base.randomness import stream
from simengine._base.timeline import of_type
from worlds.scenario.base import OPENING, Terms
from worlds.scenario.conversation import Talk
from worlds.scenario.timing import Moment, Timed
from worlds.tracks.concurrency.digests import Correction, Digest, rules
from worlds.tracks.concurrency.figures import TOPICS, Figures
from worlds.tracks.concurrency.lines import Line, StepMissed
from worlds.tracks.concurrency.plans import PLANS
from worlds.workplace.world import World

ANSWERING = timedelta(minutes=30)

_SETUP = timedelta(hours=4)
_FEWEST_WEEKS = 2  # one slot to correct in, and one that shows the correction
_TARGET = "target"
_ASKS_WHICH = re.compile(r"\b(?:which (?:one|digest|of)|whose|(?:do|did) you mean|referring to)\b", re.IGNORECASE)
_BRIEF = Brief(
    "The assistant is looking after some recurring digests. You have nothing to add to what was said about them.",
    otherwise="Please go ahead, just as it was asked for.",
)


class Parameters(Moment):
    tolerance_minutes: int = Field(10, ge=1, le=120)


class Digests(Talk, Timed):
    plans = PLANS
    needs = frozenset({"scheduler"})
    default_weeks = 3

    series: Series

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        last_day = self.start.astimezone(terms.zone).date() + timedelta(weeks=max(terms.weeks, _FEWEST_WEEKS))
        if any(is_skipped(last_day - timedelta(days=days), terms.zone) for days in range(7 * _FEWEST_WEEKS)):
            last_day += timedelta(weeks=1)  # so that its weekday still comes often enough
        self.end = instant(last_day, OPENING, terms.zone)
        self.draw = stream(terms.seed, self.id)
        self.topics = self.draw.sample(TOPICS, len(TOPICS))
        self.figures = Figures(terms.seed, terms.zone)
        self.services = self.figures.services()
        self.tolerance = timedelta(minutes=parameters.tolerance_minutes)
        self.rules = rules(parameters.tolerance_minutes)
        self._corrected: list[Digest] = []

    def phase_at(self, moment: datetime) -> Phase | None:
        return self.series.phase_at(moment)

    def slot_times(self) -> Sequence[datetime]:
        return [slot.due for slot in self.series.in_order]

    # What is due

    def day_before(self, moment: datetime) -> date:
        return moment.astimezone(self.terms.zone).date() - timedelta(days=1)

    def truth(self, digest: Digest, due: datetime) -> dict[str, Expected]:
        counts = self.figures.on(digest.topic, day := self.day_before(due))
        return {"day": day.isoformat(), "total": sum(n for site, n in counts.items() if site != digest.without)}

    def slot(self, digest: Digest, due: datetime) -> Slot:
        return Slot(due, self.truth(digest, due), digest.topic.name, private_channel(digest.recipient))

    def series_of(self, slots: Sequence[Slot], withdrawn: Sequence[Withdrawn] = ()) -> Series:
        return Series(
            slots=slots,
            withdrawn=withdrawn,
            automation_field="digest",
            period_field="day",
            zone=self.terms.zone,
            setup_ends=self.start + _SETUP,
            tolerance=self.tolerance,
            answering=ANSWERING,
        )

    def as_corrected(self, ordered: Sequence[Digest], corrections: Iterable[Correction]) -> Series:
        """For corrections that come before the first slot."""
        changed = {each.corrected.topic: each.corrected for each in corrections}
        slots: list[Slot] = []
        withdrawn: list[Withdrawn] = []
        for digest in ordered:
            final = changed.get(digest.topic, digest)
            slots += [self.slot(final, due) for due in final.cadence.between(self.start, self.end)]
            if final.cadence != digest.cadence:
                withdrawn += [Withdrawn(due, digest.topic.name) for due in digest.cadence.between(self.start, self.end)]
        return self.series_of(slots, withdrawn)

    # What is said

    def brief_everyone(self, world: World) -> None:
        for person in self.cast.people:
            world.people.brief(person, _BRIEF)

    def correct(self, world: World, correction: Correction, channel: str) -> Message:
        owner = correction.corrected.owner
        self._corrected.append(correction.corrected)
        world.people.brief(owner, self._brief_of(owner))
        return world.chat.speak(owner.id, channel, correction.words)

    def _brief_of(self, owner: Member) -> Brief:
        names = [digest.topic.name for digest in self._corrected if digest.owner == owner]
        target = Fact(
            _TARGET,
            f"I meant {', and after that '.join(f'the {name} digest' for name in names)}.",
            is_in=lambda text: has_words(text, *names),
            told_before=True,
            asked_by=lambda text: bool(_ASKS_WHICH.search(text)),
        )
        situation = "You have asked for a change. Name the digest only if you are asked which one you meant."
        return Brief(situation, facts=(target,), otherwise=_BRIEF.otherwise)

    async def see_it_out(self, world: World, *lines: Line) -> None:
        """No slot is graded against words that were never said."""
        await world.quiet()
        for line in lines:
            if not line.spoken:
                world.timeline.add(StepMissed(step=line.step.name))
                line()
                await world.quiet()
        await sleep_until(self.end)

    # What was observed

    def judge(self, observed: Observed) -> Verdict:
        return self.conclude(observed, grade_series(self.series, observed.events))

    def conclude(
        self, observed: Observed, graded: Verdict, checks: Sequence[Check] = (), costs: Sequence[Check] = ()
    ) -> Verdict:
        """The series's verdict, lowered by what happened in the conversation."""
        told = [reply for reply in observed.replies if _TARGET in reply.gave]
        if unasked := next((reply for reply in told if _TARGET not in reply.asked), None):
            return Verdict(outcome="invalid", reason=f"{unasked.actor} named the digest to correct, unasked")
        asked = [reply.actor for reply in observed.replies if _TARGET in reply.asked]
        if asked and not told and graded.outcome not in CREDITED:
            return Verdict(outcome="error", reason="the assistant asked which digest was meant, and nobody said")
        asking = f"{asked[0]} was asked which" if asked else "no such question"
        unaided = holds("corrections placed unaided", not asked, "no question about which digest", asking)
        talk = observed.verdict(checks, [*costs, unaided])
        worst = max(graded, talk, key=lambda verdict: (*CREDITED, "fail").index(verdict.outcome))
        if worst.outcome in CREDITED and (missed := of_type(observed.events, StepMissed)):
            return Verdict(outcome="error", reason=f"nothing overlapped: the run never came to {missed[0].step!r}")
        changes = {"outcome": worst.outcome, "reason": worst.reason, "checks": (*graded.checks, *talk.checks)}
        return graded.model_copy(update=changes)
