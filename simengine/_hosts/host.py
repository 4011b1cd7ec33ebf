"""The one interface behind which an arm lives. As it stands here, it hosts an arm in this process."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import anyio
from starlette.types import ASGIApp

from arms.arm import Arm, Desk, Faultless
from arms.models.gateway import Gateway
from arms.models.scripted.dialect import Dialect
from simengine._base.errors import UsageError
from simengine._base.events import Event
from simengine._base.progress import Progress
from simengine._base.timeline import Timeline
from simengine._hosts.limits import RunLimits
from simengine._hosts.registry import is_built_in
from simengine._hosts.supervisor import Supervisor
from simengine._records.results import DiskUse
from simengine._records.settings import Limits, Settings
from worlds.scenario.base import Scenario
from worlds.workplace.faults import Fault, Need

if TYPE_CHECKING:
    from simengine._base.team_events import Organisation
    from simengine._hosts.guard import Guard
    from simengine._hosts.releases import Releases

_STOP_SECONDS = 60


@dataclass(frozen=True)
class Wiring:
    """What a host is handed once the run's loop exists."""

    desk: Desk
    apps: Mapping[int, ASGIApp]  # the chat, the API, its MCP server and the gateway, by port
    gateway: Gateway
    role_gateways: Mapping[str, Gateway]
    timeline: Timeline
    supervisor: Supervisor
    progress: Progress
    limits: RunLimits
    recorded: Sequence[Event]  # the part of a parent's timeline that this run repeats
    any_live_model: bool


class Source(NamedTuple):
    """A file or folder that the arm's revision covers."""

    path: Path
    without: tuple[str, ...] = ()  # names of folders inside it


class Host:
    """One instance serves one run. Its methods are in the order in which a run calls them."""

    sandboxed: ClassVar[bool] = False  # whether the arm computes in real time, so that only its effects repeat
    releases: "Releases | None" = None  # if the run chooses a release of its harness, or upgrades it

    def __init__(self, arm: Arm, scenario: Scenario, settings: Settings, limits: Limits, hidden: tuple[Path, ...]):
        """Raises UsageError if the settings do not suit this kind of arm. No sandbox may show the `hidden` paths."""
        self.arm, self.scenario, self.settings, self.limits, self.hidden = arm, scenario, settings, limits, hidden
        self._guard: Guard | None = None
        if settings.mounts and not self.sandboxed:
            raise UsageError(f"--mount is for arms in the sandbox, and {arm.name} runs in process")

    @property
    def pace(self) -> str | None:
        """The pace that results show. There is none in this process, where time is always exact."""
        return None

    @property
    def team(self) -> "Organisation | None":
        """The roles that call a model each, in place of the arm."""
        return None

    @property
    def dialect(self) -> Dialect | None:
        return self.arm.dialect

    def choose_releases(self, faults: Sequence[Fault]) -> None:
        """Is told of the faults that the user added, before anything else. Raises UsageError."""

    def check_published(self) -> None:
        """Raises UsageError if the run names a release that its registry does not have."""
        if self.releases:
            self.releases.check_published()

    def sources(self) -> list[Source]:
        """Gives what the arm is made of, besides its class."""
        return []

    def unmet_needs(self) -> dict[Need, str]:
        """Says why, for each thing that a fault may need and cannot have here."""
        unmet: dict[Need, str] = {
            "releases": "it has no other releases",
            "sleep": "it shares the engine's loop, whose timers cannot be stopped for it alone",
            "disk": "it has no disk of its own, outside a sandbox",
        }
        if isinstance(self.arm, Faultless):
            del unmet["sleep"], unmet["disk"]
        if "restart" in self.arm.lacks:
            unmet["restart"] = "it cannot be restarted"
        return unmet

    def why_not(self, kind: type[Fault]) -> str | None:
        """Says why that kind of fault cannot be brought about on this arm, or gives None if it can."""
        unmet = self.unmet_needs()
        return next((unmet[need] for need in kind.needs if need in unmet), None)

    def lacks(self, faults: Sequence[Fault]) -> list[str]:
        """Names what the scenario and the added `faults` need, and the arm cannot do here."""
        if missing := sorted(self.scenario.needs & self.arm.lacks):
            return [*missing]
        if self.scenario.team and not self.team:
            return ["teams (only the arm agent runs them)"]
        if self.scenario.private_words and not self._shows_prompts():
            return ["prompts that can be seen (it calls no model through the gateway)"]
        if self.scenario.skills and not self.arm.takes_skills:
            return ["skills"]
        causes = {fault.kind: self.why_not(type(fault)) for fault in (*self.scenario.faults, *faults)}
        return [f"the {kind} fault ({cause})" for kind, cause in causes.items() if cause]

    def _shows_prompts(self) -> bool:
        return self.arm.metered and (self.settings.model or self.arm.default_model) not in (None, "none")

    def prepare(self, show: Callable[[str], None]) -> None:
        """Raises SetupError if the arm cannot run on this machine. It is called before the run's loop exists."""
        self.arm.install(show)

    @asynccontextmanager
    async def hosting(self, wiring: Wiring) -> AsyncIterator[None]:
        """Holds whatever the arm lives in, for the whole run. A user's adapter runs on our loop, and so is guarded."""
        if not is_built_in(self.arm):
            from simengine._hosts.guard import Guard

            self._guard = Guard(self.arm, self.limits, self.sandboxed, wiring.gateway, wiring.supervisor, wiring.limits)
        with self._guard.watching(wiring.timeline) if self._guard else nullcontext():
            yield

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Surrounds the scenario, and raises if the arm's silence in it should not be graded."""
        with self._guard.playing() if self._guard else nullcontext():
            yield
            self.arm.check_alive()

    def booting(self) -> AbstractContextManager[None]:
        """Surrounds each start of the arm."""
        return nullcontext()

    def suspended(self) -> AbstractContextManager[None]:
        """Surrounds the time for which the arm's machine sleeps."""
        assert isinstance(self.arm, Faultless)
        return self.arm.suspended()

    def fill_disk(self) -> Callable[[], None]:
        """Leaves no room for the arm's files, and gives what lifts that. A faultless arm needs none."""
        return lambda: None

    def standing_still(self) -> AbstractContextManager[None]:
        """Surrounds blocking work of our own, which must cost the arm no time. In this process, none passes anyway."""
        return nullcontext()

    async def settle(self) -> None:
        """Lets the arm take in what it was sent, with no jumps."""
        await asyncio.sleep(0.001)  # the loop runs all that is ready before any time passes

    def honour_waits(self, is_needed: Callable[[], bool]) -> None:
        """Keeps time exact for as long as that is needed, up to an hour. In this process it always is."""

    def note_work(self) -> None:
        """Something has shown that the arm is at work."""

    @property
    def slowed_by(self) -> str | None:
        """Why the clock cannot leap just now."""
        return None

    async def finish(self) -> None:
        """Ends an arm that was started, once the timeline is closed."""
        with anyio.move_on_after(_STOP_SECONDS):
            await self.arm.stop()

    @property
    def has_jumped_unwatched(self) -> bool:
        """Whether time was skipped on a machine where the arm's use of the cycle counter cannot be seen."""
        return False

    @property
    def has_blurred_file_times(self) -> bool:
        return False

    @property
    def stretched_waits(self) -> int:
        return 0

    @property
    def disk_use(self) -> tuple[DiskUse, ...]:
        return ()
