"""RLACE (Ravfogel et al. 2022): the projection of a given rank that is worst for the best linear predictor."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser, cross_covariances
from probeline.erasers.rlace_settings import Rlace
from probeline.probes.labelled import Labelled, encode, is_continuous
from probeline.seeds import generator
from probeline.store.stream import mean_of

_DEFAULT = Rlace()
BATCH = 512


def onto_fantope(values: np.ndarray, rank: int) -> np.ndarray:
    """Return the eigenvalues nearest to `values` that lie in [0, 1] and sum to at most `rank`."""
    shifts = np.unique(np.r_[0, values, values - 1].clip(min=0))
    sums = (values - shifts[:, None]).clip(0, 1).sum(axis=1)
    return (values - np.interp(-rank, -sums, shifts)).clip(0, 1)


class RlaceEraser(Eraser):
    """Relaxed linear adversarial concept erasure (RLACE, Ravfogel et al. 2022).

    It looks for the projection of a given rank that is worst for the best linear predictor. In the loss of x (I − A) θ,
    the predictor's weights θ take steps of gradient descent, and the removed part A takes steps of projected ascent. A
    is relaxed to the convex hull of the projections, and rounded to the nearest one at the end.

    The gradient of A has low rank, so A is kept as its few eigenvectors and no step touches a (width, width) matrix.

    Parameters
    ----------
    rank : int or None, default None
        The number of directions to remove. By default it is one fewer than the number of classes, which is the least
        that can erase them, or 1 for a continuous concept.
    steps : int, default 1000
        The number of steps that θ and A each take.
    keep_mean : bool, default False
        Whether to project around the mean row, which then stays as it is. By default the projection is around the
        origin.

    Attributes
    ----------
    edit_ : Edit
        The fitted edit. `edit_.rank` is the number of directions that it removes.
    remaining_ : float
        The percentage of the squared covariance between the rows and the concept that the edit leaves.
    n_features_in_ : int
        The width of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import RlaceEraser
    >>> x = np.random.default_rng(0).normal(size=(400, 5))
    >>> y = np.arange(400) % 2
    >>> x[:, 3] += 6 * y  # unit 3 holds the class
    >>> def gap(rows):  # the distance between the class means
    ...     return round(float(np.linalg.norm(rows[y == 1].mean(0) - rows[y == 0].mean(0))), 1)
    >>> eraser = RlaceEraser(steps=200).fit(x, y)
    >>> gap(x), gap(eraser.transform(x)), eraser.edit_.rank
    (6.0, 0.0, 1)
    """

    def __init__(
        self, rank: int | None = _DEFAULT.rank, steps: int = _DEFAULT.steps, keep_mean: bool = _DEFAULT.keep_mean
    ) -> None:
        self.rank = rank
        self.steps = steps
        self.keep_mean = keep_mean

    def _fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        ((sigma_xz, most),) = cross_covariances(x, [y], mean := mean_of(x), device)
        rank, continuous = min(self.rank or most, len(mean)), is_continuous(y)
        rows = torch.tensor(x, dtype=torch.float32, device=device) - torch.tensor(mean, device=device).float()
        draws = generator(seed, "rlace")
        sample = rows[draws.permutation(len(rows))[: 4 * BATCH]]
        scale = float(torch.linalg.matrix_norm(sample, 2)) / len(sample) ** 0.5  # the largest deviation
        self.remaining_ = 0.0
        if scale <= 1e-6 * np.abs(mean).max() or not sigma_xz.any():
            return Edit.projection(np.zeros((len(mean), 0)), mean * self.keep_mean)
        rows /= scale
        signal = torch.tensor(sigma_xz / scale, device=device)
        prior = torch.tensor([1.0] if continuous else np.bincount(encode(x, y)[1]) / len(y), device=device).double()
        # Each class gets steps in proportion to its curvature, or rare classes would never be erased.
        speed = 0.5 / prior
        theta = torch.zeros_like(signal)
        vectors, values = signal[:, :0], signal.new_zeros(0)
        for step in range(self.steps):
            weights = theta - vectors @ (values[:, None] * (vectors.T @ theta))
            batch = rows[draws.integers(len(rows), size=BATCH)] if len(rows) > BATCH else rows
            output = (batch @ weights.float()).double()
            predicted = output if continuous else (output + prior.log()).softmax(1) - prior
            # The labels' part of the gradient comes from all rows, so the batch adds no noise once the predictor
            # is at chance.
            gradient = (batch.T @ predicted.float()).double() / len(batch) - signal
            theta = theta - speed * (gradient - vectors @ (values[:, None] * (vectors.T @ gradient)))
            # If `rank` is too low to erase the concept, the predictor never falls to chance. The game then converges
            # only if the steps shrink.
            rate = 1 / (1 + 10 * step / self.steps)
            size = (theta.norm(dim=0) * signal.norm(dim=0)).clamp(min=1e-30)
            ascent = -gradient * rate / (size if rank >= most else size.max())
            vectors, values = _ascend(vectors, values, ascent, theta, rank)
        removed = vectors[:, -rank:]
        self.remaining_ = 100 * float((signal - removed @ (removed.T @ signal)).square().sum() / signal.square().sum())
        return Edit.projection(removed.cpu().numpy(), mean * self.keep_mean)

    def summary(self) -> dict[str, Any]:
        """Return the facts about the fit that a study reports, as JSON data.

        Returns
        -------
        dict
            It holds "rank", and `remaining_` as "remaining_covariance".
        """
        return super().summary() | {"remaining_covariance": self.remaining_}


def _ascend(vectors: Tensor, values: Tensor, left: Tensor, right: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The eigenvectors and eigenvalues of A + sym(left rightᵀ), projected onto the Fantope."""
    basis, coordinates = torch.linalg.qr(torch.cat([vectors, left, right], 1))
    old_vectors, a, b = coordinates.split([vectors.shape[1], left.shape[1], right.shape[1]], 1)
    eigenvalues, rotation = torch.linalg.eigh(old_vectors * values @ old_vectors.T + (a @ b.T + b @ a.T) / 2)
    projected = torch.tensor(onto_fantope(eigenvalues.cpu().numpy(), rank), device=basis.device)
    kept = projected > 1e-9
    return basis @ rotation[:, kept], projected[kept]
