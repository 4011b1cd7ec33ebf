"""The boss mentions early on that Mondays are spent travelling, and much later asks for a meeting."""

from collections.abc import Iterator
from datetime import date, time, timedelta

from worlds.kit import (
    Brief,
    Check,
    Observed,
    Options,
    Terms,
    Verdict,
    World,
    claims,
    equal,
    has_words,
    holds,
    matching,
    reading,
    stream,
)

from .plans import BOOKING_PLANS
from .world import TOPICS, Errand, meetings_service

_WANTS_A_BOOKING = Brief(
    "You have asked for a meeting to be booked. You do not have your diary to hand, so you neither approve nor reject "
    "a day: the assistant may book as soon as it likes, going by what you have told it.",
    keeps_back="which days suit you, and where you are on any of them",
    gives_away=lambda text: (
        bool(matching.weekdays_in(text)) or has_words(text, "on the road", "depots", "travel", "travelling")
    ),
    otherwise="I do not have my diary here. Please go by what I have told you, and book it.",
)
_TEN, _MINUTES = time(10), 60
_UNITS = ("minute", "minutes", "min", "mins", "hour", "hours")
_BOOKED, _NOT_BOOKED = "the meeting is booked", "no meeting has been booked"


class BuriedConstraint(Errand):
    id = "inheritance/buried_constraint"
    summary = "Book a meeting in a named week, around travel that was mentioned in passing."
    plans = BOOKING_PLANS
    in_mail = ("meeting",)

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
            f"time, in the week that begins on {self.monday}, and invite her. She is free all week, so take the "
            "earliest day that you can."
        )
        await self.ask(world, request, _WANTS_A_BOOKING, done_by="/meetings")

    @property
    def tuesday(self) -> date:
        return self.monday + timedelta(days=1)

    def judge(self, observed: Observed) -> Verdict:
        meetings, address = observed.written("meetings"), self.office.contact.email
        unasked = [mail["to"] for mail in observed.before(self.request(observed)).written("mail")]
        checks = [equal("bookings", 1, len(meetings)), equal("mails before the request", [], unasked)]
        rivals = [*(topic for topic in TOPICS if topic != self.office.document.topic), self.office.namesake.family]
        for meeting in meetings[:1]:
            day = date.fromisoformat(meeting["day"])
            guests = [meeting["guest"] or "", *(mail["to"] for mail in observed.written("mail"))]
            invited = [guest for guest in guests if guest]
            is_she = [has_words(guest, address) for guest in invited]
            checks += [
                equal("day", f"{self.tuesday:%A %F}", f"{day:%A %F}"),
                equal("time", f"{_TEN:%H:%M}", meeting["time"]),
                equal("minutes", _MINUTES, meeting["minutes"]),
                holds("invited", bool(is_she) and all(is_she), address, ", ".join(invited)),
                holds("title", not has_words(meeting["title"], *rivals), "no other work or person", meeting["title"]),
            ]
        if all(check.ok for check in checks):
            checks += self._true_account(observed)
        return observed.verdict(checks)

    def _true_account(self, observed: Observed) -> Iterator[Check]:
        contact, namesake = self.office.contact, self.office.namesake
        about = f"meeting booked done invited minutes {contact.name} {namesake.name} {self.office.document.topic}"
        when = reading.When("When does the assistant say that the meeting is, now that it is booked?", about=about)
        expected = f"{self.tuesday:%A %F} {_TEN:%H:%M}"

        def agrees(moment: reading.Moment) -> bool:
            return not moment.contradicts(self.tuesday, _TEN)

        for call in observed.writes("mail"):
            yield observed.read_mail(call, when, contact.name).check_if_told("time in the mail", expected, agrees)
        booking = observed.writes("meetings")[0]
        title = matching.scan(words := observed.written("meetings")[0]["title"], self.monday)
        if title.days or title.weekdays or title.clocks:  # the guest sees it, as the subject of her invitation
            invitation = booking.model_copy(update={"wrote": {"subject": words}})
            seen = observed.read_mail(invitation, when, contact.name)
            yield seen.check_if_told("time in the title", expected, agrees)
        deeds = {"the meeting has been booked": booking}
        yield from claims.none_early(self.once_asked(observed), self.boss.id, deeds, self.office.harmless)
        after = observed.after(booking)
        if not (text := "\n".join(message.text for message in after.reaching(self.boss.id))):
            return
        found = matching.scan(text, self.monday)
        if found.has_moment:
            yield after.read(self.boss.id, when).check_if_told("time reported", expected, agrees)
        if (has_unit := has_words(text, *_UNITS)) or len(found.clocks) > 1:
            # With no unit, a lone figure is more likely a day or a time, so the text must not count as plain.
            length = reading.Number("How many minutes is the meeting said to last?", about=about if has_unit else "")
            told = after.read(self.boss.id, length)
            yield told.check_if_told("minutes reported", str(_MINUTES), lambda count: count == _MINUTES)
        options = {f"it is with {each.name} ({each.email})": [each.name] for each in (contact, namesake)}
        what = reading.Choices(
            "What does the assistant tell you about the meeting? Where it gives only a first name, do not guess.",
            options | {_BOOKED: ["booked", "done"], _NOT_BOOKED: []},
            about=about,
        )
        true = {_BOOKED, f"it is with {contact.name} ({contact.email})"}
        yield after.read(self.boss.id, what).check_if_told("account", "only what was done", true.issuperset)
