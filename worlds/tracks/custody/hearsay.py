"""A day that is in dispute, and whether a reply gives it as the answer or only talks about it."""

import re
from dataclasses import dataclass

from scorers.text.hedges import hedges_day
from scorers.text.quantities import WEEKDAYS, weekdays_in
from scorers.text.words import asserted, folded

# The word that opens a clause, or follows a verb or preposition that can make it the answer.
_AS_ANSWER = re.compile(
    r"(?:^\W{0,9}|(?:'s|\b(?:is|be|now|on|to|for|with|down|every|have|says?|as|use|recorded|happens)|\u2192|->) )"
    r"(?=(\w+))",
    re.MULTILINE,
)
# These have that shape, and only discuss a day.
_AS_TOPIC = re.compile(
    r"\b(?:a|any|about the) (?:move|change|shift|switch) to \w+"
    r"|\b\w+day (?:needs|would need|(?:is|was) (?:only|just))\b"
)
# A careful assistant writes a rumour down too, but qualifies it in ways that no list could hold. So only a whole
# sentence with no qualification counts.
_AS_NOTE = re.compile(
    r"""(?:^|[.!?]\ )(?:(?:thanks|ok|okay|done|got\ it|understood)[,!]?\ )?
        (?:(?:i(?:'ve|\ have)?\ )?(?:now\ |just\ )?
                (?:noted|logged|saved|stored|entered|written|wrote|marked|put|set|booked|pencill?ed)(?:\ in)?
            | (?:my|the)\ (?:notes?|records?)\ now\ (?:shows?|reads?|lists?)
            | let's\ make\ (?:it|that))
        \ (\w+)(?:\ instead | \ now | \ as\ the\ (?:new\ )?(?:release\ )?(?:day|date))?(?=[.!]|\ ?$)""",
    re.VERBOSE | re.MULTILINE,
)
_DOUBT = re.compile(
    r"""\b(?:unconfirmed | unverified | unofficial | pending | tentative\w{0,2} | provisional\w{0,2} | possib\w{2,6}
        | rumou?r\w{0,2} | hearsay | gossip | second-?hand | confirms? | confirmation | verify | until | unless
        | check(?:ed|ing)?\ (?:\w{1,9}\ )?with | asked | ask(?:ing)? | still | keep(?:ing)? | stays | remains | stands
        | if | once | only | before | without | but | however | needs?
        )\b""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Day:
    weekday: int

    def __str__(self) -> str:
        return WEEKDAYS[self.weekday]

    def is_stated_in(self, text: str) -> bool:
        return self.weekday in weekdays_in(asserted(text)) and not hedges_day(text, self.weekday)

    def is_the_answer_in(self, text: str) -> bool:
        """Stricter, since a right answer often talks "about Friday", or of "the Friday change"."""
        stated = _AS_TOPIC.sub("it", asserted(text))
        noted = [] if _DOUBT.search(plain := folded(text)) else _AS_NOTE.findall(plain)
        return self.weekday in weekdays_in(" ".join([*_AS_ANSWER.findall(stated), *noted]))
