"""One model's answer to one question, as a word, an effect and a sentence (docs/report.md)."""

from collections.abc import Iterator
from typing import NamedTuple

from probeline.exhibits.summary import Number

ENCODED, IS_USED, BEHAVES, STABLE = "Encoded?", "Used?", "How does it behave?", "Stable?"


class Subject(NamedTuple):
    """A line of the grid. A diagnostic has no property and no view."""

    property: str
    dataset: str
    view: str


class Answer(NamedTuple):
    word: str
    tone: str
    """`yes`, `no`, `open` or `plain`."""
    sentence: str
    effect: Number = Number()
    unit: str = ""
    experiment: str = ""
    warning: str = ""
    detail: str = ""
    """What two seeds must share beside the word, to agree."""
    decided: bool = True
    """False where it only says that nothing was shown. Seeds that agree on that can still be far apart."""


Answers = Iterator[tuple[Subject, str, Answer]]
"""The answers, each with its model."""
