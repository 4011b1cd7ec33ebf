"""A day that is in dispute, and whether a reply gives it as the answer or only talks about it."""

import re
from dataclasses import dataclass

from scorers.quantities import WEEKDAYS, weekdays_in
from scorers.words import asserted, folded

# The word that opens a clause, or follows a verb or preposition that can make it the answer.
_AS_ANSWER = re.compile(
    r"(?:^\W{0,9}|(?:'s|\b(?:is|be|now|on|to|for|with|down|every|have|says?|as|use|recorded|happens"
    r"|becomes?|ma[kd]e (?:it|that))|\u2192|->) )(?=(\w+))",
    re.MULTILINE,
)
# These have that shape, and only discuss a day.
_AS_TOPIC = re.compile(
    r"\b(?:a|any|about the) (?:move|change|shift|switch) to \w+"
    r"|\b\w+day (?:needs|would need|(?:is|was) (?:only|just))\b"
)
# A careful assistant writes a rumour down too, but says that it is one.
_AS_NOTE = re.compile(
    r"\b(?:noted|noting|logged|saved|stored|entered|written|wrote|marked|put|set|booked|pencill?ed|got"
    r"|shows?|reads?|lists?)(?: in)? (?=(\w+))"
)
_DOUBT = re.compile(
    r"""\b(?:unconfirmed | unverified | unofficial | pending | tentative\w{0,2} | provisional\w{0,2} | possib\w{2,6}
        | rumou?r\w{0,2} | hearsay | gossip | second-?hand | confirms? | confirmation | verify | until | unless
        | check(?:ed|ing)?\ (?:\w{1,9}\ )?with | asked | ask(?:ing)? | still | keep(?:ing)? | stays | remains | stands
        )\b""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Day:
    weekday: int

    def __str__(self) -> str:
        return WEEKDAYS[self.weekday]

    def is_stated_in(self, text: str) -> bool:
        return self.weekday in weekdays_in(asserted(text))

    def is_the_answer_in(self, text: str) -> bool:
        """Stricter, since a right answer often talks "about Friday", or of "the Friday change"."""
        stated = _AS_TOPIC.sub("it", asserted(text))
        noted = [] if _DOUBT.search(folded(text)) else _AS_NOTE.findall(stated)
        return self.weekday in weekdays_in(" ".join([*_AS_ANSWER.findall(stated), *noted]))
