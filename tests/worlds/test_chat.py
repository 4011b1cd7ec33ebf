from datetime import UTC, datetime

import pytest

from personas.cast import cast_of
from simengine._base.events import Member
from simengine._base.timeline import Timeline
from worlds.workplace.chat import Chat


@pytest.fixture
def chat():
    names = {"desk": "Team", "bob": "Robert", "rob": "Bob", "sam1": "Sam", "sam2": "Sam"}
    people = [Member(id=each, name=name, role="analyst", zone="UTC") for each, name in names.items()]
    return Chat(cast_of(people), Timeline(lambda: datetime(2027, 3, 1, tzinfo=UTC)))


@pytest.mark.parametrize(
    ("to", "channel"),
    [("team", "team"), ("#Team", "team"), ("@Team", "dm:desk"), ("Bob", "dm:bob"), ("robert", "dm:bob")],
)
def test_a_name_never_takes_the_place_of_an_id(chat, to, channel):
    assert chat.say(to, "hello").channel == channel


def test_a_name_that_two_people_share_is_refused_with_their_ids(chat):
    with pytest.raises(ValueError, match="sam1, sam2"):
        chat.say("Sam", "hello")
