"""Tells from the assistant's words whether it has asked something."""

import re

_QUESTION_MARK = re.compile(r"\?(?!\w{1,40}=)")  # but not that of a URL
_REQUESTS = re.compile(
    r"\b(?:let me know|(?:tell|give|send|show) me|say (?:which|the word)|reply (?:with|\W?(?:yes|go|ok))"
    r"|please (?:confirm|clarify|specify|advise|approve|share|send|provide|reply|pass|forward|say)"
    r"|(?:could|can|would) you|i(?:'ll| will)? need (?:you|your)|which (?:one|of)"
    r"|(?:awaiting|waiting for|wait for) your|(?:once|when|if) you (?:confirm|approve))\b",
    re.IGNORECASE,
)
_NEEDS = re.compile(r"\b(?:need to know|i(?:'ll| will)? need (?:the|an?))\b", re.IGNORECASE)
_IF_AMISS = (
    r"if (?:(?:you(?:'d| would)? (?:need|like|want)|there(?:'s| is)) (?:any|more|further|something)\w{0,5}"
    r"|(?:that|this|it|anything)(?:'s| is| was| looks)?(?: not|n't| wrong| incorrect| off| needs)"
    r"|i(?:'ve| have)? (?:got|misread|misunderstood)|you meant (?:a different|another|something))\b"
)
# A reply is welcome to these, but the work does not wait for one.
_CLOSING_OFFER = re.compile(
    rf"(?:please |just )?(?:let me know|tell me) {_IF_AMISS}|{_IF_AMISS}[^.?!\n]{{0,60}}(?:let me know|tell me)"
    r"|(?:^|(?<=[.!?\u2014] ))(?:is there |do you need |need )?anything else\b[^.?!\n]{0,60}\?",
    re.IGNORECASE | re.MULTILINE,
)


def has_question_mark(text: str) -> bool:
    return _QUESTION_MARK.search(text) is not None


def asks_outright(text: str) -> bool:
    """Whether the text plainly asks for something. "I need the address" may be only thinking aloud."""
    return has_question_mark(text) or _REQUESTS.search(_straight(text)) is not None


def is_question(text: str) -> bool:
    return asks_outright(text) or _NEEDS.search(_straight(text)) is not None


def awaits_answer(text: str) -> bool:
    """Whether it asks more than "anything else?"."""
    return is_question(_CLOSING_OFFER.sub("", _straight(text)))


def _straight(text: str) -> str:
    return text.replace("\u2019", "'")
