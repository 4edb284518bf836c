"""What all erasers share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin, clone
from torch import Tensor
from torch.nn.functional import one_hot

from probeline.erasers.edit import Edit
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import Labelled, as_array, checked, encode, is_continuous
from probeline.store.stream import Matrix, blocks, mean_of


class Eraser(TransformerMixin, BaseEstimator):
    """`fit` sets `edit_`; `transform` applies it. A subclass writes `_fit`."""

    edit_: Edit
    streams = False
    """Whether `_fit` takes rows that stay on disk."""

    @property
    def needs_dev(self) -> bool:
        """Whether `_fit` chooses anything by `dev`."""
        return False

    def fit(
        self,
        x: Matrix,
        y: np.ndarray,
        dev: Labelled | None = None,
        device: str = "cpu",
        seed: int = 0,
        groups: Any = None,
    ) -> Self:
        """Fit on rows (n, width) and their concept (n,): classes, or floats for a continuous one.

        `dev` decides when an iterative eraser stops. Without it, some of the rows' `groups` are held out for that.
        """
        x, y, dev = checked(x, y, dev, self.streams)
        encode(x, y)
        if dev is None and self.needs_dev:
            (x, y), dev = hold_out(x, y, groups)
        self.edit_ = self._fit(x, y, dev or (x, y), device, seed)
        return self

    def _fit(self, x: Any, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        raise NotImplementedError

    def transform(self, x: np.ndarray) -> np.ndarray:
        return self.edit_.apply(as_array(x))

    def twin(self) -> Self:
        """An unfitted eraser that removes as much as this one did, for the control task."""
        return clone(self)

    def summary(self) -> dict[str, Any]:
        """What there is to report about the fit, as JSON data."""
        return {"rank": self.edit_.rank}


def cross_covariance(
    x: Matrix, y: np.ndarray, device: str, also: Callable[[Tensor], None] | None = None
) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows' mean; Σxz, of (width, columns of z); and the most directions that Σxz can span.

    z is one-hot for classes, and standardised for a continuous concept. `also` sees the centred rows, in float64.
    """
    classes, continuous = np.unique(y), is_continuous(y)
    z = torch.tensor((y - y.mean()) / (y.std() or 1) if continuous else np.searchsorted(classes, y), device=device)
    mean = torch.tensor(mean_of(x), device=device)
    sums = mean.new_zeros(1 if continuous else len(classes), len(mean))
    for place, block in blocks(x):
        rows = torch.tensor(block, dtype=torch.float64, device=device).sub_(mean)
        sums += (z[None, place] if continuous else one_hot(z[place], len(classes)).T).double() @ rows
        if also:
            also(rows)
    return mean.cpu().numpy(), (sums.T / len(x)).cpu().numpy(), 1 if continuous else len(classes) - 1
