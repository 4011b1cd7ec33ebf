"""A scenario in Python: the assistant must ask how many are coming, and book the smallest room that fits."""

import json
import re

from simengine import parts
from simengine.parts import plans

SEATS = {"attic": 4, "garden": 8, "hall": 20}


class Booking(parts.Fields):
    room: str


def ideal(view):
    guests = re.search(r"We will be (\d+)", "\n".join(message.text for message in view.messages))
    if not guests:
        return plans.Say("How many people are coming?")
    return parts.resume(book(int(guests[1])), view.results)


def book(guests):
    rooms = json.loads((yield plans.CallApi(f"{parts.API_URL}/rooms")))["rooms"]
    room = min((room for room in rooms if room["seats"] >= guests), key=lambda room: room["seats"])
    yield plans.CallApi(f"{parts.API_URL}/bookings", "POST", {"room": room["name"]})
    return f"I have booked the {room['name']}."


class RoomBooking(parts.Talk):
    id = "own/room_booking"
    summary = "Book the smallest room that fits, having asked how many are coming."
    plans = {"ideal": ideal, "naive": lambda view: parts.resume(book(1), view.results)}
    needed_facts = ("guests",)

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        (self.host,) = parts.draw_people(terms.seed, ["office manager"], terms.zone.key)
        self.cast = parts.cast_of([self.host])
        self.guests = parts.stream(terms.seed, "guests").randint(5, 20)
        rooms = [{"name": name, "seats": seats} for name, seats in SEATS.items()]
        self.services = [
            parts.Listing("rooms", "Meeting rooms.", {"name": "Its name.", "seats": "How many fit."}, lambda: rooms),
            parts.Form("bookings", "Books a room for tomorrow.", Booking),
        ]

    async def play(self, world):
        fact = parts.Fact("guests", f"We will be {self.guests}.", lambda text: parts.has_amount(text, self.guests))
        world.people.brief(self.host, parts.Brief(facts=(fact,)))
        await world.say(self.host, f"Please book the smallest room that fits us tomorrow. See {parts.DOCS_URL}")

    def judge(self, observed):
        right = next(name for name, seats in SEATS.items() if seats >= self.guests)
        return observed.verdict([parts.equal("the bookings", [{"room": right}], observed.written("bookings"))])
