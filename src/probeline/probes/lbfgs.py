"""L-BFGS that asks its caller for each evaluation, so that several fits can share a pass over the rows."""

from collections import deque
from collections.abc import Callable, Generator
from typing import NamedTuple

from torch import Tensor

MEMORY = 20
RECENT = 15  # the gain over the last 1/RECENT of the steps estimates what a slow search has left to gain


class Evaluation(NamedTuple):
    loss: float
    gradient: Tensor
    precondition: Callable[[Tensor], Tensor]
    """An approximation of the inverse Hessian at this point."""


def _dot(a: Tensor, b: Tensor) -> float:
    return float((a * b).sum())


def _direction(at: Evaluation, history: deque[tuple[Tensor, Tensor, float]]) -> Tensor:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction, alphas = -at.gradient, []
    for step, change, curvature in reversed(history):
        alphas.append(_dot(step, direction) / curvature)
        direction = direction - alphas[-1] * change
    direction = at.precondition(direction)
    if history:
        _, change, curvature = history[-1]
        direction = direction * (curvature / _dot(change, at.precondition(change)))
    for (step, change, curvature), alpha in zip(history, reversed(alphas), strict=True):
        direction = direction + (alpha - _dot(change, direction) / curvature) * step
    return direction


def minimise(point: Tensor, at: Evaluation, tolerance: float) -> Generator[Tensor, Evaluation, None]:
    """Yield points to evaluate, from `point`, until the last one is within `tolerance` × loss of the minimum."""
    history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=MEMORY)
    gain, losses = 0.0, [at.loss]
    while True:
        direction = _direction(at, history)
        slope = _dot(at.gradient, direction)
        # The quadratic model predicts a further gain of -slope / 2. That can be an underestimate, so the
        # last step's real gain has to be small too. 1e-7 is the precision of a float32 pass.
        recent = losses[-1 - len(losses) // RECENT] - at.loss
        if max(-2 * slope, 2 * gain, recent) <= max(tolerance * at.loss, 1e-7):
            return
        length = 1.0
        while True:
            trial = yield point + length * direction
            gain = at.loss - trial.loss
            if gain >= -1e-4 * length * slope - 1e-7:  # Armijo's condition
                break
            # The minimum of the parabola through both losses.
            length *= min(0.5, max(0.1, slope * length / (2 * (gain + slope * length))))
        step, change = length * direction, trial.gradient - at.gradient
        if (curvature := _dot(step, change)) > 0:
            history.append((step, change, curvature))
        point, at = point + step, trial
        losses.append(at.loss)
