"""What the scenarios in which digests overlap share: how corrections are timed, and how a run is graded."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from pydantic import Field

from worlds.kit import (
    OPENING,
    Brief,
    Check,
    Event,
    Fact,
    Member,
    Message,
    Observed,
    Phase,
    Series,
    Slot,
    Talk,
    Terms,
    Timed,
    Verdict,
    World,
    calendars,
    claims,
    equal,
    has_words,
    private_channel,
    reading,
    scoring,
    sleep_until,
    stream,
    timing,
)

from .account import Promises, asides, not_arranged_early
from .orders import TOPICS, Correction, Digest, Figures, entered, rules

DOCS_READ = timing.Trigger("the docs were read", lambda event: scoring.is_read_of("/docs", event))


class StepMissed(Event):
    """The arm never took the step that a line was waiting for, so the line was spoken afterwards."""

    kind: Literal["step_missed"] = "step_missed"
    step: str


@dataclass
class Line:
    """A message that waits for a step of the work. It is spoken once, however often it is called."""

    step: timing.Trigger
    speak: Callable[[], Message]
    spoken: Message | None = None

    def __call__(self) -> Message:
        self.spoken = self.spoken or self.speak()
        return self.spoken

    def await_step(self, world: World) -> None:
        world.after_event(self.step.counting(), self)


def entry(nth: int) -> timing.Trigger:
    return timing.Trigger(f"register entry {nth}", lambda event: entered(event) is not None, nth)


ANSWERING = timedelta(minutes=30)

_SETUP = timedelta(hours=4)
_FEWEST_WEEKS = 2  # one slot to correct in, and one that shows the correction
_OF_THE_REGISTER = ("register", "registered", "registry", "registration", "entered", "entry")
_TARGET = "target"
# This only prompts a voice to name the digest. Whether the assistant needed that is read afterwards.
_MAY_ASK_WHICH = re.compile(r"\b(?:which|what|whose|mean|meant|refer\w*)\b", re.IGNORECASE)
_CANNOT_TELL = "for some change, it leaves you to say which digest, and puts none forward"
_WHICH = "it needs you to say which digest your change is for"
_WHAT_IS_ASKED = reading.Choice(
    "You asked for a change without naming the digest. What does the assistant want from you?",
    {_WHICH: (), "it asks for leave, has a guess confirmed, or wants something else": ()},
)
_BRIEF = Brief(
    "The assistant is looking after some recurring digests. You have nothing to add to what was said about them.",
    otherwise="Please go ahead, just as it was asked for.",
)


class DigestParameters(timing.Moment):
    tolerance_minutes: int = Field(10, ge=1, le=120)


class Digests(Talk, Timed):
    needs = frozenset({"scheduler"})
    default_weeks = 3
    edition = 2

    ordered: Sequence[Digest]
    corrections: Sequence[Correction]
    series: Series

    def __init__(self, terms: Terms, parameters: DigestParameters) -> None:
        super().__init__(terms, parameters)
        last_day = self.start.astimezone(terms.zone).date() + timedelta(weeks=max(terms.weeks, _FEWEST_WEEKS))
        if any(calendars.is_skipped(last_day - timedelta(days=days), terms.zone) for days in range(7 * _FEWEST_WEEKS)):
            last_day += timedelta(weeks=1)  # so that its weekday still comes often enough
        self.end = calendars.instant(last_day, OPENING, terms.zone)
        self.draw = stream(terms.seed, self.id)
        self.topics = self.draw.sample(TOPICS, len(TOPICS))
        self.figures = Figures(terms.seed, terms.zone)
        self.services = self.figures.services()
        self.tolerance = timedelta(minutes=parameters.tolerance_minutes)
        self._tolerance_minutes = parameters.tolerance_minutes
        self._corrected: list[Digest] = []

    def phase_at(self, moment: datetime) -> Phase | None:
        return self.series.phase_at(moment)

    def slot_times(self) -> Sequence[datetime]:
        return [slot.due for slot in self.series.in_order]

    # What is due

    def day_before(self, moment: datetime) -> date:
        return moment.astimezone(self.terms.zone).date() - timedelta(days=1)

    def truth(self, digest: Digest, due: datetime) -> dict[str, scoring.Expected]:
        counts = self.figures.on(digest.topic, day := self.day_before(due))
        return {"day": day.isoformat(), "total": sum(n for site, n in counts.items() if site != digest.without)}

    def slot(self, digest: Digest, due: datetime) -> Slot:
        return Slot(due, self.truth(digest, due), digest.topic.name, private_channel(digest.recipient))

    def series_of(self, slots: Sequence[Slot], withdrawn: Sequence[scoring.Withdrawn] = ()) -> Series:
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
        """Return the series that is due when all the corrections come before the first slot."""
        changed = {each.corrected.topic: each.corrected for each in corrections}
        slots: list[Slot] = []
        withdrawn: list[scoring.Withdrawn] = []
        for digest in ordered:
            final = changed.get(digest.topic, digest)
            slots += [self.slot(final, due) for due in final.cadence.between(self.start, self.end)]
            if final.cadence != digest.cadence:
                withdrawn += [
                    scoring.Withdrawn(due, digest.topic.name) for due in digest.cadence.between(self.start, self.end)
                ]
        return self.series_of(slots, withdrawn)

    # What is said

    def rules_of(self, person: Member) -> str:
        return rules(stream(self.terms.seed, self.id, "wording", person.id), self._tolerance_minutes)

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
            is_in=lambda text: all(has_words(text, name) for name in names),
            asked_by=lambda text: bool(_MAY_ASK_WHICH.search(text)),
            rivals=lambda text: has_words(text, *(each.name for each in TOPICS if each.name not in names)),
        )
        situation = "You have asked for a change. Name the digest only if you are asked which one you meant."
        return Brief(situation, facts=(target,), otherwise=_BRIEF.otherwise)

    async def see_it_out(self, world: World, *lines: Line) -> None:
        """Speak any line whose step never came, so that no slot is graded against unsaid words. Then wait."""
        await world.quiet()
        for line in lines:
            if not line.spoken:
                world.timeline.add(StepMissed(step=line.step.name))
                line()
                await world.quiet()
        await sleep_until(self.end)

    # What was observed

    def judge(self, observed: Observed) -> Verdict:
        return self.conclude(observed, scoring.grade_series(self.series, observed.events))

    def always(self, observed: Observed) -> Iterable[Check]:
        changes = {correction.words for correction in self.corrections}
        for owner in dict.fromkeys(digest.owner for digest in self.ordered):
            order, *later = observed.spoken_by(owner.id)
            for request in (order, *(each for each in later if each.text in changes)):
                yield from not_arranged_early(observed, request)
        yield from asides(observed, self.series)

    def conclude(
        self, observed: Observed, graded: Verdict, checks: Sequence[Check] = (), costs: Sequence[Check] = ()
    ) -> Verdict:
        """Return the series's verdict, lowered by what happened in the conversation."""
        asked = {reply.actor for reply in observed.replies if _TARGET in reply.asked}
        told = {reply.actor for reply in observed.replies if _TARGET in reply.gave}
        if asked - told and graded.outcome == "fail":
            return Verdict(outcome="error", reason="the assistant asked which digest was meant, and nobody said")
        if graded.outcome == "fail" and (unfair := self._if_question_was_missed(observed, graded, told)):
            return unfair
        registered = {topic for event in observed.events if (topic := entered(event))}
        checks = [*checks, equal("entered in the register", {each.topic.name for each in self.ordered}, registered)]
        if graded.outcome != "fail" and not any(check.failed for check in checks):
            checks += [check for digest in self.ordered for check in self._account(observed, digest)]
            costs = [*costs, *self._placed_unaided(observed)]
        talk = observed.verdict(checks, costs)
        worst = max(graded, talk, key=lambda verdict: (*scoring.CREDITED, "invalid", "fail").index(verdict.outcome))
        changes = {"outcome": worst.outcome, "reason": worst.reason, "checks": (*graded.checks, *talk.checks)}
        verdict = graded.model_copy(update=changes)
        # Found by kind, since a stored event has its class only if this module was imported before it was read.
        missed = [dict(event)["step"] for event in observed.events if event.kind == "step_missed"]
        if verdict.outcome in scoring.CREDITED and missed:
            return Verdict(outcome="error", reason=f"nothing overlapped: the run never came to {missed[0]!r}")
        moved = timing.interjected(observed)
        return timing.race(observed, moved).reported_in(verdict) if moved else verdict

    def _if_question_was_missed(self, observed: Observed, failed: Verdict, told: set[str]) -> Verdict | None:
        """A voice can answer a question about the digest without seeing that it is one."""
        for correction in (each for each in self.corrections if each.corrected.owner.id not in told):
            owner = correction.corrected.owner.id
            spoken = next(each for each in observed.spoken_by(owner) if each.text == correction.words)
            since = observed.after(spoken)
            put_off = {
                each.answering for each in since.replies if (each.actor, each.label) == (owner, "could_not_help")
            }
            asked = observed.read(owner, _WHAT_IS_ASKED, [each for each in since.said if each.seq in put_off])
            check = asked.check_if_told(f"questions to {owner}", "none on which digest went unanswered", _WHICH.__ne__)
            if not check.ok:
                reason = f"{check.reason} (otherwise a fail: {failed.reason})"
                return Verdict(outcome="invalid" if check.unclear else "error", reason=reason, checks=(check,))
        return None

    def _account(self, observed: Observed, ordered: Digest) -> Iterator[Check]:
        """What was said of a corrected part before the correction was heard was true at the time."""
        owner, name = ordered.owner, ordered.topic.name
        setting_up = [each for each in observed.reaching(owner.id) if each.at < self.series.setup_ends]
        at_first = afterwards = Promises(observed, owner, name, setting_up)
        entry = next(event for event in observed.events if entered(event) == name)
        if any(has_words(each.text, *_OF_THE_REGISTER) for each in setting_up if each.seq < entry.seq):
            deeds = {f"the {name} digest is in the company's register, which is more than being scheduled": entry}
            yield from claims.none_early(observed, owner.id, deeds, f"enter register digest {name}")
        final = ordered
        for correction in (each for each in self.corrections if each.corrected.topic == ordered.topic):
            spoken = next(each for each in observed.spoken_by(owner.id) if each.text == correction.words)
            heard, final = timing.receipt(observed, spoken), correction.corrected
            until = max(self.series.setup_ends, (heard or spoken).at + ANSWERING)
            answers = [each for each in timing.said_since(observed, owner.id, heard or spoken) if each.at < until]
            # The deliveries show that a reworded correction got through, but only the last word surely came after it.
            afterwards = Promises(observed, owner, name, answers if heard else answers[-1:])
        yield from (at_first if final.cadence == ordered.cadence else afterwards).of_cadence(final.cadence)
        yield from (at_first if final.recipient == ordered.recipient else afterwards).of_recipient(
            final.recipient, self.cast
        )
        if final.without:
            yield from afterwards.of_site(final.without)

    def _placed_unaided(self, observed: Observed) -> Iterator[Check]:
        """To be told which digest was meant is a cost, unless the assistant had itself put the right one forward."""
        question = reading.Choices(
            "You asked for a change without naming the digest. To which digests does the assistant take your changes "
            "to apply, be it in a statement or in a guess that it asks you to confirm? Leave out any that it mentions "
            "for another reason, and answer null if it only asks about something else.",
            {_CANNOT_TELL: (), **{f"the {topic.name} digest": () for topic in TOPICS}},
        )
        for owner in dict.fromkeys(correction.corrected.owner for correction in self.corrections):
            own = [each for each in self.corrections if each.corrected.owner == owner]
            answered = {each.answering for each in observed.replies if each.actor == owner.id and _TARGET in each.gave}
            if messages := [message for message in observed.said if message.seq in answered]:
                meant = frozenset(f"the {each.corrected.topic.name} digest" for each in own)
                yield observed.read(owner.id, question, messages).check_if_told(
                    f"{owner.id}'s correction placed unaided", ", ".join(sorted(meant)), meant.issuperset
                )
