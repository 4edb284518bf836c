"""What can be predicted without a model, and the control task. Words are types, labels are integers from 0."""

from collections import Counter, defaultdict

import numpy as np

from probeline.seeds import uniform


def majority(labels: np.ndarray) -> int:
    return int(np.bincount(labels).argmax())


class WordIdentity:
    """Each word type's most frequent training label; the majority label for an unseen one."""

    def __init__(self, words: list[str], labels: np.ndarray) -> None:
        self._overall = np.bincount(labels)
        self._counts: dict[str, Counter[int]] = defaultdict(Counter)
        for word, label in zip(words, labels.tolist(), strict=True):
            self._counts[word][label] += 1

    def predict(self, words: list[str]) -> np.ndarray:
        # A tie goes to the label that is more frequent overall.
        best = {
            word: max(counts, key=lambda label: (counts[label], self._overall[label], -label))
            for word, counts in self._counts.items()
        }
        fallback = self._overall.argmax()
        return np.array([best.get(word, fallback) for word in words])

    def labels_seen(self, words: list[str]) -> np.ndarray:
        """How many labels each word had in training: 0 if unseen, 2 or more if ambiguous."""
        return np.array([len(self._counts.get(word, ())) for word in words])


def control_task(words: list[str], training_labels: np.ndarray, seed: int) -> np.ndarray:
    """Hewitt and Liang (2019): a fixed label for each word type, drawn from the training distribution.

    A word's label depends on nothing but itself and the seed, so it is the same in every split.
    """
    bounds = np.cumsum(np.bincount(training_labels)) / len(training_labels)
    draws = {word: uniform(seed, "control task", word) for word in set(words)}
    return np.searchsorted(bounds, [draws[word] for word in words], side="right")
