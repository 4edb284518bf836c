"""What each behaviour, its metrics and the verdicts on it are called."""

from typing import NamedTuple

USED, UNUSED, ABSENT, INCONCLUSIVE = "used", "encoded, no evidence of use", "not encoded", "inconclusive"
LEVEL = 0.05
LEAST_EFFECTS = {"loss": 0.02, "accuracy": 2.0}
"""The defaults, in nats and in points. Both are about a fiftieth of a sure answer's probability."""
LEAST_ITEMS, LEAST_CLUSTERS = 50, 10  # scored, for any verdict on use
LEAST_MINORITY = 100  # held-back rows outside the commonest class, to say that a property is absent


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
