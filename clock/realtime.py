"""Real time. Read it here and nowhere else.

freezegun replaces the `time` functions that it finds among any module's globals, `monotonic` included.
It does not look inside a partial.
"""

import time
from functools import partial

monotonic = partial(time.monotonic)
monotonic_ns = partial(time.monotonic_ns)
time_ns = partial(time.time_ns)
thread_time_ns = partial(time.thread_time_ns)
sleep = partial(time.sleep)
