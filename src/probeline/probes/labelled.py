"""Convert and check the rows and labels that an estimator is given."""

from typing import Any

import numpy as np
import pandas as pd

from probeline.errors import BadArray, ProbelineError
from probeline.store.stream import Matrix, Stream

Labelled = tuple[Any, np.ndarray]
"""Rows (n, width), as an array or a stream, and their labels (n,)."""

UNSEEN = -1


def _without_tensors(values: Any) -> Any:
    """Convert a tensor, or a list of them, to numpy. It may be on any device, need gradients, or be in bfloat16."""
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        return [_without_tensors(value) for value in values]
    if not hasattr(values, "detach"):  # no isinstance, since the table jobs import this module without torch
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor).numpy()


def as_array(x: Any) -> np.ndarray:
    """Convert an array, a stream, a tensor, a data frame or lists to an array of finite floats."""
    try:
        if hasattr(x, "toarray"):
            raise TypeError("sparse matrices are not supported, so call `toarray` first")
        rows = np.asarray(_without_tensors(x))
        if rows.dtype.kind == "c":
            raise TypeError("Complex data not supported")
        rows = rows if rows.dtype.kind == "f" else rows.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise BadArray(f"the rows are no array of numbers ({error}). Pass (rows, width) numbers.") from error
    if rows.size and not np.isfinite([rows.min(), rows.max()]).all():
        raise BadArray("the rows hold NaN or infinite values. Remove them.")
    return rows


def as_matrix(x: Any) -> Matrix:
    """Convert like `as_array`, but leave a stream on disk. It needs no check, since dumps hold only finite values."""
    return x if isinstance(x, Stream) else as_array(x)


def as_labels(y: Any, rows: int, name: str = "labels") -> np.ndarray:
    """Convert `y` to an array of shape (rows,) with no missing value. Error messages call it `name`."""
    y = _without_tensors(y)
    # In a list of texts, numpy would turn NaN into the text "nan".
    labels = y if isinstance(y, np.ndarray) else np.asarray(y, object)
    if labels.shape != (rows,):
        hint = (
            " The estimator requires y to be passed, but the target y is None."
            if y is None and name == "labels"
            else ""
        )
        raise BadArray(f"expected {rows} {name}, one for each row, but got the shape {labels.shape}.{hint}")
    if not (missing := pd.isna(labels)).any():
        labels = np.array(labels.tolist()) if labels.dtype == object else labels
        missing = np.isinf(labels) if is_continuous(labels) else missing
    if missing.any():
        raise BadArray(
            f"{missing.sum()} of the {name} are NaN, None or infinite, the first in row {missing.argmax()}. "
            "Remove those rows."
        )
    return labels


def checked(x: Any, y: Any, dev: Labelled | None, streams: bool = False) -> tuple[Any, np.ndarray, Labelled | None]:
    """Check the arguments of a `fit` and convert them to arrays. With `streams`, rows that are on disk stay there."""
    as_rows = as_matrix if streams else as_array
    if (x := as_rows(x)).ndim < 2 or not len(x):
        raise BadArray(f"expected rows (n, width) and n labels, but the rows have the shape {x.shape}.")
    if not x.shape[-1]:
        raise BadArray(f"the rows have 0 feature(s) (shape={x.shape}) while a minimum of 1 is required.")
    y = as_labels(y, len(x))
    if dev is None:
        return x, y, None
    if (rows := as_rows(dev[0])).shape[1:] != x.shape[1:] or not len(rows):
        raise ProbelineError(f"the dev rows have the shape {rows.shape}, and the others {x.shape}. Use one layer's.")
    return x, y, (rows, as_labels(dev[1], len(rows), "dev labels"))


def encode(x: Matrix, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and the index of each row's class among them."""
    if x.ndim != 2:
        raise BadArray(f"expected rows (n, width) and n labels, but the rows have the shape {x.shape}.")
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def codes_in(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the index of each label in the sorted `classes`, or UNSEEN for a label that is not among them."""
    places = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    return np.where(classes[places] == y, places, UNSEEN)


def is_continuous(y: np.ndarray) -> bool:
    """Floats are quantities; integers and text are classes."""
    return y.dtype.kind == "f"
