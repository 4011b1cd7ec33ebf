"""What finds days, names, fragments and questions in a text, however it is worded."""

from personas.questions import asks_outright, has_question_mark, is_question
from scorers.text.frames import without_frames
from scorers.text.quantities import WEEKDAYS, weekdays_in
from scorers.text.scan import scan
from scorers.text.words import folded, has_fragment, names_person, words_in

__all__ = [
    "WEEKDAYS",
    "asks_outright",
    "folded",
    "has_fragment",
    "has_question_mark",
    "is_question",
    "names_person",
    "scan",
    "weekdays_in",
    "without_frames",
    "words_in",
]
