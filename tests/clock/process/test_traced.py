import pytest
from tests.clock.process.test_waits import HOUR_LONG_CASES
pytestmark = pytest.mark.sandbox

@pytest.mark.parametrize("name", HOUR_LONG_CASES)
def test_static(lab, name):
    lab.program("-static")
    outcome = lab.run(["/opt/cases", name])
    assert (outcome.status, outcome.output) == (0, "")
    assert outcome.took(3600)
