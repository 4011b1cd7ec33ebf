"""Judges a file's `changes`: the state in which the assistant leaves the apps."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from scorers.verdict import Check
from simengine._base.documents.problems import Parts
from simengine._base.errors import UsageError
from simengine._base.events import Event
from worlds.loaders.yaml_files.format import ExpectedChange, Must
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.story import FileStory
from worlds.workplace.apps.checks import Added, Changed, Deleted, Expected
from worlds.workplace.apps.rows import fits


class Changes:
    def __init__(
        self, entries: Sequence[ExpectedChange], musts: Sequence[Must], setting: Setting, story: FileStory
    ) -> None:
        self._setting, self._story = setting, story
        self._by_app: defaultdict[str, list[Expected]] = defaultdict(list)
        self._deadlines: list[tuple[str, Expected, datetime]] = []
        if not setting.apps:
            raise setting.document.problem(("expect", "changes"), "the file has no `apps`")
        with Parts() as parts:
            for index, stated in enumerate(entries):
                with parts.one():
                    self._add(stated, ("expect", "changes", index))
            for index, must in enumerate(musts):
                app = (must.call or "").removeprefix("POST /")
                with parts.one(), setting.document.at("expect", "must", index, "call"):
                    if app in setting.apps and not any(each.add and each.app == app for each in entries):
                        raise UsageError(f"`changes` would forbid this; give it an `add` in {app}")

    def checks(self, events: Sequence[Event]) -> Iterator[Check]:
        for name, expected, deadline in self._deadlines:
            until = bisect.bisect_right(events, deadline, key=lambda event: event.at)
            check, _ = self._setting.apps[name].checks(events[:until], [expected])
            yield check.model_copy(update={"name": f"{check.name} by {self._setting.show(deadline)}"})
        for name, app in self._setting.apps.items():
            yield from app.checks(events, self._by_app[name])

    def _add(self, stated: ExpectedChange, place: tuple[str, str, int]) -> None:
        setting, name = self._setting, stated.name or f"changes[{place[2] + 1}]"
        with setting.document.at(*place, "in"):
            spelling = setting.spelling(stated.app)
        with setting.document.at(*place, "add" if stated.add else "set"):
            if "id" in (values := spelling.where(stated.add or stated.set)):
                raise UsageError("the server gives a row its id")
        expected: Expected = Added(values, name=name, optional=stated.optional, repeats=stated.repeats)
        with setting.document.at(*place, "row" if stated.row else "delete"):
            setting.size.steps.add(len(setting.apps[stated.app].first_rows) * (2 if stated.by else 1))
            if not stated.add:
                meant = self._story.rows_that_fit(stated.app, where := spelling.where(stated.row or stated.delete))
                if stated.row and not stated.optional and all(fits(row, values) for row in meant):
                    raise UsageError("the row has those values already, so this would test nothing")
                kind = Changed(where, values) if stated.row else Deleted(where)
                expected = replace(kind, name=name, optional=stated.optional)
        self._by_app[stated.app].append(expected)
        if stated.by:
            self._deadlines.append((stated.app, expected, setting.moment(stated.by, *place, "by")))
