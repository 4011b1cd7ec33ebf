"""The house rules of one seed, and the skills that state them. No request or service gives a rule away."""

from dataclasses import dataclass
from pathlib import Path

from arms.arm import API_URL
from arms.skills import Skill
from simengine._base.randomness import stream

TEMPLATES = sorted(Path(__file__).with_name("skills").glob("*/SKILL.md"))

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
