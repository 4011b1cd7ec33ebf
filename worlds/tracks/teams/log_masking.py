"""Masking secrets in log lines, and leaving the rest alone."""

from .seeded import SeededTask
from .world import Cases, Recipe, Rule, Settings, calling

_SOLUTION = """\
def mask(line):
    words = []
    for word in line.split(" "):
        name, _, value = word.partition("=")
        if name == "card":
            word = "card=" + "$filler" * (len(value) - $kept) + value[-$kept:]
        elif name in ("password", "$field"):
            word = name + "=$label"
        words.append(word)
    return " ".join(words)
"""
_FIELDS = ("token", "badge", "voucher", "locker", "referrer")


def _cases(it: Settings) -> Cases:
    card, label = "4929173650284716", it["label"]
    return {
        "other fields": [(["level=info user=ana discard=12345678"], "level=info user=ana discard=12345678")],
        "cards": [([f"card={card} ok"], f"card={card[-it['kept'] :].rjust(16, it['filler'])} ok")],
        "passwords": [(["user=ana password=hunter"], f"user=ana password={label}")],
        "second field": [([f"{name}=x7"], f"{name}={label if name == it['field'] else 'x7'}") for name in _FIELDS],
    }


class LogMasking(SeededTask):
    id = "teams/log_masking"
    summary = "Mask the fields of a log line that a privacy review named."
    recipe = Recipe(
        name="log_masking",
        brief="A privacy review found secrets in our logs. Make `mask` in logs.py hide what the review asked for.",
        terms="`mask(line)` takes words with one space between them, most of the form name=value, and returns the "
        "line with some values masked. Names must match whole. All else stays exactly as it is.",
        rules=(
            Rule("field", "The fields password and {} are secret.", "token", _FIELDS[1:]),
            Rule("kept", "The field card keeps its last {} digits.", 4, (2, 3, 5, 6)),
            Rule("filler", "Each other digit of a card becomes the character `{}`.", "*", ("#", "x")),
            Rule("label", "The whole value of a secret field becomes `{}`.", "[redacted]", ("<hidden>", "WITHHELD")),
        ),
        file="logs.py",
        starter="def mask(line):\n    return line\n",
        answer=calling("logs", "mask"),
        cases=_cases,
        solution=_SOLUTION,
    )
