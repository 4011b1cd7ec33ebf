import pytest

TWO_JOBS = """
version: 1
people: {ana: owner}
story: [{from: ana, says: Send a ping and a nudge.}]
expect:
  reports: [{every: Tuesday 09:00, to: ana, fields: {ping: 1}}]
  MUST
plans:
  ideal:
    - when: ping
      do:
        - {schedule: ping, every: Tuesday 09:00, values: {ping: 1}}
        - {schedule: nudge, every: Tuesday 09:00, reply: Do not forget the plant!}
"""


@pytest.mark.parametrize(("must", "outcome"), [("must: [{message_to: ana, contains: plant}]", "pass"), ("", "invalid")])
def test_words_in_a_window_are_about_its_report_unless_they_were_asked_for(play, must, outcome):
    assert play(TWO_JOBS.replace("MUST", must)).outcome == outcome
