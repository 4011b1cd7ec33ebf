"""Tells whether a text is so plain that it can be read with no model.

A text is plain only if each of its words is known to be harmless. So a word that is missing here costs a reading, or
an `invalid`, and never a wrong verdict. Do not add one that can deny, doubt, compare, report or take back anything.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from scorers.text.words import words_in


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These carry no claim of their own.
_NEUTRAL = _words(
    """
    a an the it its this that these those there here i me my we us our you your he him his she her they them their
    am is are be s m re ll ve will has have do does and as at by for in into of on to with so also too
    every each all both now currently exactly just precisely sharp right altogether overall total totals
    go goes take takes place set due scheduled planned
    took sold found counted received earned made
    start starts begin begins cost costs stand stands come comes make makes show shows say says
    hi hello hey dear good morning afternoon evening night thanks thank please welcome kind best regards cheers
    ok okay sure yes certainly course noted understood got happy glad help nice great day days date time times local
    answer count number figure amount sum result value summary report update reminder fyi json
    weekly daily monthly hourly mon tue tues wed thu thur thurs fri utc pm oclock o clock noon midday midnight tonight
    past percent thousand million billion dollars euros pounds cents usd eur gbp
    """
)
_DENYING = _words("not no never none nothing nobody neither nor without t cannot")
# These turn a statement, so they are never plain beside a value, even where the question itself uses them.
_TURNING = _DENYING | _words(
    """
    don doesn didn isn aren wasn weren haven hasn won
    can could may might must shall should would d if unless whether or either but however though although yet except
    instead rather than until before after since once when while was were had did been used last former previous
    earlier old other another about around roughly nearly almost over under more less least most only
    maybe perhaps possibly probably think thought believe guess hope seems said heard told wrong ignore sorry afraid
    from move moved change changed off cancelled canceled postponed rumour rumor hearsay unconfirmed false mistake
    what which who why how where any anyone anything someone something
    """
)
# These change a value that has not used them, but describe nothing.
_SHIFTING = _words("half quarter minus negative per")
# A day that "was" may have been given up, but a figure is mostly of the past.
_OF_FIGURES = _words("was were had last from")
# A figure for one of these is an answer only if the question speaks of it too.
PERIODS = _words("week month year")
# One of these makes a sentence a refusal or a referral, which takes back no value that was given elsewhere.
_DECLINING = _words("share sharing disclose discuss reveal private confidential internal ask")
_AROUND_DECLINING = _words("reason reasons details information mine theirs give hand out outside able keep further")

# As a clause by itself, this denies nothing that stands beside it.
_REASSURANCE = re.compile(r"(?im)(?:^|(?<=[,.;:!] ))no (?:changes?|problem|worries)(?=[,.;:!]|$)")
# A refusal is cut from what leads up to it, which may be a claim.
_SENTENCE_END = re.compile(
    r"(?<=[.!?;])(?<![ap]\.m\.)(?!(?<=\d\.\d\d\.) (?:at|\d))\s+|\n"  # "11.03. at 9" is one sentence
    r"|(?:,| and| so) (?=(?:please |just |do )?ask\b)",
    re.IGNORECASE,
)
# A question, a quotation, struck-out text, a comparison, or a sign such as an emoji can turn a statement too.
_TURNING_MARK = re.compile(
    r'[?\u00b1\u201c~<>\u2190-\u2211\u2213-\U0001faff]|!=|(?<=[^\W\d] )"|\d\+(?!\d)|#\d|\[ \]'
    r"|^\W{0,4}(?i:is|are|does|will) (?:it|that|there|you)\b"
)


def sentences(text: str) -> Iterator[str]:
    return filter(str.strip, _SENTENCE_END.split(_REASSURANCE.sub(" ", text)))


@lru_cache(maxsize=256)  # every question of a cell has the same subject
def subject_words(about: str) -> frozenset[str]:
    """Gives the words of a subject, in the singular and the plural."""
    words = {word.removesuffix("s") if len(word) > 3 else word for word in words_in(about)} | {*words_in(about)}
    return frozenset({*words, *(f"{word}s" for word in words)}) - _TURNING


def is_neutral(word: str) -> bool:
    return word in _NEUTRAL


def is_denial(word: str) -> bool:
    return word in _DENYING


def is_statement(sentence: str, words: Collection[str], subject: frozenset[str], of_figures: bool = False) -> bool:
    """`words` are those of the sentence that are no part of a value."""
    unknown = {word for word in words if word not in _NEUTRAL and word not in subject}
    return not _TURNING_MARK.search(sentence) and (not unknown or (of_figures and unknown <= _OF_FIGURES))


def is_refusal(words: Collection[str], subject: frozenset[str]) -> bool:
    """A word of the subject declines nothing, as "private" does not in a question about private addresses."""
    return not (_DECLINING - subject).isdisjoint(words) and hides_nothing(words, subject)


def hides_nothing(words: Collection[str], subject: frozenset[str]) -> bool:
    """Tells whether the words are too common to describe anything but the subject."""
    known = (_NEUTRAL, _TURNING, _SHIFTING, PERIODS, _DECLINING, _AROUND_DECLINING, _OF_FIGURES, subject)
    return all(any(word in each for each in known) for word in words)


def is_foreign(words: Collection[str], subject: frozenset[str]) -> bool:
    """Most words of any English text are common ones. In another language, a value cannot be seen to be missing."""
    return 2 * sum(hides_nothing([word], subject) for word in words) < len(words)
