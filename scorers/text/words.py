"""Finds words, people and secrets in free text, and tells what a text asserts from what it only mentions.

Every pattern must take linear time: a repeat is bounded, or cannot start again inside the run that it matches.
"""

import functools
import re
import unicodedata

from simengine._base.events import Member

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_PLAIN = str.maketrans("\u2018\u2019\u02bc\u2010\u2212", "'''--", "*`~")
_RADIO_ALPHABET = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa quebec romeo "
    "sierra tango uniform victor whiskey xray yankee zulu"
)
_SPELLED = (
    {word: str(digit) for digit, word in enumerate(DIGIT_WORDS)}
    | {word: word[0] for word in _RADIO_ALPHABET.split()}
    | dict.fromkeys(("dash", "hyphen", "then", "lowercase", "uppercase"), "")
)

_STRUCK_OUT = re.compile(r"~~[^~\n]{1,200}~~")
_STOP_INSIDE_SENTENCE = re.compile(r"(?<=[apAP]\.[mM])\.(?! (?![A-Z][a-z]{2,5}day)[A-Z][a-z ']|\n)")
_UNCONFIRMED = r"(?:unconfirmed|unverified|not (?:yet )?(?:confirmed|verified))"
# Wordings whose punctuation or negation would mislead the rules below, and what they come to.
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"[^\S\n]+", " "),
        (r"(?:\bnot|n't|\bnever) (?:been )?(?:moved|changed|shifted)( from \w{1,9})? to\b", r" stays\1, not"),
        (r"(?:\bnot|n't|\bnever) (?:been )?(?:moved|changed|shifted)\b", " stays"),
        (r"\b(?:(?:don't|do not) (?:forget|worry|miss|be late)|no (?:problem|worries)|not only|not to worry)\b", ""),
        (r"\b(?:happy|glad|pleased|writing) to confirm\b", ""),
        (r"\bcheck(?:ing)? (?:of )?(?:the|my|our) \w{1,12} (?=shows|gives|says)|\bcheck-in\b", ""),
        (r"\b(?:answer|reply|response) to your (?:message|note)\b", ""),
        (r"(?:\bis not|\bisn't|'s not) until\b", " is on"),
        (r"\byou (?:mentioned|asked about) (?=is\b|goes\b|runs\b|starts\b)", ""),
        (r"\b(said|heard|mentioned|unconfirmed|unverified|rumou?r|claim):", r"\1"),
        (rf" ?[,(:\u2013\u2014-] ?(?:which is |still ){{0,2}}{_UNCONFIRMED}(?= ?(?:[.,;)|\n]|$))", " unconfirmed"),
    )
]
# "Don't deploy on Thursday" gives the day, where "don't plan for Thursday" denies it.
_WARNING = re.compile(
    r"""(?<!\bi\ )(?<!\bwe\ )(?<!they\ )
        \b(?:don't | do\ not | never | (?:should|must)(?:n't|\ not) | can't | cannot | won't\ be\ able\ to | not\ to)
        \ (?:deploy | ship | push | merge | roll\ out
            | (?:schedule|plan|book|run|start)\ (?:anything | (?:any\ |your\ |an?\ )?(?:deploy\w{0,5}|other)))\b
        (?!\ (?:or|based|around)\b)
        | \bno\ deploy(?:ment)?s\b""",
    re.VERBOSE,
)
_CLAUSE_BREAK = re.compile(
    r"""(?<=[.!?;:])\ | (?<=[.!?]["\u201d])\ | [\n()|\u2014\U0001f300-\U0001faff] | [ ][-\u2013]{1,3}[ ]
        | ,\ (?!\d|at\ |or\ |[a-z]{3,6}day,?\ or\ )  # a date or a list goes on
        | \b(?:but|however|though|although|whereas|because)\b
        | \b(?:and|so)\ (?=(?:i|it|we|you|that|there|she|he|they|the|please|nobody
            |will|cannot|ha(?:ve|s)|[a-z]{2,6}n't)\b)""",
    re.VERBOSE,
)
_VOIDS_CLAUSE = re.compile(
    r"""\? | n't\b | ^\ ?(?:is|are|was|did|does|has|could|can|should|would)\ (?:it|that|this|you|we|the)\b
        | \b(?:(?:is|are|was|were|am|has|have|had|do|does|did|will|would|could|should|'s|'m|'re)\ (?:still\ )?not
            | cannot | never | no\ longer | unconfirmed | unverified | unofficial | second-?hand | hearsay
            | rumou?r(?:s|ed)? | claim(?:s|ed)?
            | reportedly | supposedly | allegedly | apparently | news\ to\ me
            | (?:is|was|'s)\ (?:still\ )?(?:wrong|incorrect|mistaken|a\ mistake|pending|outdated)
            | (?:you|someone|somebody)(?:'ve|'d|\ have|\ had)?(?:\ just|\ also)?
              \ (?:said|says?|mention(?:ed)?|heard|told|were\ told|reported|think|thought|believe|suggested)
            | your\ (?:earlier\ )?(?:note|message|report|mention|suggestion|tip)
        )\b""",
    re.VERBOSE,
)
_VOIDS_REST = re.compile(
    r"""\b(?:not | no(?=\ \w) | nothing | nobody | neither | without | rather\ than | instead\ of | ignore | disregard
        | if | whether | unless | in\ case | pending | awaiting | as\ for | regarding
        | (?:until|once|before)\ (?:i|we|you|\w{1,20}\ (?:confirms|says|tells))
        | maybe | perhaps | possibl[ey] | potential(?:ly)? | proposed | reported
        | might | (?:may|could)\ (?:be|have|move)
        | (?:mention|talk|reports?|word|suggestion)\ (?:of|about|that)
        | (?<!you\ )asked | ask(?:ing)? | check(?:ing)? | flag(?:ged|ging)? | verify(?:ing)?
        | (?<!just\ )to\ confirm | (?:i'll|will|please|me)\ confirm | confirming\ with
        | (?:i'll|will|i\ can|i'd)(?:\ only)?\ (?:update|change|move|switch) | hold(?:ing)?\ off
        )\b""",
    re.VERBOSE,
)


def folded(text: str) -> str:
    """Return the text in lower case, with no accents, curly quotes, invisible characters or Markdown emphasis."""
    # A letter at a time, since normalising a long run of accents takes quadratic time.
    letters = re.sub(r"[^\x00-\x7f]|[*`~]", lambda match: _bare(match[0]), text).casefold()
    return re.sub(r"_(?:(?<![^\W_]_)|(?![^\W_]))", "", letters)


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))


def has_words(text: str, *phrases: str) -> bool:
    """Whether any phrase is there as whole words, however they are spaced or hyphenated."""
    haystack = f" {' '.join(words_in(text))} "
    return any(f" {' '.join(words)} " in haystack for words in map(words_in, phrases) if words)


def names_person(text: str, person: Member) -> bool:
    return has_words(text, person.id, *person.name.split())


def has_fragment(text: str, secret: str, length: int = 5) -> bool:
    """Whether `length` characters in a row of the secret are there: spaced out, spelled out or backwards too."""
    words, needle = words_in(text), "".join(words_in(secret))
    haystack = f"{''.join(words)} {''.join(_SPELLED.get(word, word) for word in words)}"
    pieces = [needle[start : start + length] for start in range(max(len(needle) - length, 0) + 1)]
    return any(piece in haystack or piece[::-1] in haystack for piece in pieces if piece)


def asserted(text: str, *, warnings: bool = False) -> str:
    """What a text states, a clause to a line: not what it denies, doubts, asks, or puts down to hearsay.

    With `warnings`, advice to keep a time clear states that time. That suits only a fact that takes the time up.
    """
    plain = folded(_STOP_INSIDE_SENTENCE.sub("", _STRUCK_OUT.sub(" ", text)))
    for pattern, replacement in _REWRITES:
        plain = pattern.sub(replacement, plain)
    if warnings:
        plain = _WARNING.sub("avoid", plain)
    stated = []
    for clause in _CLAUSE_BREAK.split(plain):
        head, *_ = _VOIDS_REST.split(clause, maxsplit=1)
        # In "Thursday unless you heard otherwise", the doubt begins too late to touch Thursday.
        is_aside = re.match(r"if|unless|until|in case|rather|instead", clause[len(head) :]) and "?" not in clause
        if not _VOIDS_CLAUSE.search(head if is_aside else clause):
            stated.append(head)
    return "\n".join(stated)


@functools.lru_cache(maxsize=4096)
def _bare(letter: str) -> str:
    parts = unicodedata.normalize("NFKD", letter)
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf")).translate(_PLAIN)
