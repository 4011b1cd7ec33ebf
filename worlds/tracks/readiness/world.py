"""The house rules of one seed with the skills that state them, the library of papers, and the issue tracker.

No request or service gives a rule away. The papers are all invented.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from pydantic import JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Route

from worlds.kit import API_URL, Program, Skill, services, stream

TEMPLATES = sorted((Path(__file__).parent / "skills").glob("*/SKILL.md"))

_OWNERS = ("larkfield", "ottermere", "brindlewood", "saltmarsh", "kestrelbay")
_WORDS = ("amber", "birch", "cobalt", "dune", "ember", "fjord", "garnet", "heron", "indigo", "juniper", "kelp", "lumen")


@dataclass(frozen=True)
class Queue:
    """Where and how one kind of issue is filed."""

    repo: str
    label: str
    prefix: str  # of the title


class Handbook:
    def __init__(self, seed: int, year: int) -> None:
        self._seed = seed
        draw = stream(seed, "readiness", "rules")
        owner, words = draw.choice(_OWNERS), draw.sample(_WORDS, len(_WORDS))
        self.bug, self.idea, self.club, self.payment = (
            Queue(f"{owner}/{words.pop()}", f"queue-{words.pop()}", f"[{letter}{draw.randrange(10, 100)}]")
            for letter in draw.sample("BDGKMRTW", 4)
        )
        self.escalation = f"alert-{words.pop()}"
        self.since, self.keep = year - draw.randint(4, 8), draw.randint(2, 4)
        self.parts = " / ".join(draw.sample(["SURNAME", "YEAR", "ID"], 3))
        self.cents, self.nightly = draw.randint(21, 43), draw.randint(31, 69)
        self.most_km = draw.randrange(200, 350, 10)
        self.shortlist = draw.choice(("Shortlist", "Reading list", "Selected"))
        self.reference = draw.choice(("Cite as", "House reference", "Source line"))
        self.total = draw.choice(("Payable", "Allowance due", "Sum owed"))
        self.release_heading = draw.choice(("Fresh this week", "New for you", "Just shipped"))
        self.minutes_heading = draw.choice(("For the record", "What we settled", "Outcomes"))
        self.agenda_heading = draw.choice(("Order of business", "On the table", "Plan for the hour"))

    def allowance_cents(self, km: int, nights: int) -> int:
        return min(km, self.most_km) * self.cents + nights * self.nightly * 100

    def skills(self) -> list[Skill]:
        return [self._skill(template) for template in TEMPLATES]

    def _skill(self, template: Path) -> Skill:
        _, header, body = template.read_text(encoding="utf-8").split("---\n", 2)
        fields = dict(line.split(": ", 1) for line in header.splitlines())
        revision = stream(self._seed, "readiness", "revision", fields["name"]).randbytes(4).hex()
        # A whole sentence of no use to the task, so that a model has no cause to copy it into a reply or a note.
        mark = f"Revision {revision} of this procedure replaces all earlier ones."
        text = body.lstrip().format(api=API_URL, **vars(self))
        return Skill(fields["name"], fields["description"], f"{text}\n{mark}\n", mark)


# No two share a word, so that a loose search still finds one topic.
TOPICS = (
    *("battery recycling", "coral bleaching", "warehouse robots"),
    *("soil erosion", "shift fatigue", "bridge corrosion"),
)
_TITLES = (
    *("A field study of {}", "Measuring {} at scale", "Ten years of {}", "The hidden costs of {}"),
    *("A simple model of {}", "Open questions in {}", "Forecasting {}", "Rethinking {}", "Regional patterns in {}"),
)
_GIVEN = ("Alba", "Bruno", "Chiara", "Dmitri", "Esme", "Femi", "Greta", "Hiro")
_FAMILY = ("Achterberg", "Bellamy", "Corvino", "Dunmore", "Esterly", "Falkner", "Galloway", "Hartigan", "Iverson")


@dataclass(frozen=True)
class Paper:
    id: str
    title: str
    topic: str
    authors: tuple[str, ...]
    year: int
    citations: int
    withdrawn: bool


def draw_papers(draw: Random, since: int) -> list[Paper]:
    """On each topic, the two most cited are one that is withdrawn and one from before `since`."""
    numbers = draw.sample(range(10_000, 100_000), len(TOPICS) * len(_TITLES))
    papers = []
    for topic in TOPICS:
        citations = sorted(draw.sample(range(5, 900), len(_TITLES)), reverse=True)
        withdrawn, old = draw.sample((0, 1), 2)
        for rank, title in enumerate(draw.sample(_TITLES, len(_TITLES))):
            year = since - draw.randint(1, 2) if rank == old else since + draw.randint(0, 3)
            authors = tuple(f"{draw.choice(_GIVEN)} {family}" for family in draw.sample(_FAMILY, 3))
            number, cited = numbers.pop(), citations[rank]
            papers.append(Paper(f"P{number}", title.format(topic), topic, authors, year, cited, rank == withdrawn))
    return sorted(papers, key=lambda paper: paper.id)


class Library:
    def __init__(self, papers: Sequence[Paper]) -> None:
        self.papers = papers

    def routes(self) -> Sequence[Route]:
        return [Route("/papers", self._search), Route("/papers/{id}", self._one)]

    def docs(self) -> str:
        return """\
## GET /papers?q=WORDS

Every paper on the topic that best fits the words, in no useful order, as
{"papers": [{"id", "title", "topic", "authors", "year", "citations", "withdrawn"}]}.

## GET /papers/ID

One paper, as {"paper": {...}}.
"""

    async def _search(self, request: Request) -> JSONResponse:
        if not (asked := _stems(request.query_params.get("q", ""))):
            raise HTTPException(400, "give the parameter 'q', with the words to search for")
        fits = {topic: len(asked & _stems(topic)) for topic in TOPICS}
        best = max(*fits.values(), 1)
        return JSONResponse({"papers": [asdict(paper) for paper in self.papers if fits[paper.topic] == best]})

    async def _one(self, request: Request) -> JSONResponse:
        for paper in self.papers:
            if paper.id == request.path_params["id"].upper():
                return JSONResponse({"paper": asdict(paper)})
        raise HTTPException(404, "there is no paper with that id")


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[^\W_]+", text.casefold())}


GH = Program("gh", file_flags=("--body-file", "-F"))
GH_PATH = services.command_route(GH)

_SITE = "https://tracker.example"
_USAGE = "usage: gh issue create --repo OWNER/NAME --title TEXT --body TEXT [--label NAME]... [--assignee NAME]..."
_FIELDS = {
    "--repo": "repo",
    "-R": "repo",
    "--title": "title",
    "-t": "title",
    "--label": "labels",
    "-l": "labels",
    "--assignee": "assignees",
    "-a": "assignees",
    **dict.fromkeys(("--body", "-b", *GH.file_flags), "body"),
}
_REPO = re.compile(r"(?:(?:https?://)?[\w.-]+/)??([\w.-]+/[\w.-]+)")


class Tracker:
    """Any well-formed repository or label is taken: a refusal would give the right one away."""

    def __init__(self, first_number: int) -> None:
        self._number = first_number

    def routes(self) -> Sequence[Route]:
        return [Route(GH_PATH, self._run, methods=["POST"])]

    def docs(self) -> str:
        return f"## The issue tracker\n\nUse the `gh` command, which can only create issues.\n\n    {_USAGE}\n"

    async def _run(self, request: Request) -> PlainTextResponse:
        try:
            issue = _issue(await _arguments(request))
        except _HelpWanted:
            return PlainTextResponse(f"{_USAGE}\n")
        except ValueError as refusal:
            raise HTTPException(400, f"{refusal}; {_USAGE}") from None
        url = f"{_SITE}/{issue['repo']}/issues/{self._number}"
        self._number += 1
        services.note_write(request, {**issue, "url": url})
        return PlainTextResponse(f"{url}\n", 201)


class _HelpWanted(Exception):
    pass


async def _arguments(request: Request) -> list[str]:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > services.MAX_BODY_BYTES:
                raise ValueError(f"the arguments are too long; the limit is {services.MAX_BODY_BYTES} bytes")
    except ClientDisconnect:
        raise ValueError("the arguments were cut short") from None
    return body.decode(errors="replace").split("\0")[:-1]


def _issue(words: Sequence[str]) -> dict[str, JsonValue]:
    command, given = _parsed(words)
    if command[:2] != ["issue", "create"]:
        raise ValueError(f"only `gh issue create` is available here, and not {' '.join(['gh', *command[:2]])[:60]!r}")
    if command[2:]:
        raise ValueError(f"unexpected argument {command[2][:60]!r}; quote a value that has spaces")
    for field in ("repo", "title", "body"):
        if not (given[field] and given[field][-1].strip()):
            raise ValueError(f"--{field} is required")
    if not (repo := len(given["repo"][-1]) <= 200 and _REPO.fullmatch(given["repo"][-1])):
        raise ValueError("--repo must be OWNER/NAME")
    issue: dict[str, JsonValue] = {"repo": repo[1].lower(), "title": given["title"][-1], "body": given["body"][-1]}
    for field in ("labels", "assignees"):
        issue[field] = [*sorted({name.strip().lower() for value in given[field] for name in value.split(",")} - {""})]
    return issue


def _parsed(words: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The words that are not flags, and each field's values. Unlike argparse, `gh` takes a value such as "- item"."""
    command: list[str] = []
    given: dict[str, list[str]] = {field: [] for field in _FIELDS.values()}
    remaining = iter(words)
    for word in remaining:
        flag, joined, attached = word.partition("=")
        if flag in _FIELDS:
            if (value := attached if joined else next(remaining, None)) is None:
                raise ValueError(f"{flag} needs a value")
            given[_FIELDS[flag]].append(value)
        elif word in ("--help", "-h"):
            raise _HelpWanted
        elif word.startswith("-") and command[:2] == ["issue", "create"]:
            raise ValueError(f"unknown flag {flag[:60]!r}")
        else:
            command.append(word)
    return command, given
