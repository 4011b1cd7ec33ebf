"""Makes `datetime.now()` and `time.time()` read the loop's clock, for an adapter in this process."""

import datetime
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from pydantic_core import core_schema

# These keep the real functions and classes that they imported by name. The dots keep `clockwork` from matching.
_UNPATCHED = (
    *("simengine.", "worlds.", "personas.", "arms.", "scorers.", "clock."),
    *("threading", "queue", "subprocess", "selectors", "multiprocessing.", "concurrent."),
    *("pydantic.", "pydantic_core.", "openai.", "rich.", "structlog.", "_pytest.", "six.moves"),
)


@contextmanager
def dates_following(now: Callable[[], datetime.datetime]) -> Iterator[None]:
    """freezegun only reports the time. It is told at each reading, so nothing has to tick."""
    from freezegun import api, freeze_time

    freezer = freeze_time(now(), real_asyncio=True)
    freezer.ignore = _UNPATCHED
    with ExitStack() as stack:
        stack.enter_context(_local_time_in_utc())
        stack.enter_context(_pydantic_knowing(api.FakeDatetime, api.FakeDate))
        stack.enter_context(freezer)
        reading: Any = lambda: now().replace(tzinfo=None)  # noqa: E731
        api.freeze_factories[-1] = reading
        api.ignore_lists[-1] = ()  # or it gives real time to any code that one of those modules called
        yield


@contextmanager
def _local_time_in_utc() -> Iterator[None]:
    """freezegun's naive times are in UTC, and `astimezone` would read them in the host's zone."""
    apply = getattr(time, "tzset", lambda: None)
    before = os.environ.get("TZ")
    os.environ["TZ"] = "UTC"
    apply()
    try:
        yield
    finally:
        os.environ.pop("TZ", None)
        os.environ.update({} if before is None else {"TZ": before})
        apply()


@contextmanager
def _pydantic_knowing(fake_datetime: type, fake_date: type) -> Iterator[None]:
    """pydantic knows a date field by the identity of its class, and during a run there are two of each."""
    real = SimpleNamespace(**vars(datetime))
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("pydantic.") and vars(module).get("datetime") is datetime:
                stack.enter_context(patch.object(module, "datetime", real))
        for fake, schema in ((fake_datetime, core_schema.datetime_schema), (fake_date, core_schema.date_schema)):
            hook = staticmethod(lambda _source, _handler, schema=schema: schema())
            stack.enter_context(patch.object(fake, "__get_pydantic_core_schema__", hook, create=True))
        yield
