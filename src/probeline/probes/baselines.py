"""What can be predicted without a model, and controls. Words are types; labels are integers from 0 or floats."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from probeline.probes.labelled import is_continuous
from probeline.seeds import generator, uniform


def majority(labels: np.ndarray) -> float:
    """The most frequent label, or the mean if the labels are continuous."""
    return labels.mean() if is_continuous(labels) else int(np.bincount(labels).argmax())


class WordIdentity:
    """Predicts each word type's majority label in training, and the overall majority for an unseen word."""

    def __init__(self, words: list[str], labels: np.ndarray) -> None:
        self._labels = labels
        self._counts: dict[str, Counter[Any]] = defaultdict(Counter)
        for word, label in zip(words, labels.tolist(), strict=True):
            self._counts[word][label] += 1

    def predict(self, words: list[str]) -> np.ndarray:
        overall, fallback = Counter(self._labels.tolist()), majority(self._labels)

        def best(counts: Counter[Any]) -> float:
            if is_continuous(self._labels):
                return sum(label * count for label, count in counts.items()) / counts.total()
            # A tie goes to the label that is more frequent overall.
            return max(counts, key=lambda label: (counts[label], overall[label], -label))

        known = {word: best(counts) for word, counts in self._counts.items()}
        return np.array([known.get(word, fallback) for word in words])

    def labels_seen(self, words: list[str]) -> np.ndarray:
        """How many labels each word had in training: 0 if unseen, 2 or more if ambiguous."""
        return np.array([len(self._counts.get(word, ())) for word in words])


def control_task(words: list[str], training_labels: np.ndarray, seed: int) -> np.ndarray:
    """Hewitt and Liang (2019): a fixed label for each word type, drawn from the training distribution.

    A word's label depends on nothing but itself and the seed, so it is the same in every split.
    """
    draws = {word: int(uniform(seed, "control task", word) * len(training_labels)) for word in set(words)}
    return np.sort(training_labels)[[draws[word] for word in words]]


def random_vectors(words: list[str], width: int, seed: int) -> np.ndarray:
    """A control function (Pimentel et al. 2020): a fixed random vector for each word type, whatever its context."""
    vectors = {
        word: generator(seed, "control function", word).standard_normal(width, np.float32) for word in set(words)
    }
    return np.stack([vectors[word] for word in words])
