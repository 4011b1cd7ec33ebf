"""What blocks a turn until a person answers: OpenCode's questions, and its requests for permission."""

import re
from dataclasses import dataclass

from arms.models.wire import Json

_CONSENT = re.compile(r"\W*(yes|ok|okay|sure|allow|approved?|go ahead)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    request: Json

    @property
    def text(self) -> str:
        return "\n\n".join(
            "\n".join(
                [each["question"], *(f"- {option['label']}: {option['description']}" for option in each["options"])]
            )
            for each in self.request["questions"]
        )

    def reply(self, words: str, framed: str) -> tuple[str, Json]:
        """The path and the body that answer it. One message answers all of its parts."""
        others = [["(see the first answer)"]] * (len(self.request["questions"]) - 1)
        return f"/question/{self.request['id']}/reply", {"answers": [[framed], *others]}


@dataclass(frozen=True)
class Permission:
    request: Json

    @property
    def text(self) -> str:
        return f"May I use {self.request['permission']} for {', '.join(self.request['patterns'])}? Say yes to allow it."

    def reply(self, words: str, framed: str) -> tuple[str, Json]:
        """A refusal with a message lets the turn go on; a bare one would end it."""
        body = {"reply": "once"} if _CONSENT.match(words) else {"reply": "reject", "message": framed}
        return f"/permission/{self.request['id']}/reply", body
