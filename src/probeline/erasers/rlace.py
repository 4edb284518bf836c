"""RLACE (Ravfogel et al. 2022): the projection of a given rank that is worst for the best linear predictor."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from probeline.config.methods import Rlace
from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser, cross_covariances
from probeline.probes.labelled import Labelled, encode, is_continuous
from probeline.seeds import generator
from probeline.store.stream import mean_of

_DEFAULT = Rlace()
BATCH = 512


def onto_fantope(values: np.ndarray, rank: int) -> np.ndarray:
    """The nearest eigenvalues in [0, 1] whose sum is at most `rank`."""
    shifts = np.unique(np.r_[0, values, values - 1].clip(min=0))
    sums = (values - shifts[:, None]).clip(0, 1).sum(axis=1)
    return (values - np.interp(-rank, -sums, shifts)).clip(0, 1)


class RlaceEraser(Eraser):
    """Gradient descent for the predictor's weights θ, and projected ascent for what is removed, A, in the loss of
    x (I − A) θ. A is relaxed to the convex hull of the projections, and rounded to the nearest one at the end.

    A's gradient has low rank, so A is kept as its few eigenvectors and no step touches a (width, width) matrix.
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
            # The labels' part of the gradient is exact, so the batch adds no noise once the predictor has lost.
            gradient = (batch.T @ predicted.float()).double() / len(batch) - signal
            theta = theta - speed * (gradient - vectors @ (values[:, None] * (vectors.T @ gradient)))
            # Below the concept's own rank the predictor never loses, and only shrinking steps settle.
            rate = 1 / (1 + 10 * step / self.steps)
            size = (theta.norm(dim=0) * signal.norm(dim=0)).clamp(min=1e-30)
            ascent = -gradient * rate / (size if rank >= most else size.max())
            vectors, values = _ascend(vectors, values, ascent, theta, rank)
        removed = vectors[:, -rank:]
        self.remaining_ = 100 * float((signal - removed @ (removed.T @ signal)).square().sum() / signal.square().sum())
        return Edit.projection(removed.cpu().numpy(), mean * self.keep_mean)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"remaining_covariance": self.remaining_}


def _ascend(vectors: Tensor, values: Tensor, left: Tensor, right: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The eigenvectors and eigenvalues of A + sym(left rightᵀ), projected onto the Fantope."""
    basis, coordinates = torch.linalg.qr(torch.cat([vectors, left, right], 1))
    old_vectors, a, b = coordinates.split([vectors.shape[1], left.shape[1], right.shape[1]], 1)
    eigenvalues, rotation = torch.linalg.eigh(old_vectors * values @ old_vectors.T + (a @ b.T + b @ a.T) / 2)
    projected = torch.tensor(onto_fantope(eigenvalues.cpu().numpy(), rank), device=basis.device)
    kept = projected > 1e-9
    return basis @ rotation[:, kept], projected[kept]
