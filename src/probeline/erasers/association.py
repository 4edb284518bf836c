"""How strongly a property goes with the others in its corpus. Erasing one erases part of what goes with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from probeline.corpus.sentence import column_named
from probeline.probes.labelled import is_continuous
from probeline.store.rows import Rows

STRONG = 0.3
MOST_CLASSES = 100  # a column with more classes identifies its rows more than it describes them
LEAST_OVERLAP = 0.5
BINS = 5


class Association(NamedTuple):
    property: str
    strength: float
    """Cramér's V."""
    rows: int
    """The number of rows that have both properties."""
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
    if is_continuous(labels):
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


def strata_of(rows: Rows, property: str, continuous: Sequence[str]) -> np.ndarray:
    """The codes of another property for these rows. `continuous` names the dataset's quantities."""
    labels = rows.labels_of(property)
    return as_codes(pd.to_numeric(labels, errors="coerce") * 1.0 if column_named(property, continuous) else labels)


def associations(rows: Rows, continuous: Sequence[str], ignored: Sequence[str | None]) -> list[Association]:
    """Measure the association with each other property that most of these rows have. The strongest comes first."""
    names, property = {name for labels in rows.annotation["labels"] for name in labels}, rows.concept.property
    names -= {column_named(name, names) for name in (*ignored, property, property.partition("=")[0]) if name}
    codes, found = as_codes(rows.labels), []
    for name in sorted(names):
        other = strata_of(rows, name, continuous)
        if other.max() < MOST_CLASSES and (both := other >= 0).mean() >= LEAST_OVERLAP:
            a, b = codes[both], other[both]
            separable = max(explained(a, b), explained(b, a)) <= 0.5
            found.append(Association(name, cramers_v(a, b), int(both.sum()), separable))
    return sorted(found, key=lambda association: -association.strength)


def rival_among(found: Sequence[Association]) -> str | None:
    """Return the most strongly associated property, among the properties that can be told apart from this one."""
    return next((other.property for other in found if other.strength >= STRONG and other.separable), None)
