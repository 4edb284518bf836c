"""What all erasers share."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone

from probeline.erasers.edit import Edit
from probeline.probes.labelled import Labelled, encode, is_continuous

CHUNK = 8192


class Eraser(TransformerMixin, BaseEstimator):
    """`fit` sets `edit_`; `transform` applies it. A subclass writes `_fit`."""

    edit_: Edit

    def fit(
        self, x: np.ndarray, y: np.ndarray, dev: Labelled | None = None, device: str = "cpu", seed: int = 0
    ) -> Self:
        """Fit on rows (n, width) and their concept (n,): classes, or floats for a continuous one.

        `dev`, by default these rows, decides when an iterative eraser stops.
        """
        x, y = np.asarray(x), np.asarray(y)
        encode(x, y)
        self.edit_ = self._fit(x, y, dev or (x, y), device, seed)
        return self

    def _fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        raise NotImplementedError

    def transform(self, x: np.ndarray) -> np.ndarray:
        return self.edit_.apply(np.asarray(x))

    def twin(self) -> Self:
        """An unfitted eraser that removes as much as this one did, for the control task."""
        return clone(self)

    def summary(self) -> dict[str, Any]:
        """What there is to report about the fit, as JSON data."""
        return {"rank": self.edit_.rank}


def cross_covariance(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows' mean; Σxz, of (width, columns of z); and the most directions that Σxz can span.

    z is one-hot for classes, and standardised for a continuous concept.
    """
    classes, codes = encode(x, y)
    mean, continuous = np.asarray(x.mean(axis=0, dtype=np.float64)), is_continuous(y)
    standard = (y - y.mean()) / (y.std() or 1) if continuous else y
    sigma_xz = np.zeros((len(mean), 1 if continuous else len(classes)))
    for start in range(0, len(x), CHUNK):
        part = slice(start, start + CHUNK)
        z = standard[part, None] if continuous else codes[part, None] == np.arange(len(classes))
        sigma_xz += (x[part] - mean).T @ z / len(x)
    return mean, sigma_xz, 1 if continuous else len(classes) - 1
