"""The questions that a scorer can put to a person, about what the assistant told them."""

from scorers.reading.moments import Moment
from scorers.reading.questions import Choice, Choices, Number, Range, Span, When
from scorers.reading.told import Told

__all__ = ["Choice", "Choices", "Moment", "Number", "Range", "Span", "Told", "When"]
