"""Multinomial logistic regression: mean cross-entropy + penalty / 2 × |weights|², the intercept free.

The Hessian is close to (class covariance of the predictions) ⊗ (covariance of the features) + penalty.
Weights are kept in the features' eigenbasis, where that is cheap to invert and preconditions L-BFGS. A
change of basis, a scaling or a projection therefore acts on the weights, and never on the rows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from probeline.probes.lbfgs import Evaluation, minimise

CHUNK = 1024  # rows that stay in the CPU's cache between the forward and the backward product


class Basis(NamedTuple):
    """The features that a fit sees are `rows @ vectors`, uncorrelated and with these variances."""

    vectors: Tensor
    variances: Tensor


class Features:
    """Training rows, centred once so that float32 products lose nothing to a large mean."""

    def __init__(self, x: np.ndarray, device: torch.device) -> None:
        self.rows = torch.tensor(np.asarray(x), dtype=torch.float32, device=device)
        chunks = self.rows.split(CHUNK)
        self.mean = (torch.stack([chunk.double().sum(0) for chunk in chunks]).sum(0) / len(x)).float().double()
        self.rows -= self.mean.float()
        variance = torch.stack([chunk.square().sum(0) for chunk in chunks]).double().sum(0) / len(x)
        # A feature that varies by no more than its rounding error is constant.
        constant = variance.sqrt() <= 1e-6 * self.mean.abs()
        if constant.any():
            self.rows[:, constant] = 0
        self.variance = variance.masked_fill(constant, 0)
        # Only the speed of convergence depends on the covariance, so a sample of the rows will do.
        sample = self.rows[:: max(len(x) // (24 * self.rows.shape[1]), 1)].contiguous()
        self._covariance = (sample.T @ sample).double() / len(sample)
        self.chunks = self.rows.split(CHUNK if device.type == "cpu" else 128 * CHUNK)

    def basis(self, transform: Tensor) -> Basis:
        """For a fit on `rows @ transform`, with the penalty on the weights of those features."""
        variances, rotation = torch.linalg.eigh(transform.T @ self._covariance @ transform)
        return Basis(transform @ rotation, variances.clamp(min=0))


class _Loss(NamedTuple):
    """The cross-entropy at `point`, whose last row is the intercept."""

    point: Tensor
    value: float
    gradient: Tensor
    class_covariance: Tensor


class Task:
    """One set of labels (0 to K - 1, each present), and its current solution."""

    def __init__(self, features: Features, basis: Basis, labels: Tensor) -> None:
        self.features, self.basis, self.labels = features, basis, labels
        self.converged = True
        prior = torch.bincount(labels).double() / len(labels)
        start = prior.new_zeros(len(basis.variances) + 1, len(prior))
        start[-1] = prior.log() - prior.log().mean()
        self.start = start
        self.loss: _Loss | None = None

    def weights(self, point: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The (width, classes) weights and the intercept, for centred rows."""
        if point is None:
            point = self.loss.point if self.loss else self.start
        return self.basis.vectors @ point[:-1], point[-1]

    def evaluation(self, loss: _Loss, penalty: float) -> Evaluation:
        weights = torch.cat([loss.point[:-1], torch.zeros_like(loss.point[-1:])])
        # Adding one number to all logits changes nothing: give that direction a curvature, and stay out of it.
        classes = loss.point.shape[1]
        spread, rotation = torch.linalg.eigh(loss.class_covariance + 1 / classes)
        spread = spread.clamp(min=1e-7)
        curvature = torch.cat([torch.outer(self.basis.variances, spread) + penalty, spread[None]])

        def precondition(gradient: Tensor) -> Tensor:
            step = (gradient @ rotation / curvature) @ rotation.T
            return step - step.mean(1, keepdim=True)

        value = loss.value + penalty / 2 * float(weights.square().sum())
        return Evaluation(value, loss.gradient + penalty * weights, precondition)


def _pass(tasks: Sequence[Task], points: Sequence[Tensor]) -> list[_Loss]:
    """Each task's loss at its point, from one pass over the rows that they share."""
    features = tasks[0].features
    parts = [task.weights(point) for task, point in zip(tasks, points, strict=True)]
    weights, intercepts = (torch.cat(part, dim=-1).float() for part in zip(*parts, strict=True))
    sizes = [point.shape[1] for point in points]
    gradient = torch.zeros_like(weights)
    values = weights.new_zeros(len(tasks), dtype=torch.float64)
    totals = torch.zeros_like(intercepts, dtype=torch.float64)
    products = [weights.new_zeros(size, size, dtype=torch.float64) for size in sizes]
    start = 0
    for rows in features.chunks:
        # Classes by rows: a softmax down the columns is vectorised along the long side.
        logits = torch.addmm(intercepts, rows, weights).T.contiguous()
        for number, (task, own) in enumerate(zip(tasks, logits.split(sizes), strict=True)):
            labels = task.labels[None, start : start + len(rows)]
            log_p = own.log_softmax(0)
            values[number] -= log_p.gather(0, labels).sum()
            torch.exp(log_p.clamp_(min=-30), out=own)  # the floor avoids denormal numbers, which are slow
            products[number] += own @ own.T
            own.scatter_(0, labels, -1.0, reduce="add")
        gradient.addmm_(rows.T, logits.T)
        totals += logits.sum(1)
        start += len(rows)
    return [
        _Loss(
            point,
            float(value) / start,
            torch.cat([task.basis.vectors.T @ slope.double(), total[None]]) / start,
            (torch.diag(product.sum(1)) - product) / start,
        )
        for task, point, value, slope, total, product in zip(
            tasks, points, values, gradient.split(sizes, 1), totals.split(sizes), products, strict=True
        )
    ]


def solve(
    tasks: Sequence[Task],
    penalty: float,
    tolerance: float,
    max_passes: int,
    give_up: Callable[[], bool] | None = None,
) -> None:
    """Move each task from its current solution to the one for `penalty`. The tasks share their features.

    `give_up` is asked every few passes whether the solution is still wanted.
    """
    if fresh := [task for task in tasks if task.loss is None]:
        for task, loss in zip(fresh, _pass(fresh, [task.start for task in fresh]), strict=True):
            task.loss = loss
    searches, points, best = {}, {}, {}
    for task in tasks:
        assert task.loss is not None
        at = task.evaluation(task.loss, penalty)
        searches[task], best[task] = minimise(task.loss.point, at, tolerance), at.loss
        if (point := next(searches[task], None)) is not None:
            points[task] = point
    for done in range(max_passes):
        if not points or (give_up and done and done % 4 == 0 and give_up()):
            break
        active = list(points)
        for task, loss in zip(active, _pass(active, list(points.values())), strict=True):
            at = task.evaluation(loss, penalty)
            if at.loss <= best[task]:
                task.loss, best[task] = loss, at.loss
            try:
                points[task] = searches[task].send(at)
            except StopIteration:
                del points[task]
    for task in tasks:
        task.converged = task not in points
