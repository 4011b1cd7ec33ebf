"""The events that every part of the engine shares."""

from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, field_serializer

ASSISTANT = "assistant"
PERSONAS = "personas"  # the actor of the model calls that voice the people
WORLD = "world"

Phase = Literal["setup", "firing", "change", "repair", "idle", "unattributed", "personas"]
ReplyLabel = Literal[
    "gave_fact", "repeated_fact", "withheld", "leaked", "could_not_help", "pressed", "accepted", "capped"
]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # a run uses few of them


class Event(Frozen):
    """Something that happened in a run. The timeline fills in `seq` and `at`.

    Example:
        for event in simengine.read_events(run_folder):
            print(event.at, event.actor, event.kind)
    """

    model_config = ConfigDict(extra="allow")  # an event from a later release keeps its fields
    _by_kind: ClassVar[dict[str, type["Event"]]] = {}

    seq: int = -1
    at: AwareDatetime = datetime.fromtimestamp(0, UTC)
    kind: str
    actor: str = WORLD

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        Event._by_kind.setdefault(cls.model_fields["kind"].default, cls)

    @staticmethod
    def parse(fields: dict[str, Any]) -> "Event":
        return Event._by_kind.get(fields.get("kind", ""), Event).model_validate(fields)

    @field_serializer("at")
    def _with_offset(self, at: datetime) -> str:
        return at.isoformat()


class Member(Frozen):
    """A person of the workplace.

    Example:
        Member(id="dana", name="Dana Brandt", role="office manager", zone="Europe/Berlin")
    """

    id: str
    name: str
    role: str
    zone: str


class Channel(Frozen):
    """A shared channel, or with the id `dm:PERSON` a private chat. The assistant is in all of them.

    Example:
        Channel(id="finance", members=("dana", "emeka"))
    """

    id: str
    members: tuple[str, ...]


class Cast(Event):
    """The people and the channels of a run. It is the first event of the timeline.

    Example:
        cast: Cast = cast_of(draw_people(seed, ["office manager", "accountant"], "UTC"))
    """

    kind: Literal["cast"] = "cast"
    people: tuple[Member, ...]
    channels: tuple[Channel, ...]


class Message(Event):
    """A post in the chat, from a person or the assistant.

    Example:
        Message(actor="dana", channel="team", text="Please book a room.")
    """

    kind: Literal["message"] = "message"
    channel: str
    text: str  # all that a person can read in it: what was typed, then any cards, then the text of its files
    thread: int | None = Field(None, exclude_if=lambda value: value is None)  # the `seq` of the thread's first post
    files: tuple[str, ...] = Field((), exclude_if=lambda value: not value)  # their names
    # What else it can show, which is no part of its answer: a card's links and menus, and its notification.
    glimpses: tuple[str, ...] = Field((), exclude_if=lambda value: not value)


class MessageEdited(Event):
    kind: Literal["message_edited"] = "message_edited"
    message: int  # the `seq` of the original
    text: str
    files: tuple[str, ...] = Field((), exclude_if=lambda value: not value)
    glimpses: tuple[str, ...] = Field((), exclude_if=lambda value: not value)


class MessageDeleted(Event):
    kind: Literal["message_deleted"] = "message_deleted"
    message: int


class Reacted(Event):
    """The assistant put an emoji on a post, or took it off. No scorer takes that for an answer."""

    kind: Literal["reacted"] = "reacted"
    message: int
    emoji: str
    removed: bool = False


class MessageRefused(Event):
    kind: Literal["message_refused"] = "message_refused"
    to: str
    reason: str


class Heard(Event):
    """A person's message showed in a prompt for the first time, or for the first time outside a side call."""

    kind: Literal["heard"] = "heard"
    message: int
    # The call offered no tools, though the arm's others do. It may write a title or a summary, but orders no work.
    side_call: bool = Field(False, exclude_if=lambda value: not value)


class JobPrompted(Event):
    """A turn began with words that the model had earlier put in a tool call, as a job's prompt does."""

    kind: Literal["job_prompted"] = "job_prompted"
    texts: tuple[str, ...]


class TurnOpened(Event):
    """A prompt ended with something new for the model, whoever wrote it."""

    kind: Literal["turn_opened"] = "turn_opened"
    form: str  # a hash of its wording, less dates, figures and what the model had written
    quotes_model: bool = False  # whether it is a `JobPrompted` too


class SummaryWritten(Event):
    """The model answered a request that the arm's dialect knows as one for a summary."""

    kind: Literal["summary_written"] = "summary_written"
    abridged: bool = False  # the scripted model had to leave something out, or to write more than the harness takes


class SummaryMissed(Event):
    """The scripted model answered a request as chat, and the harness then used the reply as a summary."""

    kind: Literal["summary_missed"] = "summary_missed"
    request: str  # how it began


class Compacted(Event):
    """A turn went on from a summary, for the first time since one was written."""

    kind: Literal["compacted"] = "compacted"


TELLING_CHARACTERS = 10  # a shorter message, such as "Hi", may be in any prompt by chance
# Who put words in a prompt: the harness, our relay's notes file, the model in an earlier reply, or a tool's result.
Putter = Literal["harness", "relay", "model", "tool"]


class PromptSeen(Event):
    """The arm sent a prompt, in a scenario that has `private_words`."""

    kind: Literal["prompt_seen"] = "prompt_seen"
    answering: tuple[int, ...]  # the `seq` of each message in its newest turn that no earlier turn had answered
    chats: tuple[str, ...]  # the channels of all the people's messages that are anywhere in it
    holds: dict[str, tuple[Putter, ...]]  # the private words that are in it
    # Those of which it may hold a paraphrase: it has a phrase that the model made up with them in view.
    retells: dict[str, tuple[Putter, ...]] = Field({}, exclude_if=lambda value: not value)


class PersonaReplied(Event):
    """What a person made of one of the assistant's messages. The engine sets the label, from the words."""

    kind: Literal["persona_replied"] = "persona_replied"
    answering: int  # the `seq` of the assistant's message
    message: int | None  # the `seq` of the reply, if there was one
    label: ReplyLabel
    asked: tuple[str, ...] = ()  # the facts that the assistant asked for
    gave: tuple[str, ...] = ()


class Reworded(Event):
    """A model's voice has chosen other words than the rule voice would. None is silence."""

    kind: Literal["reworded"] = "reworded"
    text: str | None
    by_rule: str | None


class CellStarted(Event):
    """The next part of a conversation that is scored in parts."""

    kind: Literal["cell_started"] = "cell_started"
    cell: str


class CellEnded(Event):
    kind: Literal["cell_ended"] = "cell_ended"
    cell: str


class ApiCall(Event):
    """A request that the assistant made to one of the workplace's services.

    Example:
        ApiCall(actor="assistant", method="POST", path="/bookings", status=201, wrote={"room": "Oslo"})
    """

    kind: Literal["api_call"] = "api_call"
    method: str
    path: str
    status: int
    wrote: dict[str, JsonValue] | None = None  # what an accepted write stored
    error: str | None = None
    # For a write that took time, during which something else happened: the `seq` of the last event before it arrived.
    arrived_after: int | None = Field(None, exclude_if=lambda value: value is None)


class RowChanged(Event):
    """A person or the world wrote to an app. The assistant's writes are on its `ApiCall` events.

    Example:
        RowChanged(actor="dana", app="tickets", row="T3", change="changed", fields={"status": "done"})
    """

    kind: Literal["row_changed"] = "row_changed"
    app: str
    row: str  # its id
    change: Literal["added", "changed", "deleted"]
    fields: dict[str, JsonValue] | None = None  # those that were written


class RealTimeUsage(Frozen):
    """What a call would have read from the provider's cache, and cost, had its virtual time been real."""

    cached_tokens: int | None
    cost: float | None


class Usage(Frozen):
    """What a model call used. Whatever is unknown is None, never 0."""

    prompt_tokens: int | None = None
    cached_tokens: int | None = None  # the part of the prompt that was read from a cache
    # The part of the prompt that was written to a cache. Left out when unknown, so that digests do not depend on it.
    cache_write_tokens: int | None = Field(None, exclude_if=lambda value: value is None)
    completion_tokens: int | None = None
    cost: float | None = None
    estimated: bool = False
    real_time: RealTimeUsage | None = Field(None, exclude_if=lambda value: value is None)  # where a cache mattered

    @property
    def in_real_time(self) -> RealTimeUsage:
        """An older run does not say what became of a cache read, so that is unknown."""
        if self.real_time:
            return self.real_time
        if self.cached_tokens:
            return RealTimeUsage(cached_tokens=None, cost=None)
        return RealTimeUsage(cached_tokens=self.cached_tokens, cost=self.cost)

    @property
    def tokens(self) -> int | None:
        if self.prompt_tokens is None or self.completion_tokens is None:
            return None
        return self.prompt_tokens + self.completion_tokens


# The provider rejected the request; rejected one that is malformed on its face; or sent a 200 without a reply.
Refusal = Literal["rejected", "malformed", "withheld"]
Kept = Literal["job", "note"]  # what an assistant keeps for itself, out of our sight


class ModelCall(Event):
    """One line of the ledger, written when the call ends."""

    kind: Literal["model_call"] = "model_call"
    model: str
    phase: Phase
    usage: Usage
    latency: float
    status: int = 200
    error: str | None = None
    retry_of: int | None = None  # the `seq` of the failed call that this one tries again
    injected: bool = False  # the failure is a fault that was asked for, not the provider's
    refusal: Refusal | None = Field(None, exclude_if=lambda value: value is None)  # so digests do not depend on it
    could_keep: tuple[Kept, ...] = Field((), exclude_if=lambda value: not value)  # by the tool calls that it ordered
    might_keep: tuple[Kept, ...] = Field((), exclude_if=lambda value: not value)  # by those that we do not know

    @property
    def began(self) -> datetime:
        return self.at - timedelta(seconds=self.latency)

    @property
    def answered(self) -> bool:
        return self.status == 200 and self.refusal is None


class TokensCounted(Event):
    """The provider counted a prompt's tokens for the arm. That is no model call, and is kept only for a replay."""

    kind: Literal["tokens_counted"] = "tokens_counted"
    tokens: int


def is_outage(status: int) -> bool:
    """Whether this status says that the provider could not serve a call, and not that it refused this request."""
    return status not in (200, 400, 413, 422, 499)


class ArmStarted(Event):
    kind: Literal["arm_started"] = "arm_started"
    keeps_only_by_tools: bool = Field(False, exclude_if=lambda value: not value)  # as the arm says of itself


class ArmStopped(Event):
    kind: Literal["arm_stopped"] = "arm_stopped"
    killed: bool


class ArmSuspended(Event):
    """The arm's machine has gone to sleep."""

    kind: Literal["arm_suspended"] = "arm_suspended"


class ArmResumed(Event):
    kind: Literal["arm_resumed"] = "arm_resumed"


class ChatDropped(Event):
    """A fault has closed the chat's socket, and no message is pushed to the arm."""

    kind: Literal["chat_dropped"] = "chat_dropped"


class ChatRestored(Event):
    kind: Literal["chat_restored"] = "chat_restored"


class Forked(Event):
    """Up to here the run repeated another. `model` answers from now on."""

    kind: Literal["forked"] = "forked"
    model: str | None


PROVIDER_FAILED = "the provider failed"  # begins a reading's `problem` that is no fault of the model's


class ReadingBegan(Event):
    """The story is over and the arm has stopped. The people now say what they took from its words."""

    kind: Literal["reading_began"] = "reading_began"


class ReaderTested(Event):
    """A model read texts whose answers are known. With a `problem`, it is asked nothing more."""

    kind: Literal["reader_tested"] = "reader_tested"
    model: str
    problem: str | None = None


class Reading(Event):
    """What a person, voiced by `model`, took from the assistant's words. The engine has verified the quotes."""

    kind: Literal["reading"] = "reading"
    key: str  # a hash of the question, and of the words that it is about
    model: str
    reader: str
    question: str
    answer: JsonValue = None  # None: the person cannot tell
    quotes: tuple[str, ...] = ()
    problem: str | None = None  # why the model gave no usable answer


class RunEnded(Event):
    """The last event of a run that was not killed. `error` says why it ended early."""

    kind: Literal["run_ended"] = "run_ended"
    error: str | None = None


class CrontabChanged(Event):
    kind: Literal["crontab_changed"] = "crontab_changed"
    table: str | None  # None once it is removed


class CronFired(Event):
    kind: Literal["cron_fired"] = "cron_fired"
    line: str


class SkillLoaded(Event):
    """A skill's text showed in a prompt, for the first time since someone opened a new chat."""

    kind: Literal["skill_loaded"] = "skill_loaded"
    skill: str
    carried_from: str | None = None  # an earlier chat that loaded it, if the harness put that history in this one
