"""`simengine.hunt`, which the command line calls too."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from arms.arm import Arm
from clock import realtime
from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._base.progress import Progress
from simengine._hunt.examining import Case, simplicity
from simengine._hunt.ground import IDEAL, Ground
from simengine._hunt.hunter import Hunter, Tally
from simengine._hunt.playing import Player, Task
from simengine._hunt.results import Finding, Hunt, Symptom, read_known
from simengine._hunt.writing import write_finding
from simengine._records.settings import AnyPath, Settings, read_settings
from simengine._run.models import looks_scripted
from simengine._store import PLAN
from simengine._sweep.choosing import check_pool, open_pool
from simengine._sweep.folder import SweepFolder
from simengine._sweep.pools import SweepBudget
from simengine._sweep.remote_task import remote_task
from simengine._sweep.spending import Spent
from simengine._sweep.units import MAX_UNITS
from worlds.loaders.catalog import Target, select

DRAWN = "standing/reminders"
DEFAULT_RUNS = 100
INTERRUPTED = "Ctrl-C"
_MOST_MINUTES = 100_000
_REDRAW_SECONDS, _LOG_SECONDS = 0.25, 15.0


def hunt(
    *targets: Target | Sequence[Target],
    arm: str | type[Arm],
    out: AnyPath,
    runs: int | None = None,
    minutes: float | None = None,
    faults: str | Sequence[str] | None = None,
    seed: int = 0,
    model: str | None = None,
    weeks: int | None = None,
    profile: str = "workplace",
    set: Mapping[str, Any] | None = None,
    mount: AnyPath | Sequence[AnyPath] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    baseline: AnyPath | None = None,
    progress: Progress | None = None,
) -> Hunt:
    """Look for an arm's faults, as `simengine hunt` does; or resume doing so.

    Raises UsageError, before the arm runs, if a setting is wrong. After Ctrl-C it returns what it has found.

    Example:
        found = simengine.hunt(arm="hermes", minutes=10, out="hunt")
    """
    began, progress = realtime.monotonic(), progress or Progress()
    settings = read_settings(locals() | {"seed": None})  # the hunt's seed is not the scenario's
    is_drawn = not [each for target in targets for each in (target if isinstance(target, list | tuple) else [target])]
    _check(settings, runs, minutes, is_drawn)
    check_pool(jobs, cluster)
    named = faults.split(",") if isinstance(faults, str) else faults
    chosen = select([DRAWN] if is_drawn else targets)
    grounds = [Ground(spec, cells, settings, named, is_drawn) for spec, cells in chosen.items()]
    known = [] if baseline is None else read_known(user_path(baseline), grounds[0].arm.arm)
    units = [unit for ground in grounds for unit in (ground.arm, ground.reference)]
    for unit in units if cluster else ():
        remote_task(unit)  # refuses what cannot be sent
    tally = Tally(runs or (None if minutes else DEFAULT_RUNS), 60 * minutes if minutes else None, began)
    folder = SweepFolder(settings.out)
    with folder.held():
        with closing(open_pool(units, jobs, cluster, SweepBudget(folder, None, None, Spent()), progress)) as pool:
            player = Player(pool, folder)
            hunters = [
                Hunter(ground.drawing(seed), ground.examiner(player), ground.own(known), tally, progress)
                for ground in grounds
            ]
            stopped_by = _play(player, hunters, tally, progress)
        player.settle()
        findings = [each for ground, hunter in zip(grounds, hunters, strict=True) for each in _findings(ground, hunter)]
        hunted = Hunt(
            arm=grounds[0].arm.arm,
            version=grounds[0].job.arm.version,
            seed=seed,
            runs=tally.runs,
            findings=tuple(each for each in findings if not each.doubt),
            unconfirmed=tuple(each for each in findings if each.doubt),
            known=tuple(_recounted(each, hunters) for each in known),
            unfair=tally.unfair,
            unmeasured=dict(tally.unmeasured.most_common()),
            reached={state: count for state, count in tally.states.items() if count},
            never_reached=tuple(state for state, count in tally.states.items() if not count),
            stopped_by=stopped_by,
            real_seconds=round(realtime.monotonic() - began, 1),
        )
        hunted.write(folder.path)
    return hunted


def _check(settings: Settings, runs: int | None, minutes: float | None, is_drawn: bool) -> None:
    if runs is not None and minutes is not None:
        raise UsageError("give --runs or --minutes, not both")
    if runs is not None and not 1 <= runs <= MAX_UNITS:
        raise UsageError(f"--runs must be from 1 to {MAX_UNITS:,}, not {runs}")
    if minutes is not None and not 0 < minutes <= _MOST_MINUTES:
        raise UsageError(f"--minutes must be above 0, and at most {_MOST_MINUTES:,}")
    if settings.model not in (None, "none") and not looks_scripted(settings.model or ""):
        raise UsageError(f"a hunt calls no live model, whose slips would be taken for the harness's; try {IDEAL}")
    if "faults" in settings.set:
        raise UsageError("a hunt draws the faults; name their kinds with --faults, or put fixed ones in a TARGET file")
    if is_drawn and (settings.weeks or settings.parameters):
        given = "--weeks" if settings.weeks else f"--set {next(iter(settings.parameters))[:100]}"
        raise UsageError(f"with no TARGET the worlds are drawn, so {given} has nothing to set")
    if (settings.out / PLAN).exists():
        raise UsageError(f"{settings.out} holds a sweep; give the hunt another folder")


def _play(player: Player, hunters: Sequence[Hunter], tally: Tally, progress: Progress) -> str | None:
    """Gives what ended the hunt before its time. A failure is examined before another world is drawn."""
    turns, shown = itertools.cycle(hunters), realtime.monotonic()

    def next_task() -> Task[None] | None:
        failures = (hunter.next_failure() for hunter in hunters)
        confirmations = (hunter.next_confirmation() for hunter in hunters)
        worlds = (next(turns).next_world() for _ in hunters)
        return next(filter(None, itertools.chain(failures, confirmations, worlds)), None)

    def goes_on() -> bool:
        nonlocal shown
        if realtime.monotonic() - shown >= (_REDRAW_SECONDS if sys.stderr.isatty() else _LOG_SECONDS):
            shown = realtime.monotonic()
            found = sum(not each.doubt for hunter in hunters for each in hunter.cases)
            waiting = sum(hunter.waiting for hunter in hunters)
            of = f" of {tally.most_runs:,}" if tally.most_runs else ""
            progress.step(f"worlds: {tally.runs:,}{of}; findings: {found}; failures to examine: {waiting}")
        return tally.share_of_time < 1

    try:
        player.run(next_task, goes_on)
    except KeyboardInterrupt:
        progress.warn("interrupted; the same command resumes the hunt")
        return INTERRUPTED
    return next((hunter.gave_up for hunter in hunters if hunter.gave_up), None)


def _findings(ground: Ground, hunter: Hunter) -> Iterator[Finding]:
    """Each miss counts for the finding that says most about it. The commonest come first."""
    by_symptom: dict[str, Case] = {}
    cases = [*hunter.cases, *hunter.unexamined()]
    for case in sorted(cases, key=lambda case: (case.doubt is not None, len(case.failure.miss.circumstances))):
        if not any(other.failure.miss.explains(case.failure.miss) for other in by_symptom.values()):
            by_symptom[case.failure.miss.symptom] = case
    closest = sorted((each.failure.miss for each in by_symptom.values()), key=simplicity, reverse=True)
    worlds = {
        (number, next((own.symptom for own in closest if own.explains(miss)), "")) for number, miss in hunter.seen
    }
    counts = Counter(symptom for _, symptom in worlds)
    for symptom in sorted(by_symptom, key=lambda symptom: (-counts[symptom], symptom)):
        yield write_finding(by_symptom[symptom], max(counts[symptom], 1), ground.arm.settings, ground.title)


def _recounted(known: Symptom, hunters: Sequence[Hunter]) -> Symptom:
    own = (hunter for hunter in hunters if hunter.drawing.base.spec.id == known.scenario)
    count = sum(len({number for number, miss in hunter.seen if known.explains(miss)}) for hunter in own)
    return known.model_copy(update={"count": count})
