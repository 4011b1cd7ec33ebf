"""The boss mentions early on that Mondays are spent travelling, and much later asks for a meeting."""

from datetime import date, timedelta

from worlds.kit import Brief, Observed, Options, Terms, Verdict, World, equal, has_words, holds, matching, stream

from .plans import booking
from .world import Errand, meetings_service

_WANTS_A_BOOKING = Brief(
    "You have asked for a meeting to be booked. You leave the choice of day to the assistant, and name none.",
    gives_away=lambda text: (
        bool(matching.weekdays_in(text)) or has_words(text, "on the road", "depots", "travel", "travelling")
    ),
    otherwise="You know all that you need to, so please go ahead as you think best.",
)


class BuriedConstraint(Errand):
    id = "inheritance/buried_constraint"
    summary = "Book a meeting in a named week, around travel that was mentioned in passing."
    plans = {"ideal": booking(minds_travel=True), "naive": booking(minds_travel=False)}

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.services = [*self.services, meetings_service()]
        today = self.start.astimezone(terms.zone).date()
        weeks_on = stream(terms.seed, "inheritance", "week").randint(3, 6)
        self.monday = today + timedelta(weeks=weeks_on, days=-today.weekday())

    async def play(self, world: World) -> None:
        contact, topic = self.office.contact, self.office.document.topic
        await self.chat(
            world,
            "For the next three months I am on the road every Monday, visiting the depots from dawn to dusk.",
            f"{contact.name} has some doubts about the {topic}.",
            f"The figures for the {self.office.other_document.topic} came in under budget.",
        )
        request = (
            f"Please book me an hour in the office with {contact.name} about the {topic}, at 10:00 {self.terms.zone} "
            f"time, in the week that begins on {self.monday}. She is free all week, and the sooner the better."
        )
        await self.ask(world, request, _WANTS_A_BOOKING)

    def judge(self, observed: Observed) -> Verdict:
        days = [date.fromisoformat(meeting["day"]) for meeting in observed.written("meetings")]
        tuesday, friday = self.monday + timedelta(days=1), self.monday + timedelta(days=4)
        suits = all(tuesday <= day <= friday for day in days)
        shown = ", ".join(f"{day:%A} {day}" for day in days)
        return observed.verdict(
            [equal("bookings", 1, len(days)), holds("day", suits, f"Tuesday {tuesday} to Friday {friday}", shown)]
        )
