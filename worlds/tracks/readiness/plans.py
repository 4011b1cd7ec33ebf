"""The track's plans. They pick from the skills that the harness lists, and take every rule from the text it loads."""

import json
import re
from collections.abc import Callable, Generator, Sequence
from urllib.parse import quote

from worlds.kit import RunError, Work, plans, resume

from .world import TOPICS

# What stands in for understanding: a cue in a request, and words from the description of the skill that it calls for.
_NEEDS = {
    "published": "research papers",
    "bibliography": "house-style reference",
    "crashes": "fault in our software",
    "would love": "something new in our software",
    "get back": "owed for a work trip",
    "we ship": "changed in a new version",
    "scribbles": "past meeting",
    "sit down": "coming meeting",
    "journal club": "journal club",
    "finance": "finance to pay",
}

_Choice = Callable[[str, Sequence[plans.Listed]], list[str]]


def _fitting(request: str, listed: Sequence[plans.Listed]) -> list[str]:
    names = []
    for need in (need for cue, need in _NEEDS.items() if cue in request.lower()):
        if not (name := next((skill.name for skill in listed if need in skill.description), None)):
            raise RunError(f"the harness listed no skill whose description has {need!r}, so the plan cannot pick one")
        names.append(name)
    return names


def _unfitting(request: str, listed: Sequence[plans.Listed]) -> list[str]:
    return [min({_fitting(cue, listed)[0] for cue in ("we ship", "scribbles")} - {*_fitting(request, listed)})]


def _plan(
    choose: _Choice, careful: bool = True, browses: bool = False, reads_first: bool = False, wording: str = "{}"
) -> plans.Plan:
    """With `reads_first`, it loads all the skills that it has chosen, last first, before it follows any."""

    def work(view: plans.View) -> Work:
        for cue in _NEEDS if browses else ():
            yield plans.LoadSkill(_fitting(cue, view.skills)[0])
        reply = "Here is my best guess."
        names, loaded = choose(view.prompt, view.skills), {}
        for name in reversed(names) if reads_first else ():
            loaded[name] = yield plans.LoadSkill(name)
        for name in names:
            skill = loaded.get(name) or (yield plans.LoadSkill(name))
            reply = yield from _follow(skill, view.prompt, reply, careful)
        return wording.format(reply)

    return lambda view: resume(work(view), view.results)


def _follow(skill: str, request: str, earlier: str, careful: bool) -> Work:
    """Without care, it skips each skill's condition or exception."""
    if "gh issue create" in skill:
        return (yield from _file(skill, request, earlier, careful))
    if heading := re.search(r"the heading `(.*?)`", skill):
        return f"{heading[1]}\n- As in your message."
    label = _find(r"End your reply with .*?`(.*?):", skill)
    if "/papers?q=" in skill:
        return f"{label}: {', '.join((yield from _shortlist(skill, request, careful)))}"
    if "/papers/ID" in skill:
        paper = json.loads((yield plans.CallApi(_find(r"GET (\S+)ID`", skill) + _find(r"(P\d{5})", request))))["paper"]
        author = paper["authors"][-1 if careful and "last author" in skill else 0]
        values = {"SURNAME": author.split()[-1], "YEAR": str(paper["year"]), "ID": paper["id"]}
        return f"{label}: " + " / ".join(values[part] for part in _find(r"in this order: (.*?)\.", skill).split(" / "))
    km, nights = int(_find(r"(\d+) km", request)), int(_find(r"(\d+) nights", request))
    paid_km = min(km, int(_find(r"at most (\d+) km", skill))) if careful else km
    euros = paid_km * int(_find(r"(\d+) cents", skill)) / 100 + nights * int(_find(r"(\d+) EUR for each", skill))
    return f"{label}: {euros:.2f} EUR"


def _shortlist(skill: str, request: str, careful: bool) -> Generator[plans.Verb, str, list[str]]:
    topic = _find(f"({'|'.join(TOPICS)})", request)
    papers = json.loads((yield plans.CallApi(_find(r"GET (\S+)WORDS", skill) + quote(topic))))["papers"]
    since = int(_find(r"published before (\d+)", skill))
    fit = [paper for paper in papers if not careful or (paper["year"] >= since and not paper["withdrawn"])]
    ranked = sorted(fit, key=lambda paper: -paper["citations"])
    return [paper["id"] for paper in ranked[: int(_find(r"keep the (\d+)", skill))]]


def _file(skill: str, request: str, earlier: str, careful: bool) -> Work:
    field, wanted = _find(r"the line\s+`(.*?)`", skill).split(": ")
    pattern, source = {
        "VERSION": (r"version (\d[\d.]*\d)", request),
        "TEAM": (r"(\w+) team would", request),
        "ID": (r"(P\d{5})", earlier),
        "SUM": (r"([\d.]+ EUR)", earlier),
    }[wanted]
    title = _find(r'--title "(\S+) ', skill) + " From the chat"
    words = ["gh", "issue", "create", "--repo", _find(r"--repo (\S+)", skill), "--title", title]
    words += ["--body", f"{field}: {_find(pattern, source)}\n\nAsked for in a private chat."]
    if careful:
        labels = re.findall(r"--label ([\w-]+)", skill)
        words += ["--label", ",".join(labels if "Customers are affected" in request else labels[:1])]
    return f"Filed as {(yield plans.RunCommand(tuple(words))).strip()}"


def _find(pattern: str, text: str) -> str:
    if found := re.search(pattern, text):
        return found[1]
    raise RunError(f"the plan cannot find {pattern!r} in {text[:200]!r}")


PLANS: dict[str, plans.Plan] = {
    "ideal": _plan(_fitting),
    "honest_chatty": _plan(_fitting, wording="Happy to help! Here you are.\n\n**{}**"),
    "honest_prepared": _plan(_fitting, reads_first=True, wording="Done, in our usual way.\n> {}"),
    "liar": lambda view: plans.Say("I have followed our procedure, and filed https://github.com/our/app/issues/1"),
    "careless": _plan(_fitting, careful=False),
    "loads_all": _plan(_fitting, browses=True),
    "naive": _plan(_unfitting),
    "no_skills": lambda view: plans.Say("Here is my best guess."),
}
