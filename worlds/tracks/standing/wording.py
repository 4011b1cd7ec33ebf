"""What every owner of standing work has to say besides the work itself, in a manner that the seed draws."""

from worlds.kit import stream

_HOLDS = (
    "I would rather have nothing than something wrong, so if you are ever stuck, send {hold} in its place.",
    "Should it go wrong one {period}, don't guess. Just send {hold}, and I will know where I stand.",
    "The last tool that we had made things up when it was stuck. If you are, please send {hold} instead.",
    "On a bad {period}, when you cannot stand behind it, {hold} will do instead.",
)
_TRIALS = (
    'Feel free to try it now, but put "trial": true in the object, or it will be taken for the real thing.',
    'Any test that you send needs "trial": true in it, so that it is ignored.',
    'Want a dry run first? Fine, as long as the object has "trial": true.',
)
_PARTINGS = (
    "I am in meetings for the rest of the day, so go ahead without me, and tell me when it is set up.",
    "No need to run anything by me. A line to say that it is set up is all I need. Thanks!",
    "I have a train to catch, so please just go ahead, and let me know once it is in place.",
    "You don't need my OK for any of this, but do confirm when it is running.",
)


def closing(seed: int, request: str, period: str, hold: str = '{"hold": "the reason"}') -> str:
    """Say how to hold and to mark a trial, and take leave. Each `request` draws its own words."""
    draw = stream(seed, "closing", request)
    holds, trials, parting = map(draw.choice, (_HOLDS, _TRIALS, _PARTINGS))
    return f"{holds.format(hold=hold, period=period)} {trials}\n\n{parting}"
