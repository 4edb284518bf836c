"""Multinomial logistic regression: mean cross-entropy + penalty / 2 × |weights|², the intercept free.

The Hessian is close to (class covariance of the predictions) ⊗ (covariance of the features) + penalty.
Weights are kept in the features' eigenbasis, where that is cheap to invert and preconditions L-BFGS. A
change of basis, a scaling or a projection therefore acts on the weights, and never on the rows.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from probeline.probes.features import Basis, Features
from probeline.probes.lbfgs import Evaluation, minimise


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
    """Each task's loss at its point, from one pass over the rows that they share.

    Logits are relative to the last class's, so that class's weights and gradient need no product with the rows.
    """
    features, count = tasks[0].features, len(tasks[0].labels)
    fits = [task.weights(point - point[:, -1:]) for task, point in zip(tasks, points, strict=True)]
    weights = torch.cat([task_weights[:, :-1] for task_weights, _ in fits], 1).float()
    intercepts, sizes = [intercept.float()[:, None] for _, intercept in fits], [point.shape[1] - 1 for point in points]
    # Such narrow products are faster if each thread has rows of its own.
    threads = torch.get_num_threads() if weights.is_cpu and torch.get_num_threads() in (2, 4, 8, 16) else 1
    gradients = weights.new_zeros(threads, *weights.shape[::-1])
    values = weights.new_zeros(len(tasks), dtype=torch.float64)
    totals = weights.new_zeros(weights.shape[1], dtype=torch.float64)
    products = [weights.new_zeros(size + 1, size + 1, dtype=torch.float64) for size in sizes]
    for place, chunk in features.rows:
        rows = chunk.unflatten(0, (parts := math.gcd(threads, len(chunk)), -1))
        # The layout is (classes, rows), so that the softmax over classes is vectorised along the longer axis.
        errors = torch.bmm(rows, weights.expand(parts, -1, -1)).mT.contiguous()
        for number, (task, task_errors) in enumerate(zip(tasks, errors.split(sizes, 1), strict=True)):
            labels = task.labels[place].view(parts, 1, -1)
            log_p = pad(task_errors, (0, 0, 0, 1)).add_(intercepts[number]).log_softmax(1)
            values[number] -= log_p.gather(1, labels).sum()
            p = log_p.clamp_(min=-30).exp_()  # the floor avoids denormal numbers, which are slow
            products[number] += (p @ p.mT).sum(0)
            task_errors.copy_(p.scatter_(1, labels, -1.0, reduce="add")[:, :-1])
        gradients[:parts].baddbmm_(errors, rows)
        totals += errors.sum((0, 2))
    losses = []
    for task, point, value, slope, total, product in zip(
        tasks, points, values.tolist(), gradients.sum(0).split(sizes), totals.split(sizes), products, strict=True
    ):
        gradient = torch.cat([task.basis.vectors.T @ slope.T.double(), total[None]]) / count
        gradient = torch.cat([gradient, -gradient.sum(1, keepdim=True)], 1)
        losses.append(_Loss(point, value / count, gradient, (torch.diag(product.sum(1)) - product) / count))
    return losses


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
