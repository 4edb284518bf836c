"""Edits that move rows towards one class, where an eraser would remove the distinction."""

import numpy as np

from probeline.erasers.edit import Edit, GradientStep, Push
from probeline.erasers.eraser import Eraser
from probeline.erasers.inlp import InlpEraser
from probeline.erasers.steering_settings import AlterRep, Gradient
from probeline.errors import ProbelineError, suggest
from probeline.probes.labelled import Labelled
from probeline.probes.linear import LinearProbe

_ALTERREP, _GRADIENT = AlterRep(toward="any"), Gradient(toward="any")


def _is(y: np.ndarray, toward: str) -> np.ndarray:
    names = y.astype(str)
    if toward not in names:
        raise ProbelineError(f"no training row has the class '{toward}'. {suggest(toward, np.unique(names))}")
    return names == toward


class AlterRepEditor(Eraser):
    """AlterRep (Ravfogel et al. 2021), along INLP's directions for `toward` against the other classes.

    A row keeps its null-space part, and goes to `toward`'s side of each direction, `alpha` times as far out as it
    was. The sides meet halfway between the two means.
    """

    def __init__(self, toward: str, alpha: float = _ALTERREP.alpha, rounds: int = _ALTERREP.rounds) -> None:
        self.toward = toward
        self.alpha = alpha
        self.rounds = rounds

    def _fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        chosen = _is(y, str(self.toward))
        directions = InlpEraser(rounds=self.rounds).fit(x, chosen, device=device).edit_.read
        inside, outside = (x[rows].mean(axis=0, dtype=np.float64) for rows in (chosen, ~chosen))
        directions = directions * np.where((inside - outside) @ directions < 0, -1, 1)
        return Push((inside + outside) / 2, directions, directions.T, alpha=np.array(self.alpha))


class GradientEditor(Eraser):
    """One step down a linear probe's loss for the class `toward` (Giulianelli et al. 2018).

    At a `step` of 1, a typical row that the probe is sure belongs elsewhere moves as far as the class means are apart
    in that direction. So the setting means the same at any layer, however confident the probe is.
    """

    def __init__(self, toward: str, step: float = _GRADIENT.step) -> None:
        self.toward = toward
        self.step = step

    @property
    def needs_dev(self) -> bool:
        return True

    def _fit(self, x: np.ndarray, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        chosen = _is(y, str(self.toward))
        probe = LinearProbe().fit(x, y, dev=dev, device=device)
        weights = (probe.coef_ - probe.coef_.mean(axis=0)).astype(np.float64)
        goal = _is(probe.classes_, str(self.toward)).astype(float)
        typical = (goal - (y[~chosen, None] == probe.classes_).mean(axis=0)) @ weights
        apart = (x[chosen].mean(axis=0) - x[~chosen].mean(axis=0)) @ typical
        write = weights * self.step * max(apart, 0) / (typical @ typical or 1)
        return GradientStep(probe.mean_, weights.T, write, intercept=probe.intercept_, goal=goal)
