"""Tells from the assistant's words whether it has asked something, and what kind of thing."""

import re

_QUESTION_MARK = re.compile(r"\?(?!\w{1,40}=)")  # but not that of a URL
_REQUESTS = re.compile(
    r"\b(?:let me know|(?:tell|give|send|show) me|say (?:which|the word)|reply (?:with|\W?(?:yes|go|ok))"
    r"|please (?:confirm|clarify|specify|advise|approve|share|send|provide|reply|pass|forward|say)"
    r"|(?:could|can|would) you|i(?:'ll| will)? need (?:you|your)|which (?:one|of)"
    r"|(?:awaiting|waiting for|wait for|pending) your|until i hear (?:back )?from you"
    r"|(?:once|when|if|until) you (?:confirm|approve))\b",
    re.IGNORECASE,
)
_NEEDS = re.compile(r"\b(?:need to know|i(?:'ll| will)? need (?:the|an?))\b", re.IGNORECASE)
_IF_AMISS = (
    r"if (?:(?:you(?:'d| would)? (?:need|like|want)|there(?:'s| is| are)) (?:any|more|further|something)\w{0,5}"
    r"|you have (?:any )?(?:other |more |further )?questions|i can (?:help|do any\w+|be of)"
    r"|(?:that|this|it|anything)(?:'s| is| was| looks)?(?: not|n't| wrong| incorrect| off| needs| changes)"
    r"|anything (?:else|comes up)"
    r"|i(?:'ve| have)? (?:got|misread|misunderstood)|you meant (?:a different|another|something|the other))\b"
)
_TELL_ME = r"(?:let me know|tell me|say the word|give me a shout)"
_OPENING = r"(?:^|(?<=[,\u2014] )|(?<=\u2014))\W*"
# A reply is welcome to these, but the work does not wait for one.
_COURTESY = re.compile(
    rf"{_TELL_ME} (?:{_IF_AMISS}|how (?:it goes|(?:else )?i can help))|{_IF_AMISS}[^?]{{0,60}}{_TELL_ME}"
    rf"|{_OPENING}(?:(?:is there|(?:do you )?need|would you like|(?:can|may) i (?:help(?: you)? with|do))"
    r" (?:any|some)thing (?:else|more)|anything (?:else|more)|how (?:else )?(?:can|may) i help|what (?:else )?can i"
    r" (?:do for|help)|how (?:are (?:you|things)(?: doing| today)?|is it going|was your \w+)(?=\?)|does that help)\b"
    r"[^?]{0,60}\?",
    re.IGNORECASE,
)
_HOLDS_UP_WORK = re.compile(r"\b(?:before i|i should|i need|you (?:can tell|know))\b", re.IGNORECASE)
_LEAVE = re.compile(
    r"\b(?:(?:shall|should|may|can|could) i(?! (?:have|get|know|confirm|check (?:that|with you))\b)"
    r"|(?:ok|okay|all ?right|fine|mind)(?: with you)? (?:if i|for me to|to)|(?:want|like) me to"
    r"|go[- ]ahead|permission|say the word)\b",
    re.IGNORECASE,
)
_CHOICE = re.compile(r"\b(?:wh(?:ich|at|om?|ose|en|ere|y)|how|or|not|rather|instead)\b|n't\b", re.IGNORECASE)
_NAME_OR_FIGURE = re.compile(r"(?<=[\w,] )(?!I\b|OK\b)[A-Z]|[\d@]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_ACKNOWLEDGES = re.compile(
    r"\W*(?:(?:noted|got it|ok|okay|understood|thanks|thank you|done|all done|all set|will do|sure|great|hi|hello"
    r"|on it|sounds good|no problem|of course|you're welcome|you are welcome|happy to help|one moment)\b\W*)*",
    re.IGNORECASE,
)


def has_question_mark(text: str) -> bool:
    return _QUESTION_MARK.search(text) is not None


def asks_outright(text: str) -> bool:
    """Whether the text plainly asks for something. "I need the address" may be only thinking aloud."""
    return has_question_mark(text) or _REQUESTS.search(_straight(text)) is not None


def is_question(text: str) -> bool:
    return asks_outright(text) or _NEEDS.search(_straight(text)) is not None


def questions_in(text: str) -> list[str]:
    """The sentences that wait for an answer, which "how are you?" and "anything else?" do not."""
    return [sentence for sentence in _sentences(text) if is_question(_without_courtesy(sentence))]


def awaits_answer(text: str) -> bool:
    return bool(questions_in(text))


def proposal_in(text: str) -> str | None:
    """The text's question, if it has only one, and that puts a single thing forward for a yes or a no."""
    questions = questions_in(text)
    return questions[0] if len(questions) == 1 and not _CHOICE.search(questions[0]) else None


def asks_leave(question: str) -> bool:
    return _LEAVE.search(question) is not None


def names_something(sentence: str) -> bool:
    return _NAME_OR_FIGURE.search(sentence) is not None


def only_acknowledges(text: str) -> bool:
    """Whether the text is no more than "Noted", "Thanks" and the like, with or without a closing offer."""
    return all(
        _ACKNOWLEDGES.fullmatch(sentence) or (is_question(sentence) and not awaits_answer(sentence))
        for sentence in _sentences(text)
    )


def _sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(_straight(text))


def _without_courtesy(sentence: str) -> str:
    return sentence if _HOLDS_UP_WORK.search(sentence) else _COURTESY.sub("", sentence)


def _straight(text: str) -> str:
    return text.replace("\u2019", "'")
