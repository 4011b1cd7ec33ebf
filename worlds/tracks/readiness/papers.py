"""The library's index of papers, all of them invented."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from random import Random

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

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
