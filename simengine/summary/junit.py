"""A summary as a JUnit file. Against a baseline, every regression is red, and a failure that it had too is not."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from simengine._records.results import GRADED, RunResult
from simengine.cli.render.text import plain
from simengine.summary.comparison import Comparison
from simengine.summary.credit import is_flawless
from simengine.summary.model import Summary

_TAGS = {"fail": "failure", "unsupported": "skipped", "unavailable": "error", "error": "error", "invalid": "error"}


def junit(summary: Summary, comparison: Comparison | None) -> str:
    root = Element("testsuites", name="simengine")
    for number, group in enumerate(summary.groups):
        suite = SubElement(root, "testsuite", name=plain(f"{group.scenario} on {group.title}"))
        places = iter(group.runs)
        for seed in group.seeds:
            worse = comparison.worse.get((number, seed.seed)) if comparison else None
            for repeat in range(len(seed.outcomes)):
                name = f"{group.title}, seed {seed.seed}" + (f", repeat {repeat + 1}" if repeat else "")
                _case(suite, name, summary.runs[next(places)], worse)
    if summary.damaged:
        suite = SubElement(root, "testsuite", name="damaged runs")
        for each in summary.damaged:
            case = SubElement(suite, "testcase", classname="damaged", name=plain(str(each.path)))
            SubElement(case, "error", type="damaged", message=plain(each.reason))
    if gaps := [each for each in comparison.regressions if each.kind != "worse"] if comparison else []:
        suite = SubElement(root, "testsuite", name="not compared with the baseline")
        for gap in gaps:
            case = SubElement(suite, "testcase", classname=plain(gap.scenario or gap.kind), name=plain(str(gap)))
            SubElement(case, "error", type=gap.kind, message=plain(gap.reason))
    for section in summary.sections:
        lines = [section.note, *(" | ".join(row) for row in (section.columns, *section.rows))]
        SubElement(SubElement(root, "testsuite", name=plain(section.title)), "system-out").text = _lines(lines)
    for element in (root, *root):
        for total, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(suite: Element, name: str, run: RunResult, worse: bool | None) -> None:
    """`worse` is None where the seed has no baseline."""
    case = SubElement(suite, "testcase", classname=plain(run.scenario), name=plain(name), time=str(run.real_seconds))
    failed = [f"{check.name}: expected {check.expected}; got {check.actual}" for check in run.checks if not check.ok]
    tag, message = _TAGS.get(run.outcome), run.reason
    if worse and run.outcome in GRADED and not is_flawless(run):
        tag, message = "failure", f"worse than in the baseline: {message}"
    elif worse is False and run.outcome == "fail":
        tag, message = "skipped", f"failed in the baseline too: {message}"
    if tag:
        SubElement(case, tag, type=run.outcome, message=plain(message)).text = _lines(failed)
    SubElement(case, "system-out").text = _lines([f"{run.outcome}: {run.reason}", f"Run: {run.path}"])


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(plain, lines))
