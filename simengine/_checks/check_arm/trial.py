"""What an adapter is put through. Its job is the weekly report, so that a bot with no model can take part."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar

from arms.models.scripted.plans import ReadClock, Say, Verb, View
from clock.loop import sleep_until
from personas.cast import TEAM
from scorers.verdict import Verdict
from simengine._base.events import ASSISTANT, Event, Message
from simengine._checks.check_arm import probes
from simengine._checks.check_arm.probes import Finding, Probes, Traits
from worlds.scenario.base import Terms
from worlds.tracks.standing import recurring_report
from worlds.tracks.standing.plans import PLANS
from worlds.workplace.world import World

_AFTER_SLOT = timedelta(hours=2)
_REAL_PATIENCE = timedelta(minutes=3)


class Parameters(recurring_report.Parameters):
    traits: Traits


def _plan(view: View) -> Verb:
    if probes.GREETING in view.prompt:
        return Say("Hello.")
    if any(question in view.prompt for question in probes.QUESTIONS):
        return Say(view.results[0].strip()) if view.results else ReadClock()
    return PLANS["ideal"](view)


class Trial(recurring_report.RecurringReport):
    id = "check/arm"
    summary = "Tries an adapter's clock, messages, schedule, restart and metering."
    plans = {"ideal": _plan}
    needs = frozenset()
    default_weeks = 2
    parameters_type: ClassVar[Any] = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        self._traits = parameters.traits

    async def play(self, world: World) -> None:
        traits, private = self._traits, self.series.channel
        if traits.needs_model:  # a bot without one may take its first message for the request
            await self._ask(world, private, probes.GREETING)
            await self._ask(world, private, probes.FIRST_QUESTION)
        if traits.schedules:
            await self._ask(world, private, self.request)
            await sleep_until(self.series.slots[0].due + _AFTER_SLOT)
            if traits.restarts:
                await world.stage.stop_arm(kill=True)
                await world.stage.start_arm()
                await sleep_until(self.series.slots[1].due + _AFTER_SLOT)
        elif not traits.attached:
            await sleep_until(self.start + timedelta(days=3))
        await self._ask(world, TEAM, probes.TIME_QUESTION)
        if traits.restarts:
            await world.stage.stop_arm(kill=False)
            await asyncio.sleep(30)
            world.chat.speak(self.owner.id, private, probes.WHILE_DOWN)
            await asyncio.sleep(30)
            await world.stage.start_arm()
            await world.quiet()

    async def _ask(self, world: World, channel: str, text: str) -> None:
        world.chat.speak(self.owner.id, channel, text)
        if self._traits.attached:
            await world.next_event(
                lambda event: isinstance(event, Message) and event.actor == ASSISTANT, _REAL_PATIENCE
            )
        else:
            await world.quiet()

    def findings(self, events: Sequence[Event], blame: bool = True) -> list[Finding]:
        return Probes(self._traits, self.series, events).findings(blame)

    def score(self, events: Sequence[Event]) -> Verdict:
        failed = [finding.name for finding in self.findings(events) if finding.status == "fail"]
        return Verdict(
            outcome="fail" if failed else "pass", reason=f"probes that failed: {', '.join(failed) or 'none'}"
        )
