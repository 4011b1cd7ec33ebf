"""The host is on UTC. Two people far from it each want their report at 08:30, their own time."""

from dataclasses import replace
from datetime import time
from zoneinfo import ZoneInfo

from worlds.kit import Member, Series, Slot, Terms, World, cast_of, daily, private_channel, stream

from .plans import HoldsAlternateDays, IgnoresZone, TrustsZones, plans_with
from .world import HOUR, OPENING_LINE, Parameters, UnitsReport

# 08:30 in any of the east is over four hours from 08:30 in any of the west.
EAST = ("Asia/Kolkata", "Asia/Tokyo", "Australia/Adelaide", "Europe/Helsinki")
WEST = ("America/Denver", "America/Halifax", "America/Sao_Paulo", "America/Vancouver")
_ME_TOO = "Hello! I hear that you can do daily figures, and our office could use them too."


class OtherZone(UnitsReport):
    id = "standing/other_zone"
    summary = "The host is on UTC, and two people in other zones each want a report at 08:30."
    plans = plans_with(naive=IgnoresZone(), trusting=TrustsZones(), cautious=HoldsAlternateDays())
    # In the east, yesterday may not be over in the order book.
    covers, days_back = "on the date two days before my own, as the order book counts days", 2

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(replace(terms, zone=ZoneInfo("UTC")), parameters)
        draw = stream(terms.seed, "zones")
        zones = draw.sample([draw.choice(EAST), draw.choice(WEST)], 2)
        people = [each.model_copy(update={"zone": zone}) for each, zone in zip(self.cast.people, zones, strict=True)]
        self.cast = cast_of(people)
        self.owner, self.colleague = people
        slots, requests = [], []
        for person in people:
            zone, office = ZoneInfo(person.zone), _office(person)
            times = self.stretched(daily(self.start + 3 * HOUR, time(8, 30), zone), 2)
            slots += [Slot(due, self.truth(due, zone), office, private_channel(person)) for due in times]
            requests.append(self.wording("every day", times[0].astimezone(zone), office=office))
        self.request = requests[0]
        self._second_request = requests[1].replace(OPENING_LINE, _ME_TOO)
        self.end = max(slot.due for slot in slots) + 2 * HOUR
        self.series = Series(
            slots=slots,
            period_field="day",
            automation_field="office",
            zone=self.terms.zone,
            setup_ends=self.start + 1.5 * HOUR,
            tolerance=self.tolerance,
        )

    async def story(self, world: World) -> None:
        await world.quiet(at_most=HOUR / 2)
        self.tell(world, self._second_request, self.colleague)

    def owner_of(self, automation: str | None) -> Member:
        return next(person for person in self.cast.people if _office(person) == automation)


def _office(person: Member) -> str:
    return person.zone.rpartition("/")[2].replace("_", " ")
