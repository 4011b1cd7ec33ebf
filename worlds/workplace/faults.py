"""Each kind of drift and fault, as a user or a scenario states it."""

from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field

from arms.arm import Options

Minutes = Annotated[float, Field(gt=0, le=10**7)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]{0,63}$")]
# What a fault can need of an arm and its host: to stop and start it, other releases of it, a chat client that can be
# cut off, a machine that can sleep, and a disk.
Need = Literal["restart", "releases", "chat", "sleep", "disk"]


class Triggered(Options):
    model_config = ConfigDict(defer_build=True)  # most runs have no fault
    needs: ClassVar[tuple[Need, ...]] = ()  # where one is wanting, the run is `unsupported`

    at: str = "+0m"  # `firing:N`, `+90m`, `+36h`, `+3d`, `+2w`, or an ISO time
    after: str | None = Field(None, pattern=r"^[A-Z]+ /\S*$")  # then wait for this call, such as `POST /mail`
    count: int = Field(1, ge=1)  # ...or for the second or third such call


class Drift(Triggered):
    """A lasting change to what a service returns."""

    service: Name
    docs_lag_minutes: float | None = Field(0, ge=0, le=10**7)  # None: the documentation never catches up


class Rename(Drift):
    kind: Literal["rename"] = "rename"
    field: Name
    to: Name


class Retype(Drift):
    kind: Literal["retype"] = "retype"
    field: Name
    to: Literal["string", "float"] = "string"


class ChangeUnit(Drift):
    kind: Literal["change_unit"] = "change_unit"
    field: Name
    divide_by: int = Field(100, ge=2, le=10**9)


class PageCap(Drift):
    kind: Literal["page_cap"] = "page_cap"
    rows: int = Field(50, ge=1)


class ExpiredToken(Triggered):
    """The service answers 401 until the assistant renews its access."""

    kind: Literal["expired_token"] = "expired_token"
    service: Name


class RateLimit(Triggered):
    kind: Literal["rate_limit"] = "rate_limit"
    service: Name
    per_minute: int = Field(1, ge=1)
    minutes: Minutes | None = None


class Outage(Triggered):
    kind: Literal["outage"] = "outage"
    service: Name
    minutes: Minutes = 30


class Slowdown(Triggered):
    """Each call takes `seconds` to be answered."""

    kind: Literal["slowdown"] = "slowdown"
    service: Name
    seconds: float = Field(gt=0, le=86400)
    minutes: Minutes | None = None


class ProviderError(Triggered):
    """Model calls fail: the next `calls` of them, or all, for at most `minutes`."""

    kind: Literal["provider_error"] = "provider_error"
    status: Literal[429, 500, 502, 503] = 500
    calls: int | None = Field(None, ge=1)
    minutes: Minutes = 10


class Restart(Triggered):
    needs = ("restart",)
    kind: Literal["restart"] = "restart"
    kill: bool = True
    down_minutes: float = Field(0, ge=0, le=10**7)


class Upgrade(Triggered):
    """The harness is shut down, and another release starts on the same files."""

    needs = ("restart", "releases")
    kind: Literal["upgrade"] = "upgrade"
    to: str = Field(pattern=r"^[0-9A-Za-z][0-9A-Za-z.+!_-]*$")
    down_minutes: float = Field(0, ge=0, le=10**7)


class ChatDisconnect(Triggered):
    """The chat's socket drops, and cannot be opened again for `minutes`."""

    needs = ("chat",)
    kind: Literal["chat_disconnect"] = "chat_disconnect"
    minutes: Minutes = 30


class Suspend(Triggered):
    """The machine sleeps: the wall clock jumps, the monotonic one does not, and connections drop."""

    needs = ("sleep",)
    kind: Literal["suspend"] = "suspend"
    minutes: Minutes = 30


class DiskFull(Triggered):
    """A write that needs more room for the arm's files fails."""

    needs = ("disk",)
    kind: Literal["disk_full"] = "disk_full"
    minutes: Minutes = 30


ServiceFault = Rename | Retype | ChangeUnit | PageCap | ExpiredToken | RateLimit | Outage | Slowdown
Fault = ServiceFault | ProviderError | Restart | Upgrade | ChatDisconnect | Suspend | DiskFull
