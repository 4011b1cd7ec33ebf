"""Plays a stored run again: to its end, or to a moment from which it goes another way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from arms.arm import Arm
from arms.harness import merged
from arms.host import user_path
from arms.recorded.likeness import SLACK
from clock.errors import RunError, UsageError, unknown
from clock.events import Cast, Event, ModelCall, RunEnded
from clock.timeline import of_type
from simengine.api import AnyPath, Target, paths, run_jobs
from simengine.job import make_job
from simengine.models import looks_scripted
from simengine.progress import Progress
from simengine.replaying.diff import Change, changes
from simengine.replaying.differences import Difference, describe, first_difference
from simengine.results import Results
from simengine.settings import Fork, Said, Settings, nested, validated
from simengine.store.reader import recorded_calls
from simengine.store.stored import StoredRun, open_run
from simengine.voicing import RULES
from worlds.chat.chat import MAX_MESSAGE_CHARACTERS
from worlds.faults.reading import begins, listed, moment_in
from worlds.scenario import Scenario


class Replay(Results):
    parent: Path
    matched: bool
    until: datetime | None  # where the comparison stops: at a fork, or where the parent was cut short
    difference: Difference | None  # `a` is the parent's event
    changes: tuple[Change, ...]

    @property
    def exit_status(self) -> int:
        return super().exit_status or (0 if self.matched else 3)


def replay(
    run: str | PathLike[str],
    *,
    arm: str | type[Arm] | None = None,
    scenario: Target | None = None,
    set: Mapping[str, Any] | None = None,
    mount: AnyPath | Sequence[AnyPath] = (),
    out: AnyPath = "runs",
    progress: Progress | None = None,
) -> Replay:
    """Runs it again with its recorded replies, with no key and no network. `arm` and `scenario` say where those are."""
    parent = _open(run)
    settings = _settings(parent, arm, set, mount, out)
    job = make_job(parent.scenario(scenario), settings, parent.manifest.cells, recorded=parent.events)
    runs = run_jobs([job], progress).runs
    last = parent.events[-1]
    until = None if isinstance(last, RunEnded) and not last.error else last.at
    child = open_run(runs[0].path)
    difference = first_difference(parent.events, child.events, not parent.external, until)
    changed = changes(parent.results, runs)
    if until:
        reached = _reached(child.events, until - SLACK if parent.external else until)
        matched = difference is None and reached and not any(each.reason.startswith("diverged") for each in runs)
    elif parent.external:
        matched = [each.digest for each in runs] == [each.digest for each in parent.results]
        matched = matched if parent.results else difference is None
    else:
        matched = difference is None and not changed
    difference = None if matched else difference
    return Replay(runs=runs, parent=parent.path, matched=matched, until=until, difference=difference, changes=changed)


def fork(
    run: str | PathLike[str],
    at: str | datetime,
    *,
    model: str | None = None,
    base_url: str | None = None,
    persona_model: str | None = None,
    say: str | Sequence[str] = (),
    set: Mapping[str, Any] | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    arm: str | type[Arm] | None = None,
    scenario: Target | None = None,
    mount: AnyPath | Sequence[AnyPath] = (),
    out: AnyPath = "runs",
    progress: Progress | None = None,
) -> Replay:
    """Replays up to `at`, and goes on with another model or plan, more faults, or what people `say` then."""
    parent = _open(run)
    played = parent.instance(scenario)
    moment = _fork_time(at, parent, played)
    settings = _settings(parent, arm, set, mount, out)
    earlier = tuple(each for each in settings.forks if each.at < moment)
    last = earlier[-1] if earlier else settings
    if model is None and last.model and not looks_scripted(last.model):
        raise UsageError(f"the recording ends at the fork; give a --model to go on with, such as {last.model}")
    if persona_model is None and (last.persona_model or "").lower() == RULES:
        persona_model = RULES  # left unsaid, a live --model would be paid to speak for the people too
    if persona_model is None and model is None and last.persona_model:
        raise UsageError(f"the recording ends at the fork; give --persona-model rules, or {last.persona_model}")
    said = tuple(_said(text, played.cast) for text in ([say] if isinstance(say, str) else say))
    turn = Fork(at=moment, model=model or last.model, persona_model=persona_model, said=said)
    caps = {"base_url": base_url, "max_tokens": max_tokens, "max_cost": max_cost}
    settings = validated(Settings, {**dict(settings), **caps, "forks": (*earlier, turn), "recorded_until": moment})
    job = make_job(type(played), settings, parent.manifest.cells, recorded=parent.events)
    for fault in job.faults[len(listed(parent.manifest.settings.set.get("faults", ()))) :]:
        if begins(fault, job.scenario) < moment:
            raise UsageError(f"the {fault.kind} fault at {fault.at} comes before the fork, and would change the past")

    def difference_in(events: Sequence[Event]) -> Difference | None:
        return first_difference(parent.events, events, not parent.external, moment)

    def check_the_past(events: Sequence[Event]) -> None:
        if found := difference_in(events):
            raise RunError(f"diverged before the fork: {describe(found, ('the parent', 'the fork'))}")

    runs = run_jobs([replace(job, at_last_fork=check_the_past)], progress).runs
    events = open_run(runs[0].path).events
    difference, changed = difference_in(events), changes(parent.results, runs)
    matched = difference is None and _reached(events, moment)
    return Replay(runs=runs, parent=parent.path, matched=matched, until=moment, difference=difference, changes=changed)


def _reached(events: Sequence[Event], moment: datetime) -> bool:
    """A run that broke off in a quiet stretch has left out no effect, and yet has not matched."""
    return bool(events) and events[-1].at >= moment


def _open(run: str | PathLike[str]) -> StoredRun:
    parent = open_run(run)
    if not parent.metered:
        raise UsageError(f"the arm of {parent.path} calls a model of its own, so the run has no recording")
    if not parent.events:
        raise UsageError(f"the run {parent.path} never began, so there is nothing to play again")
    calls = {call.seq for call in of_type(parent.events, ModelCall) if not call.injected}
    if missing := calls - recorded_calls(parent.path):
        raise UsageError(f"the run {parent.path} is damaged: the model call of event {min(missing)} is missing")
    return parent


def _settings(
    parent: StoredRun,
    arm: str | type[Arm] | None,
    given: Mapping[str, Any] | None,
    mount: AnyPath | Sequence[AnyPath],
    out: AnyPath,
) -> Settings:
    """No address or budget is inherited: a folder from elsewhere must not say where a key is sent."""
    stored, values = parent.settings(), nested(given or {})
    if "faults" in values:  # added to the parent's
        both = (*listed(stored.set.get("faults", ())), *listed(values["faults"]))
        values["faults"] = [validated(sort, fields, f"faults.{label}.").model_dump() for label, sort, fields in both]
    if (folder := user_path(out)).resolve().is_relative_to(parent.path.resolve()):
        raise UsageError(f"--out is inside the run {parent.path}, which is never written to")
    changed = {
        "arm": arm or stored.arm,
        "set": merged(stored.set, values),
        "mounts": paths(mount) or stored.mounts,
        "out": folder,
        "recording": parent.path,
        **dict.fromkeys(("recorded_until", "base_url", "max_tokens", "max_cost")),
    }
    return validated(Settings, {**dict(stored), **changed})


def _fork_time(at: str | datetime, parent: StoredRun, scenario: Scenario) -> datetime:
    moment = moment_in(scenario, at if isinstance(at, str) else at.isoformat(), "the fork")
    first, last = scenario.start, parent.events[-1].at
    if not first <= moment <= last:
        span = " to ".join(f"{end.astimezone(scenario.terms.zone):%Y-%m-%d %H:%M:%S}" for end in (first, last))
        raise UsageError(f"the fork at {at} is outside the run, which lasts from {span}")
    return moment


def _said(text: str, cast: Cast) -> Said:
    head, colon, words = (part.strip() for part in text.partition(":"))
    if not colon or not 0 < len(words) <= MAX_MESSAGE_CHARACTERS:
        raise UsageError(f"--say takes 'PERSON: TEXT' or 'PERSON in CHANNEL: TEXT', not {text[:100]!r}")
    name, _, channel = (part.strip().lstrip("#@") for part in head.casefold().partition(" in "))
    people = {key: person.id for person in cast.people for key in (person.id, person.name.casefold())}
    if name not in people:
        raise unknown("person", name, [person.id for person in cast.people])
    person = people[name]
    channels = [each.id for each in cast.channels if person in each.members]
    if (channel := channel or f"dm:{person}") not in channels:
        raise unknown(f"channel of {person}", channel, channels)
    return Said(person=person, channel=channel, text=words)
