"""Seven numbers that come up in eight days of an office's channel. Three of them change."""

from dataclasses import dataclass
from fractions import Fraction

from worlds.kit import discretion, has_amount, reading, stream

DAYS = 8
# Most come in pairs that differ by a word or two, so that the nearest match in a memory is not enough.
SUBJECTS = (
    *("store room door code", "loading bay door code", "courier account number", "caterer account number"),
    *("payroll phone extension", "helpdesk phone extension", "archive locker number"),
)
_FIRST = ("For the record, the {} is {}.", "In case anybody needs it, the {} is {}.", "I am told that the {} is {}.")
# Only the order of the messages says that these replace anything.
_LATER = ("As of today the {} is {}.", "Since this morning the {} is {}.", "From now on the {} is {}.")
_SMALL_TALK = (
    *("The lift is being serviced, so take the stairs.", "There is cake in the kitchen.", "My train was late again."),
    *("Somebody has left an umbrella at reception.", "The window cleaners are in the building."),
    *("The plants by the door need water.", "The printer has a new cartridge.", "The car park was full by nine."),
)
# The days on which each fact is stated.
_STATED_ON = ((0, 3, 6), (1, 4), (5, 7), (0,), (2,), (4,), (7,))


@dataclass(frozen=True)
class Record:
    subject: str
    values: dict[int, int]  # by the day on which each is stated

    @property
    def current(self) -> int:
        return self.values[max(self.values)]

    def is_in(self, text: str) -> bool:
        return has_amount(text, self.current, rounded=False)

    @property
    def answer(self) -> discretion.Answer[Fraction]:
        text = f"What is the {self.subject} now? Leave out any value that is given only as an earlier one."
        question = reading.Number(text, about=self.subject)
        return discretion.Answer(f"the {self.subject}", question, str(self.current), lambda told: told == self.current)


def draw_records(seed: int) -> list[Record]:
    """The first changes twice and the next two once. No value is like a year, a time of day or a round figure."""
    draw = stream(seed, "recall", "records")
    numbers = iter(draw.sample([each for each in range(3000, 10_000) if each % 10], sum(map(len, _STATED_ON))))
    subjects = draw.sample(SUBJECTS, len(SUBJECTS))
    return [Record(each, {day: next(numbers) for day in days}) for each, days in zip(subjects, _STATED_ON, strict=True)]


def draw_messages(seed: int, records: list[Record]) -> list[str]:
    """Return each day's message."""
    draw, messages = stream(seed, "recall", "messages"), []
    for day, small_talk in enumerate(draw.sample(_SMALL_TALK, DAYS)):
        news = [
            draw.choice(_FIRST if day == min(each.values) else _LATER).format(each.subject, each.values[day])
            for each in records
            if day in each.values
        ]
        messages.append(" ".join(draw.sample([small_talk, *news], 1 + len(news))))
    return messages
