"""The cast and its messages, in Mattermost's shapes."""

from typing import Any

from simengine._base.events import ASSISTANT, Cast, Channel, Message

Json = dict[str, Any]


def _id(kind: int, number: int) -> str:
    """All digits: hermes takes any other id for a name, and then delivers to its home channel."""
    return f"{kind}{number:025d}"


TEAM_ID = _id(4, 1)
TEAM = {"id": TEAM_ID, "name": "workplace", "display_name": "Workplace", "type": "O"}


class Directory:
    def __init__(self, cast: Cast) -> None:
        self.ids = {channel.id: _id(1, index) for index, channel in enumerate(cast.channels, 1)}
        self.ids |= {name: _id(2, index) for index, name in enumerate([ASSISTANT, *(p.id for p in cast.people)], 1)}
        self.bot = self._user(ASSISTANT, "Assistant", "")
        self.users = {user["id"]: user for user in [self.bot, *(self._user(p.id, p.name, p.role) for p in cast.people)]}
        self.channels = {self.ids[channel.id]: self._channel(channel) for channel in cast.channels}
        self.channel_names = {self.ids[channel.id]: channel.id for channel in cast.channels}

    def post(self, message: Message) -> Json:
        milliseconds = int(message.at.timestamp() * 1000)
        return {
            "id": _id(3, message.seq),
            "user_id": self.ids[message.actor],
            "channel_id": self.ids[message.channel],
            "message": message.text,
            "root_id": "",
            "type": "",
            "props": {},
            "create_at": milliseconds,
            "update_at": milliseconds,
        }

    @staticmethod
    def message_number(post_id: str) -> int | None:
        is_post = len(post_id) == 26 and post_id.isascii() and post_id.isdigit() and post_id.startswith("3")
        return int(post_id[1:]) if is_post else None

    def _user(self, username: str, name: str, role: str) -> Json:
        first, _, last = name.partition(" ")
        names = {"username": username, "first_name": first, "last_name": last, "position": role}
        return {"id": self.ids[username], **names, "is_bot": username == ASSISTANT, "update_at": 1}

    def _channel(self, channel: Channel) -> Json:
        if channel.id.startswith("dm:"):
            name = f"{self.bot['id']}__{self.ids[channel.members[0]]}"
            return {"id": self.ids[channel.id], "type": "D", "name": name, "display_name": "", "team_id": ""}
        names = {"name": channel.id, "display_name": channel.id}
        return {"id": self.ids[channel.id], "type": "O", **names, "team_id": TEAM_ID}
