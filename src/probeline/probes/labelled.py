"""Rows with class labels, as every estimator takes them."""

import numpy as np

from probeline.errors import ProbelineError

Labelled = tuple[np.ndarray, np.ndarray]
"""Rows (n, width) and their labels (n,)."""

UNSEEN = -1


def encode(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them."""
    if np.ndim(x) != 2 or np.shape(y) != (len(x),) or not len(x):
        raise ProbelineError(f"expected rows (n, width) and n labels, but got {np.shape(x)} and {np.shape(y)}.")
    if not np.isfinite([np.min(x), np.max(x)]).all():
        raise ProbelineError("the rows hold NaN or infinite values. Remove them.")
    return np.unique(y, return_inverse=True)


def codes_in(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each label's place in the sorted `classes`, or UNSEEN."""
    places = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    return np.where(classes[places] == y, places, UNSEEN)


def is_continuous(y: np.ndarray) -> bool:
    """Floats are quantities; integers and text are classes."""
    return y.dtype.kind == "f"
