import json
from datetime import UTC, datetime, timedelta

import pytest
from starlette.testclient import TestClient

from arms.arm import CHAT_TOKEN
from personas.cast import cast_of
from simengine._base.events import Member
from simengine._base.timeline import Timeline
from worlds.workplace.chat import Chat
from worlds.workplace.mattermost import MattermostServer

NOW = datetime(2027, 3, 1, 14, tzinfo=UTC)


class Workplace:
    def __init__(self):
        self.timeline = Timeline(lambda: NOW)
        self.chat = Chat(cast_of([Member(id="dana", name="Dana Abara", role="boss", zone="UTC")]), self.timeline)
        self.server = MattermostServer(self.chat, lambda: None)
        self.ids = self.server.ids
        self.api = TestClient(self.server.app, "http://chat/api/v4", headers={"Authorization": f"Bearer {CHAT_TOKEN}"})


@pytest.fixture
def place():
    return Workplace()


def test_every_id_is_26_digits(place):
    assert all(len(value) == 26 and value.isdigit() for value in place.ids.values())


def test_a_person_is_reached_by_name(place):
    me, dana = place.api.get("users/me").json(), place.api.get("users/username/dana").json()
    channel = place.api.post("channels/direct", json=[me["id"], dana["id"]]).json()
    post = place.api.post("posts", json={"channel_id": channel["id"], "message": "draft"}).json()
    place.api.put(f"posts/{post['id']}/patch", json={"message": "final"}).raise_for_status()
    message, edit = place.timeline.events
    assert (message.actor, message.channel, message.text, edit.text) == ("assistant", "dm:dana", "draft", "final")
    assert place.api.get(f"channels/{channel['id']}/posts").json()["posts"][post["id"]]["message"] == "final"
    assert place.api.get(f"users/{channel['id']}").status_code == 404


@pytest.mark.parametrize("name", ["dana", "@Dana", "Dana Abara", "dm:dana"])
def test_recipients_are_resolved_by_identity(place, name):
    assert place.chat.say(name, "hi").channel == "dm:dana"


def test_posts_are_held_for_an_arm_that_is_reconnecting(place):
    for text in ("first", "second"):
        place.chat.speak("dana", "dm:dana", text)
        with TestClient(place.server.app).websocket_connect("/api/v4/websocket") as socket:
            socket.send_json({"seq": 1, "action": "authentication_challenge", "data": {"token": "wrong"}})
            assert socket.receive_json()["status"] == "FAIL"
            socket.send_text("not json")
            socket.send_json({"seq": 2, "action": "authentication_challenge", "data": {"token": CHAT_TOKEN}})
            assert socket.receive_json() == {"status": "OK", "seq_reply": 2}
            data = socket.receive_json()["data"]
        post = json.loads(data["post"])
        assert (data["channel_type"], data["sender_name"], post["message"]) == ("D", "@dana", text)
        assert post["create_at"] == NOW.timestamp() * 1000


def test_a_header_alone_authenticates_the_socket(place):
    place.chat.speak("dana", "team", "hello")
    with place.api.websocket_connect("/api/v4/websocket") as socket:
        assert socket.receive_json()["data"]["channel_type"] == "O"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"channel_id": "nowhere", "message": "hi"}', 403),
        ('{"channel_id": "TEAM", "message": 5}', 400),
        ('{"channel_id": "TEAM", "message": " "}', 400),
        ('{"channel_id": "TEAM", "message": "%s"}' % ("x" * 16384), 400),
        ("[]", 400),
    ],
    ids=lambda value: str(value)[:45],
)
def test_a_bad_post_is_refused_and_recorded(place, body, status):
    assert place.api.post("posts", content=body.replace("TEAM", place.ids["team"])).status_code == status
    assert [event.kind for event in place.timeline.events] == ["message_refused"]


@pytest.mark.parametrize(
    ("body", "status"), [(b"{", 400), (b'"\\ud800"', 400), (b"[" * 9999, 400), (b" " * 2**21, 413)], ids=range(4)
)
def test_unreadable_bodies_are_refused(place, body, status):
    assert place.api.post("posts", content=body).status_code == status


def test_the_assistant_needs_its_token_and_cannot_edit_a_person(place):
    place.chat.speak("dana", "team", "mine")
    (post,) = place.api.get(f"channels/{place.ids['team']}/posts").json()["order"]
    assert place.api.put(f"posts/{post}", json={"message": "yours"}).status_code == 400
    assert place.api.get("users/me", headers={"Authorization": "Bearer nope"}).status_code == 401


def test_recent_posts_are_repeated_to_an_arm_that_asks(place, monkeypatch):
    place.server.repeat_recent_posts()
    for text, seconds, expected in [("a", 0, ["a"]), ("b", 0, ["a", "b"]), ("c", 60, ["c"])]:
        monkeypatch.setattr("worlds.workplace.mattermost.now", lambda seconds=seconds: NOW + timedelta(seconds=seconds))
        place.chat.speak("dana", "dm:dana", text)
        with place.api.websocket_connect("/api/v4/websocket") as socket:
            assert [json.loads(socket.receive_json()["data"]["post"])["message"] for _ in expected] == expected


def test_people_are_found_by_id_and_by_part_of_a_name(place):
    assert [user["username"] for user in place.api.post("users/ids", json=[place.ids["dana"], "0"]).json()] == ["dana"]
    assert [user["username"] for user in place.api.post("users/search", json={"term": "Dana Ab"}).json()] == ["dana"]
    assert [place.api.post(f"users/{route}", json={}).status_code for route in ("ids", "search")] == [400, 400]
