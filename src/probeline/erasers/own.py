"""A user's eraser, turned into the low-rank edit that the controls, the placebos and the model take."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.errors import ProbelineError
from probeline.probes.fitting import takes, with_seed
from probeline.probes.labelled import Labelled, as_array, codes_in, encode, is_continuous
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
        if not is_continuous(y):
            classes, y = encode(x, y)
            dev = dev[0], codes_in(classes, dev[1])
        eraser, offered = with_seed(self.make(), seed), {"dev": dev, "seed": seed, "device": device}
        # It gets a copy, since the placebos and the fresh probes read the same rows afterwards.
        eraser.fit(x.copy(), y, **{name: value for name, value in offered.items() if takes(eraser, name)})
        return as_edit(eraser.transform, x, seed)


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
    if np.linalg.norm(at_mean - mean @ read @ write) <= negligible < np.linalg.norm(at_mean):
        centre = np.zeros_like(mean)  # a projection through the origin, which gets the control `mean_shift`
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
