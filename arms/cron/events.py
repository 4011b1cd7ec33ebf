"""What cron puts on the timeline."""

from typing import Literal

from simengine._base.events import Event


class CrontabChanged(Event):
    kind: Literal["crontab_changed"] = "crontab_changed"
    table: str | None  # None once it is removed


class CronFired(Event):
    kind: Literal["cron_fired"] = "cron_fired"
    line: str
