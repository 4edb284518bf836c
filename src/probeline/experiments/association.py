"""How strongly a property goes with the others in its corpus. Erasing one erases part of what goes with it."""

from itertools import chain

import numpy as np
import pandas as pd

from probeline.corpus.sentence import Annotation, column_named
from probeline.experiments.labels import word_labels

STRONG = 0.3
MOST_CLASSES = 100  # beyond this, a column names its rows more than it describes them
LEAST_OVERLAP = 0.5
BINS = 5


def cramers_v(a: np.ndarray, b: np.ndarray) -> float:
    """From 0 to 1, with Bergsma's (2013) correction, without which many classes alone would look like association."""
    counts, n = pd.crosstab(a, b).to_numpy(), len(a)
    if min(counts.shape) < 2 or max(counts.shape) >= n:
        return 0.0
    rows, columns = counts.shape
    phi2 = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    phi2 -= (rows - 1) * (columns - 1) / (n - 1)
    return float(np.sqrt(max(phi2, 0) / (min(size - (size - 1) ** 2 / (n - 1) for size in counts.shape) - 1)))


class Associations:
    """Over the training words, or sentences. A continuous property is cut into fifths."""

    def __init__(self, annotation: Annotation, continuous: list[str], by_sentence: bool, ignored: list[str]) -> None:
        self._annotation, self._continuous, self._words = annotation, continuous, 1 if by_sentence else None
        names = {name for labels in annotation["labels"] for name in labels}
        self._names = names - {column_named(name, names) for name in ignored if name}
        self._codes = {name: self._encode(name) for name in sorted(self._names)}

    def _encode(self, property: str) -> np.ndarray:
        sentences = range(len(self._annotation["words"]))
        labels = pd.Series(
            chain.from_iterable(word_labels(self._annotation, one, property)[: self._words] for one in sentences)
        )
        if column_named(property, self._continuous):
            labels = np.ceil(pd.to_numeric(labels, errors="coerce").rank(pct=True) * BINS)
        return pd.factorize(labels)[0]

    def of(self, property: str) -> dict[str, tuple[float, int]]:
        """For each other property, strongest first: Cramér's V, and the number of rows that have both."""
        own, found = self._encode(property), {}
        itself = {column_named(name, self._names) for name in (property, property.partition("=")[0])}
        for name, other in self._codes.items():
            both = (own >= 0) & (other >= 0)
            if name not in itself and other.max() < MOST_CLASSES and both.sum() >= LEAST_OVERLAP * (own >= 0).sum():
                found[name] = cramers_v(own[both], other[both]), int(both.sum())
        return dict(sorted(found.items(), key=lambda item: -item[1][0]))
