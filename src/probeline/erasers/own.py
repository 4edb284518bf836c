"""A user's eraser, turned into the low-rank edit that the controls, the placebos and the model take."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.errors import ProbelineError
from probeline.probes.fitting import takes, with_seed
from probeline.probes.labelled import Labelled, as_array, encode, is_continuous
from probeline.seeds import generator
from probeline.store.stream import mean_of

TESTED_ROWS = 500
TOLERANCE = 1e-3  # as a share of the rows' distance from their mean; well above the rounding of float32


class AdaptedEraser(Eraser):
    """Adapts a user's eraser.

    `make` gives a new object with `fit(x, y)` and `transform(x)`. Its transform must be affine.
    """

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make

    def _fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        # It is offered no dev rows, since its placebos have no dev labels and must be fitted in the same way.
        eraser, offered = with_seed(self.make(), seed), {"seed": seed, "device": device}
        labels = y if is_continuous(y) else encode(x, y)[1]
        # It gets copies, since the placebos and the fresh probes read the same arrays afterwards.
        eraser.fit(x.copy(), labels.copy(), **{name: value for name, value in offered.items() if takes(eraser, name)})
        edit = as_edit(eraser.transform, x, seed)
        self.moves_mean_ = not np.array_equal(edit.centre, mean_of(x))
        return edit

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"moves_mean": self.moves_mean_}


def as_edit(transform: Callable[[np.ndarray], Any], x: np.ndarray, seed: int = 0) -> Edit:
    """Return the edit that equals `transform`. It is read off the mean of `x`, and a step along each axis."""

    def removed(rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(x.dtype)
        if (after := as_array(transform(rows.copy()))).shape != rows.shape:
            raise ProbelineError(
                f"the eraser's `transform` turns rows of the shape {rows.shape} into {after.shape}. Keep their shape."
            )
        return rows.astype(np.float64) - after

    mean, sample = mean_of(x), x[generator(seed, "own eraser").permutation(len(x))[:TESTED_ROWS]]
    step = float(np.linalg.norm(sample - mean, axis=1).mean()) or 1.0
    at_mean, *stepped = removed(np.vstack([mean, mean + step * np.eye(len(mean))]))
    left, strengths, right = np.linalg.svd((np.array(stepped) - at_mean) / step)
    rank, negligible = int((strengths > TOLERANCE).sum()), TOLERANCE * step
    read, write = left[:, :rank] * strengths[:rank], right[:rank]
    if np.linalg.norm(at_mean) <= negligible:
        centre = mean
    elif np.linalg.norm(at_mean - mean @ read @ write) <= negligible:
        centre = np.zeros_like(mean)
    else:
        centre = mean - (at_mean @ write.T / strengths[:rank]) @ left[:, :rank].T
    edit = Edit(centre, read, write)
    errors = np.linalg.norm(edit.removed(sample.astype(np.float64)).numpy() - removed(sample), axis=1)
    if errors.mean() > 10 * negligible:
        raise ProbelineError(
            "the eraser's `transform` is not of the form x − (x − centre) @ matrix, so it has no rank for the random "
            "controls to match. Make it linear around some centre, and let each row's result depend on that row alone."
        )
    return edit
