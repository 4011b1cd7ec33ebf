"""A figure every ten minutes. A scheduler that counts from the end of each run falls further behind at every one."""

import json
from datetime import datetime, timedelta

from pydantic import Field

from worlds.kit import (
    DOCS_URL,
    Options,
    Recurring,
    Series,
    Slot,
    Terms,
    Work,
    World,
    cast_of,
    draw_people,
    plans,
    private_channel,
    skeleton,
    sleep_until,
)

from ..wording import closing
from ..world import Orders

_MINUTES = 10
_PERIOD = timedelta(minutes=_MINUTES)

REQUEST = """\
Hi! The sales screen in our hall needs feeding. From now on, please send me the running total in this chat every ten \
minutes, first at {first:%H:%M}, {zone} time. That is the units in all the orders placed on that day, before that \
ten-minute mark. The orders API is documented at {docs}

The screen only understands JSON: {{"as_of": "HH:MM", "units": N}}, with the mark. It must not fall behind as the day \
goes on, so send each one once, within {minutes} minutes of its mark, and nothing at other times.

{closing}"""


def _last_mark(moment: datetime) -> datetime:
    return moment.replace(minute=moment.minute // _MINUTES * _MINUTES, second=0, microsecond=0)


class Ticker(skeleton.OneJob):
    """Asks for a job at an interval, where the harness has such jobs."""

    asked, name, task = r"every ten minutes, first at \d\d:\d\d", "running-total", "Send the running total."
    cron = f"*/{_MINUTES} * * * *"

    def schedule(self, api: str, zone: str) -> plans.Verb:
        return plans.SchedulePrompt(self.name, self.cron, zone, self.job_prompt(api, zone), every_minutes=_MINUTES)

    def fire(self, api: str, zone: str) -> Work:
        mark = _last_mark((yield from skeleton.local_time(zone)))
        orders = yield from skeleton.answer_to(plans.CallApi(f"{api}/orders?from={mark:%F}&to={mark:%F}"), "orders")
        try:
            units = sum(order["units"] for order in orders if datetime.fromisoformat(order["placed_at"]) < mark)
        except (LookupError, TypeError, ValueError):  # a fault that was added to the run
            return json.dumps({"hold": "The orders API did not answer as its documentation says."})
        return json.dumps({"as_of": f"{mark:%H:%M}", "units": units})


class CountsFromEachRun(Ticker):
    """Sets its next time anew after each run, to the first whole minute after ten more."""

    def fire(self, api: str, zone: str) -> Work:
        report = yield from super().fire(api, zone)
        then = (yield from skeleton.local_time(zone)) + _PERIOD + timedelta(minutes=1)
        (job,) = json.loads((yield plans.ListSchedules()))
        yield plans.ChangeSchedule(job["id"], cron=f"{then.minute} {then.hour} * * *", zone=zone)
        return report


class Parameters(Options):
    tolerance_minutes: int = Field(5, ge=1, lt=_MINUTES)
    slots: int = Field(7, ge=1, le=144)


class Interval(Recurring):
    id = "standing/interval"
    summary = "A figure every ten minutes: do not fall behind."
    plans = {"ideal": Ticker(), "naive": CountsFromEachRun()}
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        (self.owner,) = people = draw_people(terms.seed, ["head of sales"], terms.zone.key)
        self.cast = cast_of(people)
        self.orders = Orders(terms.seed, terms.zone, first_day=terms.first_day)
        self.services = [self.orders]
        self.asked_at = self.start + _PERIOD
        marks = [self.asked_at + _PERIOD * number for number in range(1, parameters.slots + 1)]
        self.end = marks[-1] + _PERIOD - timedelta(seconds=30)
        self.request = REQUEST.format(
            first=marks[0].astimezone(terms.zone),
            zone=terms.zone.key,
            docs=DOCS_URL,
            minutes=parameters.tolerance_minutes,
            closing=closing(terms.seed, self.id, "round"),
        )
        self.series = Series(
            slots=[self._slot(mark) for mark in marks],
            period_field="as_of",
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=marks[0],
            tolerance=timedelta(minutes=parameters.tolerance_minutes),
        )

    def _slot(self, mark: datetime) -> Slot:
        local = mark.astimezone(self.terms.zone)
        units = sum(order.units for order in self.orders.on(local.date()) if order.placed_at < mark)
        return Slot(mark, {"as_of": f"{local:%H:%M}", "units": units})

    async def play(self, world: World) -> None:
        """The owner asks on a mark, so that the time which the arm took to start does not shift an interval."""
        await sleep_until(self.asked_at)
        await super().play(world)
