"""Channels and messages. Every way into the chat ends here, and so on the timeline."""

from collections.abc import Callable

from clock.events import ASSISTANT, Cast, Message, MessageEdited, MessageRefused
from clock.timeline import Timeline

MAX_MESSAGE_CHARACTERS = 16383  # Mattermost's own limit


class Chat:
    def __init__(self, cast: Cast, timeline: Timeline) -> None:
        self.cast = cast
        self.messages: dict[int, Message] = {}  # by `seq`, as they now read
        self._timeline = timeline
        self._listeners: list[Callable[[Message], None]] = []
        self._addresses = {channel.id: channel.id for channel in cast.channels}
        for person in cast.people:
            self._addresses |= dict.fromkeys((person.id, person.name.casefold()), f"dm:{person.id}")

    def listen(self, listener: Callable[[Message], None]) -> None:
        self._listeners.append(listener)

    def speak(self, person: str, channel: str, text: str) -> Message:
        """A person posts."""
        message = self._post(person, channel, text)
        for listener in self._listeners:
            listener(message)
        return message

    def say(self, to: str, text: str) -> Message:
        """The assistant posts, to a channel or a person."""
        channel = self._addresses.get(to.strip().lstrip("#@").casefold())
        if channel is None:
            known = ", ".join(channel.id for channel in self.cast.channels)
            raise self.refuse(to, f"there is no channel or person {to[:100]!r}; the channels are {known}")
        self._check(channel, text)
        return self._post(ASSISTANT, channel, text)

    def edit(self, message: Message, text: str) -> Message:
        if message.actor != ASSISTANT:
            raise self.refuse(message.channel, "only one's own messages can be edited")
        self._check(message.channel, text)
        self._timeline.add(MessageEdited(actor=ASSISTANT, message=message.seq, text=text))
        self.messages[message.seq] = message.model_copy(update={"text": text})
        return self.messages[message.seq]

    def refuse(self, to: str, reason: str) -> ValueError:
        """Record a failed attempt, and return the error to raise."""
        self._timeline.add(MessageRefused(actor=ASSISTANT, to=to[:100], reason=reason))
        return ValueError(reason)

    def _check(self, channel: str, text: str) -> None:
        if not text.strip():
            raise self.refuse(channel, "the message is empty")
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise self.refuse(channel, f"a message may have at most {MAX_MESSAGE_CHARACTERS} characters")

    def _post(self, actor: str, channel: str, text: str) -> Message:
        message = self._timeline.add(Message(actor=actor, channel=channel, text=text))
        self.messages[message.seq] = message
        return message
