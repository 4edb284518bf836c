"""Rows with class labels, as every estimator takes them."""

from typing import Any

import numpy as np

from probeline.errors import ProbelineError
from probeline.store.stream import Matrix, Stream

Labelled = tuple[Any, np.ndarray]
"""Rows (n, width), as an array or a stream, and their labels (n,)."""

UNSEEN = -1


def as_matrix(x: Any) -> Matrix:
    """A list or a data frame becomes an array."""
    return x if isinstance(x, Stream) else np.asarray(x)


def encode(x: Matrix, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them."""
    if np.ndim(x) != 2 or np.shape(y) != (len(x),) or not len(x):
        raise ProbelineError(f"expected rows (n, width) and n labels, but got {np.shape(x)} and {np.shape(y)}.")
    # A stream comes from a dump, which holds finite values only.
    if isinstance(x, np.ndarray) and not np.isfinite([np.min(x), np.max(x)]).all():
        raise ProbelineError("the rows hold NaN or infinite values. Remove them.")
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def codes_in(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each label's place in the sorted `classes`, or UNSEEN."""
    places = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    return np.where(classes[places] == y, places, UNSEEN)


def is_continuous(y: np.ndarray) -> bool:
    """Floats are quantities; integers and text are classes."""
    return y.dtype.kind == "f"
