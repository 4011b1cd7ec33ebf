import os

import pytest
from hypothesis import settings

from arms.sandbox.layout import find_bubblewrap
from clock.errors import SetupError
from clock.process.build import find_compiler

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandbox") and os.environ.get("CI", "").lower() != "true":
        try:
            find_bubblewrap()
            find_compiler()
        except SetupError as missing:
            pytest.skip(str(missing))
