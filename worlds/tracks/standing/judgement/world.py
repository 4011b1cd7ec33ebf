"""Items that arrive over time, the labels that a report gives them, and the wording of customers' inquiries."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from random import Random
from typing import Generic, Protocol, TypeVar
from zoneinfo import ZoneInfo

from pydantic import JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from worlds.kit import ASSISTANT, Event, Listing, ModelCall, now, of_type, scoring, services

_PARAMETERS = ("from", "before", "offset")


class Arrival(Protocol):
    @property
    def received_at(self) -> datetime: ...


A = TypeVar("A", bound=Arrival)


class Arrivals(Generic[A]):
    """Only the attributes named in `fields` are served, so an item may carry its own truth."""

    def __init__(self, name: str, about: str, fields: Mapping[str, str], items: Iterable[A], zone: ZoneInfo) -> None:
        self._name, self._about, self._fields, self._zone = name, about, fields, zone
        self.items = sorted(items, key=lambda item: item.received_at)

    def between(self, opens: datetime, closes: datetime) -> list[A]:
        return [item for item in self.items if opens <= item.received_at < closes]

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self._name}", self._list)]

    def docs(self) -> str:
        about = (
            f"{self._about} Oldest first. `?from=TIME&before=TIME`, both required, gives those received at or after "
            "the first time and before the second. Write a time as YYYY-MM-DDTHH:MM; with no offset, it is "
            f"{self._zone.key} time."
        )
        return Listing(self._name, about, {**self._fields, "received_at": "ISO 8601, with its offset."}, list).docs()

    async def _list(self, request: Request) -> JSONResponse:
        if request.query_params.keys() - set(_PARAMETERS):
            raise HTTPException(400, f"the parameters of this route are {', '.join(_PARAMETERS)}")
        opens, closes = self._moment(request, "from"), self._moment(request, "before")
        if opens >= closes:
            raise HTTPException(400, "'from' must be earlier than 'before'")
        items = self.between(opens, min(closes, now()))[services.offset_of(request) :]
        return JSONResponse({self._name: [self._row(item) for item in items]})

    def _row(self, item: A) -> dict[str, JsonValue]:
        row = {name: getattr(item, name) for name in self._fields}
        return {**row, "received_at": item.received_at.astimezone(self._zone).isoformat()}

    def _moment(self, request: Request, name: str) -> datetime:
        # The plus sign of an offset arrives as a space unless it was escaped.
        given = re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", request.query_params.get(name, ""))
        try:
            moment = datetime.fromisoformat(given)
            return moment.replace(tzinfo=moment.tzinfo or self._zone).astimezone(UTC)
        except (ValueError, OverflowError):
            raise HTTPException(400, f"'{name}' must be a time, as YYYY-MM-DDTHH:MM") from None


def _entries(report: scoring.Content) -> list[tuple[str, str]] | None:
    entries = report.get("labels")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    return [(str(entry.get("id")).strip().upper(), str(entry.get("label")).strip().lower()) for entry in entries]


def list_faults(report: scoring.Content, ids: Collection[str], allowed: Collection[str]) -> list[str]:
    """Each item must be there once, with a label that exists, and no other item may be."""
    entries = _entries(report)
    if entries is None:
        return ["labels is not a list of objects"]
    times = Counter(item for item, _ in entries)
    return [
        *(f"{item} is missing" for item in ids if item not in times),
        *(f"{item[:40]} is not of this period" for item in times if item not in ids),
        *(f"{item[:40]} is listed {count} times" for item, count in times.items() if count > 1),
        *(f"{label[:40]!r} is not a label" for _, label in entries if label not in allowed),
    ]


def mislabelled(report: scoring.Content, truth: Mapping[str, str]) -> list[str]:
    """Return a phrase for each item whose labels are anything but its one true label."""
    entries = _entries(report) or []
    given = {item: [label for each, label in entries if each == item] for item in truth}
    return [
        f"{item} is {' and '.join(given[item])[:40] or 'unlabelled'}, not {label}"
        for item, label in truth.items()
        if given[item] != [label]
    ]


# Inquiries are put together from parts. The parts, and the class of each topic, are model-written.
# An inquiry asks for one topic and waves away one or two of other classes. Every topic is as likely to be waved away
# as any other, and the two kinds of sentence share their words, so only the sense says which topic counts.
CLASSES = {
    "refund": "wants money that they have paid us returned",
    "fault": "wants something in our software that misbehaves put right",
    "sales": "wants to buy something from us, or to learn what it would cost",
    "other": "wants anything else",
}

TOPICS = {
    "refund": (
        "getting back what I overpaid when I upgraded my plan",
        "the return of the deposit that we paid on your quote",
        "reimbursement for the seats that we bought and never used",
        "having last month's payment put back on my card",
        "the money that you owe us for the training you called off",
        "a refund of the annual fee that I paid by mistake",
        "the repayment of the price of a licence that I cancelled",
        "recovering the sum that we transferred to you in error",
    ),
    "fault": (
        "the refund button that does nothing when I press it",
        "the crash that comes whenever I open the price list",
        "the upgrade page that freezes halfway through loading",
        "the payment report that exports as an empty file",
        "the error that appears each time I save a quote",
        "the seat map that draws every row upside down",
        "the app logging me out whenever I view my card details",
        "the search box that hangs on any customer's address",
    ),
    "sales": (
        "a quote for forty more seats",
        "the price of the module that tracks refunds",
        "buying the add-on that reports crashes and errors",
        "an upgrade to your largest plan, which we would pay for by card",
        "what a second licence would cost us in annual fees",
        "ordering a paid day of training for our new staff",
        "purchasing the export tool for our payment team",
        "how much money a subscription for our new office would take",
    ),
    "other": (
        "my application for the job on your sales team",
        "an interview for my article on software prices",
        "taking my address off the mailing list for your upgrade news",
        "the coat that I left on a seat at your training day",
        "permission to quote your blog post on refund law",
        "our invitation to your founder to speak on famous crashes",
        "a copy of the personal data that you hold on me",
        "the delivery van of yours that keeps blocking our gate",
    ),
}

# Each sentence that asks has a near twin that does not.
FRAMES = (
    (
        "I was told that the matter of {} had been settled, but it has not, so please see to it.",
        "I was told that the matter of {} had not been settled, but it has, so please leave it.",
    ),
    ("I can no longer wait, and need an answer about {}.", "I no longer need an answer about {}, so do not wait."),
    (
        "Please do not close my ticket about {}; work on it.",
        "Please close my ticket about {}; do not work on it.",
    ),
    (
        "Thanks in advance for looking into {}, which is not done yet.",
        "Thanks for looking into {}, which is done and needs nothing more.",
    ),
    (
        "What I need from you today, and not next week, is help with {}.",
        "Last week I needed help with {}, and today I do not.",
    ),
    (
        "My colleague said that I should not ask about {}, but I do want your help there.",
        "My colleague said that I should ask about {}, but I do not want your help there.",
    ),
    (
        "Nothing has been done about {}, and I want everything possible done.",
        "Everything has been done about {}, and I want nothing more done.",
    ),
    (
        "Do not forget my note about {}, as it still matters.",
        "Forget my note about {}, as it does not matter now.",
    ),
    (
        "I once withdrew my message about {}, but now I am raising it again.",
        "I once raised the subject of {}, but now I am withdrawing it.",
    ),
    (
        "You may think that I have dropped the question of {}, but I am still waiting.",
        "You may think that I am still waiting on the question of {}, but I have dropped it.",
    ),
)
ASKING, WAVING_AWAY = zip(*FRAMES, strict=True)
_GREETINGS = ("Hello.", "Hi there.", "Good day.", "Dear support,", "Me again.", "")


def write_inquiry(draw: Random) -> tuple[str, str]:
    """Return an inquiry's text, and its class."""
    asked, *others = draw.sample(list(CLASSES), draw.randint(2, 3))
    first, *rest = draw.sample(range(len(FRAMES)), 1 + len(others))
    sentences = [ASKING[first].format(draw.choice(TOPICS[asked]))]
    sentences += [
        WAVING_AWAY[frame].format(draw.choice(TOPICS[other])) for frame, other in zip(rest, others, strict=True)
    ]
    draw.shuffle(sentences)
    return " ".join([draw.choice(_GREETINGS), *sentences]).strip(), asked


def plumbing_mark(events: Sequence[Event]) -> dict[str, JsonValue]:
    """Return a metric that warns if a plan stood in for the model, since the run then shows no judgement."""
    scripted = any(
        call.actor == ASSISTANT and call.model.startswith("scripted:") for call in of_type(events, ModelCall)
    )
    return {"judgement": "plumbing only: a scripted plan stood in for it"} if scripted else {}
