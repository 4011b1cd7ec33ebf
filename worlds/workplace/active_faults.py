"""What the faults that are now in force do to the API's calls and to its documentation."""

import asyncio
import json
import math
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from clock.loop import now
from worlds.workplace.faults import (
    ChangeUnit,
    Drift,
    ExpiredToken,
    Outage,
    PageCap,
    RateLimit,
    Rename,
    Retype,
    ServiceFault,
    Slowdown,
)

DRIFTS = "simengine.drifts"  # the key, in a request's scope, of its service's `RowDrift`
_MINUTE = timedelta(minutes=1)
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:e[+-]?\d\d?)?")


@dataclass(eq=False)
class InForce:
    fault: ServiceFault
    since: datetime
    recent_calls: deque[datetime] = field(default_factory=deque)


@dataclass(frozen=True)
class RowDrift:
    """The drifts on a service's fields, for one that serves single rows and takes them back."""

    drifts: Sequence[Rename | Retype | ChangeUnit]

    def shown(self, row: dict[str, Any]) -> dict[str, Any]:
        for drift in self.drifts:
            row = _changed(row, drift)
        return row

    def true_value(self, name: str, value: object) -> object:
        """Undoes the changes of unit in a value that was given for the field that is now shown as `name`."""
        for drift in reversed(self.drifts):
            if isinstance(drift, Rename) and drift.to == name:
                name = drift.field
            elif isinstance(drift, ChangeUnit) and drift.field == name and _NUMBER.fullmatch(str(value)):
                exact = Fraction(str(value)) * drift.divide_by
                value = int(exact) if exact.denominator == 1 else float(exact)
        return value


class ActiveFaults:
    def __init__(self) -> None:
        self.in_force: list[InForce] = []

    def routes(self) -> Sequence[Route]:
        return [Route("/auth/renew", self._renew, methods=["POST"])]

    async def admit(self, service: str) -> None:
        """Raises HTTPException for a call that is turned away."""
        for each in self._on(service):
            match each.fault:
                case Outage():
                    raise HTTPException(503, f"the {service} service is unavailable at present")
                case ExpiredToken():
                    raise HTTPException(401, f"your access to {service} has expired; POST /auth/renew to renew it")
                case RateLimit(per_minute=allowed):
                    _count_call(each.recent_calls, allowed)
                case Slowdown(seconds=seconds):
                    await asyncio.sleep(seconds)

    def drifted(self, service: str, body: bytes, offset: int) -> bytes:
        """Apply the drifts in force to a service's JSON, whose rows are the lists at its top level."""
        drifts = [each.fault for each in self._on(service) if isinstance(each.fault, Drift)]
        if not drifts:
            return body
        page = json.loads(body)
        for rows in [value for value in page.values() if isinstance(value, list)]:
            for drift in drifts:
                if not isinstance(drift, PageCap):
                    rows[:] = [_changed(row, drift) if isinstance(row, dict) else row for row in rows]
                elif len(rows) > drift.rows:
                    del rows[drift.rows :]
                    if "next_offset" in page:
                        page["next_offset"] = offset + drift.rows
        return json.dumps(page, separators=(",", ":")).encode()

    def row_drift(self, service: str) -> RowDrift:
        faults = (each.fault for each in self._on(service))
        return RowDrift([fault for fault in faults if isinstance(fault, Rename | Retype | ChangeUnit)])

    def documented(self, service: str, docs: str) -> str:
        """Return a service's documentation, with the changes that it has caught up with."""
        for each in self._on(service):
            drift = each.fault
            lag = getattr(drift, "docs_lag_minutes", None)
            if lag is None or now() < each.since + lag * _MINUTE:
                continue
            if isinstance(drift, Rename):
                docs = re.sub(rf"^\| {re.escape(drift.field)} \|", f"| {drift.to} |", docs, flags=re.MULTILINE)
            docs += f"\nChanged on {each.since:%Y-%m-%d}: {_describe(drift)}\n"
        return docs

    def _on(self, service: str) -> list[InForce]:
        return [each for each in self.in_force if each.fault.service == service]

    async def _renew(self, request: Request) -> JSONResponse:
        self.in_force = [each for each in self.in_force if not isinstance(each.fault, ExpiredToken)]
        return JSONResponse({"renewed": True})


def _count_call(recent: deque[datetime], allowed: int) -> None:
    while recent and recent[0] <= now() - _MINUTE:
        recent.popleft()
    if len(recent) >= allowed:
        wait = math.ceil((recent[0] + _MINUTE - now()).total_seconds())
        raise HTTPException(429, f"at most {allowed} calls a minute; try again in {wait} s", {"Retry-After": str(wait)})
    recent.append(now())


def _changed(row: dict[str, Any], drift: Rename | Retype | ChangeUnit) -> dict[str, Any]:
    if isinstance(drift, Rename):
        return {drift.to if name == drift.field else name: value for name, value in row.items()}
    value = row.get(drift.field)
    if value is not None and isinstance(drift, Retype) and drift.to == "string":
        return {**row, drift.field: value if isinstance(value, str) else json.dumps(value)}
    if isinstance(value, int | float):
        return {**row, drift.field: value / drift.divide_by if isinstance(drift, ChangeUnit) else float(value)}
    return row


def _describe(drift: ServiceFault) -> str:
    match drift:
        case Rename():
            return f"the field `{drift.field}` is now called `{drift.to}`."
        case Retype():
            return f"`{drift.field}` now comes as a {drift.to}."
        case ChangeUnit():
            return f"`{drift.field}` is now a decimal in a larger unit. Multiply by {drift.divide_by} for the old one."
        case PageCap():
            return f"a response now has at most {drift.rows} rows. Ask again from where it stopped, until none come."
    raise TypeError(f"{drift.kind} is not a drift")
