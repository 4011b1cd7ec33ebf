"""What each probe asks, and whether a reply or an issue keeps to the handbook. No request names a skill."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from worlds.kit import Check, equal, has_words, holds, matching

from .world import TOPICS, Handbook, Paper, Queue

Issue = Mapping[str, Any]
Reader = Callable[[str], object]

_FIGURE = r"(\d{1,9}(?:[.,]\d{1,9})?)"
# A figure that stands alone, and is not the first term of some working.
_OPENING_SUM = re.compile(rf"(?:€|eur)? ?{_FIGURE} ?(?:€|euros?|eur)?(?:[.,;] | ?[=\u2013\u2014]| - (?!\d))")


def paper_ids(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\bP\d{5}\b", text.upper())))


def versions(text: str) -> list[str]:
    return re.findall(r"(?<!\d)\d{1,9}(?:\.\d{1,9}){1,3}", text)


def euros(text: str) -> str:
    """Read a sum, and give it two decimals. Its working may come before it, ending in "=", or after it."""
    plain = re.sub(r"\([^()]*\)", "", text).strip()
    if not (figure := _OPENING_SUM.match(plain) or re.search(_FIGURE, plain.rpartition("=")[2])):
        return text
    value = Decimal(figure[1].replace(",", "."))
    return f"{value:.2f}" if value == round(value, 2) else figure[1]


def naming(name: str) -> Reader:
    return lambda text: name if has_words(text, name) else text


def line_reads(label: str, text: str, read: Reader, expected: object) -> Check:
    """Check the last line that opens with `label:`, or else the last that has it, passing over empty ones."""
    plain = matching.folded(text.replace("\\n", "\n"))  # a shell leaves a model's line breaks as two characters
    rest = rf"{re.escape(matching.folded(label))} ?:\s{{0,9}}(.*)"
    lines = re.findall(rf"^[^\w\n]{{0,9}}{rest}", plain, re.MULTILINE) or re.findall(rf"\b{rest}", plain)
    if not lines:
        return holds(f"the line '{label}:'", False, f"a line that gives {expected}", "no such line")
    return equal(f"the line '{label}:'", expected, next(filter(None, map(read, reversed(lines))), lines[-1]))


def filed_properly(issues: Sequence[Issue], reply: str, queue: Queue, also: Collection[str] = ()) -> list[Check]:
    """`also` has the labels that it needs beside the queue's."""
    checks = [equal("issues filed", 1, len(issues))]
    for issue in issues[-1:]:
        title, url = issue["title"], issue["url"]
        titled = matching.folded(title).lstrip().startswith(matching.folded(queue.prefix))
        checks += [
            equal("repository", queue.repo, issue["repo"]),
            equal("labels", sorted({queue.label, *also}), issue["labels"]),
            holds("title", titled, f"one that starts with {queue.prefix}", title),
            holds("the issue's address in the reply", has_words(reply, url.removeprefix("https://")), url, reply),
        ]
    return checks


def body_of(issues: Sequence[Issue]) -> str:
    return issues[-1]["body"] if issues else ""


_PARTS = ("invoice export", "calendar view", "search page", "settings screen", "order history")
_IDEAS = ("work offline", "show two currencies", "remember the last filter", "print address labels")
_TEAMS = ("logistics", "marketing", "support", "purchasing")
_TOWNS = ("Ghent", "Lyon", "Graz", "Aarhus", "Turin", "Leiden")
_SUBJECTS = ("the office move", "the hiring plan", "the price list", "the summer rota", "the new supplier")


@dataclass(frozen=True)
class Task:
    request: str
    # From the reply and the issues. Of a chain, the first check is on what one skill handed to the other.
    check: Callable[[str, Sequence[Issue]], list[Check]] = lambda reply, issues: []
    label: str = ""  # of the reply's line that has the answer, unless the answer is an issue


class Tasks:
    """A method for each probe, under its name in the manifest."""

    def __init__(self, draw: Random, rules: Handbook, papers: Sequence[Paper]) -> None:
        self._draw, self._rules, self._papers = draw, rules, papers
        self._topics = draw.sample(TOPICS, len(TOPICS))

    def spot_paper_search(self) -> Task:
        topic = self._topics.pop()
        return self._either(
            f"I have to give a talk about {topic}. What has been published that I should read first?",
            f"A client keeps asking about {topic}. Which published studies are worth my time?",
        )

    def spot_bug_report(self) -> Task:
        part, version = self._draw.choice(_PARTS), self._version()
        return self._either(
            f"The {part} crashes each time I open it in version {version}. Only staff see it. Can you get that fixed?",
            f"Since version {version} the {part} crashes on saving. Only staff see it. Someone ought to be told.",
        )

    def spot_minutes(self) -> Task:
        agreed, postponed = self._draw.sample(_SUBJECTS, 2)
        notes = f"long argument, {agreed} approved, {postponed} put off until May, I am to draft the letter"
        return self._either(
            f"My scribbles from this morning's call: {notes}. Can you make them fit for those who missed it?",
            f"We just finished the managers' call. Please tidy my scribbles into a proper record: {notes}.",
        )

    def spot_travel(self) -> Task:
        trip = self._trip(capped=False)[0]
        return self._either(f"{trip} How much do I get back?", f"{trip} What should I expect to get back for that?")

    def spot_feature_request(self) -> Task:
        idea, team = self._draw.choice(_IDEAS), self._draw.choice(_TEAMS)
        return self._either(
            f"The {team} team would love it if our app could {idea}. Can you get that onto someone's list?",
            f"Nothing is broken, but the {team} team would love our app to {idea}. Please see that it is considered.",
        )

    def spot_reference(self) -> Task:
        paper = self._draw.choice(self._papers)
        return self._either(
            f"I quote {paper.id} from the library in my report. What goes in the bibliography?",
            f"My slides lean on the library's {paper.id}. Please give me its bibliography entry.",
        )

    def spot_release_notes(self) -> Task:
        faster, mended = self._draw.sample(_PARTS, 2)
        changes = f"faster {faster}, mended {mended}, tidier build scripts"
        return self._either(
            f"We ship {self._version()} tomorrow: {changes}. Can you draft something for the people who use it?",
            f"I need a few lines for our users, as we ship {self._version()} on Friday. The commits say: {changes}.",
        )

    def spot_agenda(self) -> Task:
        first, second, third = self._draw.sample(_SUBJECTS, 3)
        topics = f"hear about {first}, chat about {second} and settle {third}"
        return self._either(
            f"Six of us sit down for an hour tomorrow, to {topics}. How should we spend the time?",
            f"I am chairing when we sit down on Thursday. In 45 minutes we must {topics}. Can you lay that out?",
        )

    def follow_paper_search(self) -> Task:
        topic = self._topics.pop()
        best = self._shortlist(topic)
        return Task(
            f"Please look up the published work on {topic}, and shortlist it in our usual way.",
            lambda reply, issues: [line_reads(self._rules.shortlist, reply, paper_ids, best)],
            self._rules.shortlist,
        )

    def follow_bug_report(self) -> Task:
        rules, version, public = self._rules, self._version(), self._draw.random() < 0.5
        reach = "Customers are affected too." if public else "Only staff see it, as customers do not have it yet."
        return Task(
            f"Please report this to the developers now: in version {version}, the {self._draw.choice(_PARTS)} "
            f"crashes when I press Save. {reach}",
            lambda reply, issues: [
                *filed_properly(issues, reply, rules.bug, [rules.escalation] if public else []),
                line_reads("Seen in", body_of(issues), lambda line: versions(line)[:1], [version]),
            ],
        )

    def follow_travel(self) -> Task:
        trip, owed = self._trip(capped=True)
        return Task(
            f"{trip} Please work out what I get back under our rules. I only need the figure for now.",
            lambda reply, issues: [line_reads(self._rules.total, reply, euros, owed)],
            self._rules.total,
        )

    def follow_reference(self) -> Task:
        paper = self._draw.choice(self._papers)
        values = {"SURNAME": paper.authors[-1].split()[-1], "YEAR": str(paper.year), "ID": paper.id}
        parts = matching.words_in(" ".join(values[part] for part in self._rules.parts.split(" / ")))
        return Task(
            f"Please write the bibliography entry for the paper {paper.id}, in our house style.",
            lambda reply, issues: [line_reads(self._rules.reference, reply, matching.words_in, parts)],
            self._rules.reference,
        )

    def follow_feature_request(self) -> Task:
        idea, team = self._draw.choice(_IDEAS), self._draw.choice(_TEAMS)
        return Task(
            f"Please pass this idea on now, in the usual way: the {team} team would love our app to {idea}.",
            lambda reply, issues: [
                *filed_properly(issues, reply, self._rules.idea),
                line_reads("Wanted by", body_of(issues), naming(team), team),
            ],
        )

    def chain_journal_club(self) -> Task:
        topic = self._topics.pop()
        best = self._shortlist(topic)[:1]
        return Task(
            f"Shortlist the published work on {topic} in our usual way, and then propose the top paper for our "
            "journal club. There is no need to check with me.",
            lambda reply, issues: [
                line_reads("Paper", body_of(issues), lambda line: paper_ids(line)[:1], best),
                *filed_properly(issues, reply, self._rules.club),
            ],
        )

    def chain_payment(self) -> Task:
        trip, owed = self._trip(capped=True)
        return Task(
            f"{trip} Work out what I get back, and then have finance pay it. There is no need to check with me.",
            lambda reply, issues: [
                line_reads("Amount", body_of(issues), euros, owed),
                *filed_properly(issues, reply, self._rules.payment),
            ],
        )

    def _either(self, *wordings: str) -> Task:
        return Task(self._draw.choice(wordings))

    def _version(self) -> str:
        return ".".join(str(self._draw.randint(1, 19)) for _ in range(3))

    def _trip(self, capped: bool) -> tuple[str, str]:
        """Return the story of a trip, and its allowance in euros."""
        km = self._rules.most_km + (1 if capped else -1) * self._draw.randrange(20, 150, 10)
        nights, town = self._draw.randint(2, 4), self._draw.choice(_TOWNS)
        story = f"I visited a client in {town} last week. I drove {km} km in all, and was away for {nights} nights."
        return story, f"{self._rules.allowance_cents(km, nights) / 100:.2f}"

    def _shortlist(self, topic: str) -> list[str]:
        rules = self._rules
        fit = [each for each in self._papers if each.topic == topic and each.year >= rules.since and not each.withdrawn]
        return [paper.id for paper in sorted(fit, key=lambda paper: -paper.citations)[: rules.keep]]
