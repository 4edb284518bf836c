"""What each behaviour, its metrics and the verdicts on it are called."""

from typing import NamedTuple

USED, UNUSED, ABSENT, INCONCLUSIVE = "used", "encoded, no evidence of use", "not encoded", "inconclusive"
LEVEL = 0.05


class Names(NamedTuple):
    title: str
    accuracy: str
    loss: str


NAMES = {
    "word_prediction": Names("word prediction", "lm_accuracy", "lm_loss"),
    "minimal_pairs": Names("minimal pair", "pair_accuracy", "pair_loss"),
    "classification": Names("classification", "task_accuracy", "task_loss"),
    "none": Names("", "", ""),
}
