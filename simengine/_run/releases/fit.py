"""Tries each release that an adapter was not made for, so that a misfit between the two is never graded."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from arms.models.scripted.dialect import verb_of
from arms.models.wire import Json, choices_of, table_in, tool_calls_of
from clock.loop import virtual_run
from clock.pace import Pace
from personas.cast import private_channel
from scorers.verdict import Verdict
from simengine._base.cache import cache_folder
from simengine._base.errors import DialectError, SetupError, UnsupportedError
from simengine._base.events import ASSISTANT, Event, Message
from simengine._base.progress import Progress
from simengine._base.timeline import of_type
from simengine._records.results import MISSES
from simengine._records.settings import Settings
from simengine._run.job import Job, make_job
from simengine._run.play import Play
from simengine._run.releases.trial import Findings, FirstTrial, Probe, Trial
from simengine._run.releases.verbs import VERB_TRIALS
from simengine._run.revisions.revision import engine_hash
from simengine._store import DATABASE
from simengine._store.reader import read_exchanges
from simengine._store.writer import create_database
from worlds.scenario.spec import ScenarioSpec

if TYPE_CHECKING:
    from arms.external import ExternalArm

# The others are about the dialect.
_FOR_ANY_MODEL: tuple[Probe, ...] = ("lasts", "hears", "posts", "hears_channel", "offers_skills")
_FOR_ANY_RUN: tuple[Probe, ...] = ("lasts", "hears", "reads", "posts")
_OF_A_VERB: tuple[Probe, ...] = ("offers_skills", "verb")
_LIMITS = ("boot_seconds", "stall_seconds")  # the others are set for the size of the user's own run


class Fit:
    """What the trials of a job's releases showed. `folder` is the run's, and gets the logs of a trial that failed."""

    def __init__(self, job: Job, folder: Path, progress: Progress) -> None:
        assert job.host.releases
        self._job, self._folder, self._progress, self._releases = job, folder, progress, job.host.releases
        self._found: dict[tuple[str, type[Trial]], Findings] = {}

    def prepare(self) -> None:
        """Slows the clock as far as the releases need. Raises SetupError if one cannot be driven at all."""
        for release in self._releases.others:
            found = self._findings(release)
            stall = found.cut_short if found.stalled and self._job.settings.pace != Pace.REAL else None
            if cause := found.not_started or stall or self._misfit(release, _FOR_ANY_RUN):
                raise SetupError(self._releases.cannot_drive(release, cause))
            _slow_clock(self._job, release, found, self._progress)

    def withhold_misses(self, verdicts: Mapping[str, Verdict], events: Sequence[Event]) -> dict[str, Verdict]:
        """A misfit cannot earn a credit, so only a miss is in doubt."""
        is_missed = any(verdict.outcome in MISSES for verdict in verdicts.values())
        if not (is_missed and (doubt := next(self._doubts(events), None))):
            return dict(verdicts)
        return {
            cell: Verdict(outcome="unavailable", reason=f"{doubt}; so this is not graded: {verdict.reason}")
            if verdict.outcome in MISSES
            else verdict
            for cell, verdict in verdicts.items()
        }

    def _doubts(self, events: Sequence[Event]) -> Iterator[str]:
        messages, people = of_type(events, Message), self._job.scenario.cast.people
        private = {private_channel(person) for person in people}
        in_channels = any(each.actor != ASSISTANT and each.channel not in private for each in messages)
        speakers = {each.actor for each in messages} - {ASSISTANT}
        for release in self._releases.others:
            probes: list[Probe] = ["mid_turn", "address"]
            if in_channels:
                probes += ["hears_channel", "sender"]
            if len(speakers) > 1:
                probes.append("private_sender")
            if any(each.text in self._findings(release).in_place_of_silence for each in messages):
                probes.append("silence")
            if cause := self._misfit(release, probes):
                yield self._releases.cannot_drive(release, cause)
        is_scripted = self._job.evidence == "scripted"
        if is_scripted and (cause := next(_unknown_arguments(self._folder), None)):
            yield self._releases.cannot_drive(" or ".join(self._releases.others), cause)
        # These take a run each, so they come last, and only for a miss that may rest on them.
        calls = _tool_calls(self._folder) if is_scripted else ()
        used = {verb for call, _ in calls if (verb := verb_of(call["id"]))}
        for kind, release in product(VERB_TRIALS, self._releases.others):
            if kind.bears_on(self._job.scenario, used) and (cause := self._misfit(release, _OF_A_VERB, kind)):
                yield self._releases.cannot_drive(release, cause)

    def _misfit(self, release: str, probes: Sequence[Probe], kind: type[Trial] = FirstTrial) -> str | None:
        """A probe that the adapter's own release fails too shows a trait of the harness, which is graded."""
        failed, is_scripted = self._findings(release, kind).failed, self._job.evidence == "scripted"
        if suspect := [probe for probe in probes if probe in failed and (is_scripted or probe in _FOR_ANY_MODEL)]:
            with suppress(SetupError):
                usual = self._findings(self._releases.own, kind)
                if kind is FirstTrial or not usual.cut_short:  # a round trip that broke off shows no trait
                    suspect = [probe for probe in suspect if probe not in usual.failed]
        return failed[suspect[0]] if suspect else None

    def _findings(self, release: str, kind: type[Trial] = FirstTrial) -> Findings:
        if (release, kind) not in self._found:
            job = self._trial_job(release, kind)
            settings = job.settings.model_dump(mode="json", exclude={"out"})
            made_of = [kind.id, engine_hash(), job.revision.hashes(), settings]
            kept = cache_folder("releases") / f"{hashlib.sha256(json.dumps(made_of).encode()).hexdigest()[:16]}.json"
            try:
                self._found[release, kind] = Findings.model_validate_json(kept.read_bytes())
            except (OSError, ValueError):
                self._found[release, kind] = self._try(job, release, kept)
        return self._found[release, kind]

    def _trial_job(self, release: str, kind: type[Trial]) -> Job:
        given = self._job.host.settings
        options = {name: value for name, value in given.set.get("arm", {}).items() if name != "checkout"}
        limits = {name: value for name, value in given.set.get("limits", {}).items() if name in _LIMITS}
        settings = Settings(
            arm=given.arm,
            model="scripted:ideal" if self._job.arm.metered else None,
            profile=given.profile,
            set={"arm": options | {"version": release}, "limits": limits},
            mounts=given.mounts,
            out=given.out,  # which the sandbox must hide
        )
        return make_job(ScenarioSpec.of(kind), settings)

    def _try(self, job: Job, release: str, kept: Path) -> Findings:
        trial, releases = job.scenario, job.host.releases
        assert isinstance(trial, Trial) and releases
        if isinstance(trial, FirstTrial):
            trial.next_due = job.arm.next_due
            trial.distrust_due_times = lambda: setattr(releases, "trusts_due_times", False)
        else:
            _slow_clock(job, release, self._findings(release), Progress())
        job.arm.install(self._progress.step)
        self._progress.step(f"trying the adapter on {job.arm.name} {release}")

        async def main(folder: Path) -> Play:
            play = Play(job, folder, Progress())
            await play.run()
            return play

        with tempfile.TemporaryDirectory() as scratch:
            create_database(Path(scratch, DATABASE))
            play = virtual_run(main(Path(scratch)), start=trial.start)
            failure = play.supervisor.failure
            requests = (request for request, _ in read_exchanges(scratch).values())
            found = trial.findings(play.timeline.events, failure, requests)
            if failure or found.failed or (isinstance(trial, FirstTrial) and not found.goes_by_the_clock):
                for log in Path(scratch).glob("*.log"):
                    shutil.copy(log, self._folder / f"trial-{release}-{log.name}")
        # Any other failure may be the machine's, and must not bar the release for good.
        is_lasting = failure is None or isinstance(failure, DialectError | UnsupportedError)
        if is_lasting and found.failed.keys().isdisjoint(_FOR_ANY_RUN):
            with suppress(OSError):
                kept.write_text(found.model_dump_json())
        return found


def _slow_clock(job: Job, release: str, found: Findings, progress: Progress) -> None:
    """Takes the adapter's word on waits and due times only as far as the release's first trial bore it out."""
    assert job.host.releases
    arm = cast("ExternalArm", job.arm)
    if arm.vouches_for_waits and not found.goes_by_the_clock:
        arm.vouches_for_waits = False
        cause = f". The trial ended early: {found.cut_short}" if found.cut_short else ""
        progress.warn(f"a trial job on {release} did not begin on time, so every wait is honoured{cause}")
    elif arm.vouches_for_waits and not found.due_times_hold:
        job.host.releases.trusts_due_times = False
        progress.warn(f"the adapter cannot read the job store of {release}, so the clock will not leap")


def _tool_calls(run: Path) -> Iterator[tuple[Json, Any]]:
    """Gives each of a scripted model's tool calls, with the schema of its tool's arguments."""
    for request, response in read_exchanges(run).values():
        functions = [tool.get("function") or {} for tool in request.get("tools") or ()]
        schemas = {function.get("name"): function.get("parameters") for function in functions}
        for choice in choices_of(response or {}):
            for call in tool_calls_of(table_in(choice, "message")):
                yield call, schemas.get(call["function"]["name"])


def _unknown_arguments(run: Path) -> Iterator[str]:
    """A tool may accept a call and ignore an argument that it does not have, such as a job's zone."""
    for call, schema in _tool_calls(run):
        tool, given = call["function"]["name"], json.loads(call["function"]["arguments"])
        yield from (f"its tool {tool} has no argument {name}" for name in _unknown(given, schema))


def _unknown(given: Any, schema: Any) -> Iterator[str]:
    listed = schema.get("properties") if isinstance(schema, dict) and isinstance(given, dict) else None
    if listed and isinstance(listed, dict):
        for name, value in given.items():
            if name in listed:
                yield from (f"{name}.{inner}" for inner in _unknown(value, listed[name]))
            elif not schema.get("additionalProperties"):
                yield name
