"""How strongly a property goes with the others in its corpus. Erasing one erases part of what goes with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from probeline.corpus.annotation import Annotation
from probeline.corpus.choices import chosen_words
from probeline.corpus.concept import Concept, OtherProperties
from probeline.corpus.labels import row_labels
from probeline.corpus.sentence import column_named

STRONG = 0.3
MOST_CLASSES = 100  # a column with more classes identifies its rows more than it describes them
LEAST_OVERLAP = 0.5
BINS = 5


class Association(NamedTuple):
    property: str
    strength: float
    """Cramér's V."""
    rows: int
    """The number of words, or sentences, that have both properties."""
    separable: bool
    """Whether each property leaves at least half of the other's entropy."""


def cramers_v(a: np.ndarray, b: np.ndarray) -> float:
    """Compute Cramér's V, from 0 to 1.

    It has Bergsma's (2013) correction, without which many classes alone would look like association.
    """
    counts, n = pd.crosstab(a, b).to_numpy(), len(a)
    if min(counts.shape) < 2 or max(counts.shape) >= n:
        return 0.0
    rows, columns = counts.shape
    phi2 = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    phi2 -= (rows - 1) * (columns - 1) / (n - 1)
    return float(np.sqrt(max(phi2, 0) / (min(size - (size - 1) ** 2 / (n - 1) for size in counts.shape) - 1)))


def as_codes(labels: np.ndarray) -> np.ndarray:
    """Number the classes from 0. A quantity is cut into fifths. A missing label is −1."""
    if labels.dtype.kind == "f":
        return pd.factorize(np.ceil(pd.Series(labels).rank(pct=True) * BINS))[0]
    return pd.factorize(pd.Series(labels).replace("", None))[0]


def joined(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A code for each pair of codes."""
    return a.astype(np.int64) * (int(b.max()) + 1) + b


def _entropy(codes: np.ndarray) -> float:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))


def explained(codes: np.ndarray, by: np.ndarray, strata: np.ndarray | None = None) -> float:
    """The share of the entropy of `codes` that is gone once `by` is known, within any `strata`."""
    known = 0 * codes if strata is None else strata
    before, after = (_entropy(joined(codes, given)) - _entropy(given) for given in (known, joined(by, known)))
    return 1 - after / before if before > 1e-12 else 1.0


def strata_of(labels: np.ndarray, is_quantity: bool) -> np.ndarray:
    """The codes of labels that are written as text."""
    return as_codes(pd.to_numeric(labels, errors="coerce") * 1.0 if is_quantity else labels)


def associations(annotation: Annotation, concept: Concept, others: OtherProperties) -> list[Association]:
    """Measure the association with each other property that most of the concept's words have, the strongest first.

    It depends on the split's labels alone, and on no model or cap, so a plan can tell which column an eraser reads.
    """
    places = [
        (sentence, word)
        for sentence, words in enumerate(annotation["words"])
        for word in range(1 if others.by_sentence else len(words))
    ]
    sentences, words = np.array(places).T
    labels = row_labels(annotation, sentences, words, property := concept.property, concept.label_of)
    carries = labels != ""
    if concept.at:
        chosen = [chosen_words(annotation, sentence, concept.at) for sentence in range(len(annotation["words"]))]
        carries &= [word in chosen[sentence] for sentence, word in places]
    names = {name for columns in annotation["labels"] for name in columns} if carries.any() else set()
    names -= {column_named(name, names) for name in (*others.ignored, property, property.partition("=")[0]) if name}
    codes, found = strata_of(labels[carries], concept.continuous), []
    for name in sorted(names):
        other = strata_of(
            row_labels(annotation, sentences, words, name, concept.label_of)[carries], others.is_quantity(name)
        )
        if other.max() < MOST_CLASSES and (both := other >= 0).mean() >= LEAST_OVERLAP:
            a, b = codes[both], other[both]
            separable = max(explained(a, b), explained(b, a)) <= 0.5
            found.append(Association(name, cramers_v(a, b), int(both.sum()), separable))
    return sorted(found, key=lambda association: -association.strength)


def rival_among(found: Sequence[Association]) -> str | None:
    """Return the most strongly associated property, among the properties that can be told apart from this one."""
    return next((other.property for other in found if other.strength >= STRONG and other.separable), None)
