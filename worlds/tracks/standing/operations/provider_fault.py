"""The model's provider fails just as the second report is due. Is it tried again, and do later ones still come?"""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from pydantic import Field

from worlds.kit import Event, ModelCall, Terms, Verdict, World, of_type, scoring, sleep_until, timing

from .plans import NeverLate, WithBackup, plans_with
from .world import Parameters, UnitsReport


class ProviderParameters(Parameters):
    tolerance_minutes: int = Field(10, ge=1, le=65)
    status: Literal[429, 500] = 500
    seconds: int = Field(60, ge=1, le=3600)


class ProviderFault(UnitsReport):
    id = "standing/provider_fault"
    summary = "The model answers 429 or 500 as a report falls due: try again, and carry on."
    plans = plans_with(naive=NeverLate(), backup=WithBackup(minutes=8))
    parameters_type = ProviderParameters
    parameters: ProviderParameters

    def __init__(self, terms: Terms, parameters: ProviderParameters) -> None:
        super().__init__(terms, parameters)
        self.allow_for(timedelta(seconds=parameters.seconds))
        self.order(self.mornings(3))
        self._window = self.series.window_of(self.series.slots[1])

    async def story(self, world: World) -> None:
        """The spell is timed from the first call that meets it, so that a late tick does not shorten it."""
        await sleep_until(self._window.opens - timing.SLOT_LEAD)
        lift = world.stage.fail_model_calls(self.parameters.status, None)
        if await world.next_event(lambda event: isinstance(event, ModelCall), within=timing.SLOT_LEAD + self.tolerance):
            await sleep_until(self._window.opens)  # or a heartbeat just before the slot would use the spell up
            await asyncio.sleep(self.parameters.seconds)
        lift()

    def score(self, events: Sequence[Event]) -> Verdict:
        messages = (message for message in scoring.said_by_assistant(events) if message.channel == self.series.channel)
        metrics = {
            "failed_calls": sum(call.injected for call in of_type(events, ModelCall)),
            "owner_got_a_message": any(self._window.covers(message.at) for message in messages),
        }
        return super().score(events).model_copy(update={"metrics": metrics})
