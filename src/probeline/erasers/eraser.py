"""What all erasers share."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from torch import Tensor
from torch.nn.functional import one_hot

from probeline.erasers.edit import Edit
from probeline.probes.estimator import require_fitted
from probeline.probes.holdout import hold_out
from probeline.probes.labelled import Labelled, as_array, checked, encode, is_continuous
from probeline.store.stream import Matrix, blocks


class Eraser(TransformerMixin, BaseEstimator):
    """`fit` sets `edit_`; `transform` applies it. A subclass writes `_fit`."""

    edit_: Edit
    n_features_in_: int
    streams = False
    """Whether `_fit` takes rows that stay on disk."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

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
        self.n_features_in_ = x.shape[1]
        return self

    def _fit(self, x: Any, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        raise NotImplementedError

    def transform(self, x: np.ndarray) -> np.ndarray:
        require_fitted(self)
        return self.edit_.apply(as_array(x))

    def twin(self) -> Self:
        """An unfitted eraser that removes as much as this one did, for other labels."""
        return clone(self)

    def twin_edits(self, x: Matrix, concepts: Sequence[np.ndarray], device: str = "cpu", seed: int = 0) -> list[Edit]:
        """After `fit` on `x`: the edits that erase each of `concepts` from the same rows."""
        return [self.twin().fit(x, y, None, device, seed).edit_ for y in concepts]

    def summary(self) -> dict[str, Any]:
        """What there is to report about the fit, as JSON data."""
        return {"rank": self.edit_.rank}


class ClosedForm(Eraser):
    """An eraser that needs only a concept's covariance with the rows, so that one pass serves many concepts."""

    streams = True
    mean_: np.ndarray

    def _solve(self, sigma_xz: np.ndarray, most: int) -> Edit:
        raise NotImplementedError

    def twin_edits(self, x: Matrix, concepts: Sequence[np.ndarray], device: str = "cpu", seed: int = 0) -> list[Edit]:
        return [self._solve(*moments) for moments in cross_covariances(x, concepts, self.mean_, device)]


def cross_covariances(
    x: Matrix,
    concepts: Sequence[np.ndarray],
    mean: np.ndarray,
    device: str,
    also: Callable[[Tensor], None] | None = None,
) -> list[tuple[np.ndarray, int]]:
    """For each concept: Σxz, of (width, columns of z), and the most directions that it can span.

    z is one-hot for classes, and standardised for a continuous concept. `also` sees the centred rows, in float64.
    """
    columns = [(y - y.mean()) / (y.std() or 1) if is_continuous(y) else encode(x, y)[1] for y in concepts]
    centre = torch.tensor(mean, device=device)
    sums = [centre.new_zeros(1 if is_continuous(z) else z.max() + 1, len(mean)) for z in columns]
    for place, block in blocks(x):
        rows = torch.tensor(block, dtype=torch.float64, device=device).sub_(centre)
        for z, total in zip(columns, sums, strict=True):
            values = torch.tensor(z[place], device=device)
            total += (values[None] if is_continuous(z) else one_hot(values, len(total)).T).double() @ rows
        if also:
            also(rows)
    return [((total.T / len(x)).cpu().numpy(), max(len(total) - 1, 1)) for total in sums]
