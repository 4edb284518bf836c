"""Random edits that an eraser's damage is compared with. Each has its eraser's centre."""

import numpy as np
import torch
from torch import Tensor

from probeline.erasers.edit import Edit, Shift


class Movement:
    """How far `edit` moves the rows that it meets, and how those spread around its centre."""

    def __init__(self, edit: Edit) -> None:
        self.edit, self.rows = edit, 0
        self._moved, self._removed = 0.0, np.zeros(len(edit.centre))
        self._products = torch.zeros(len(edit.centre), len(edit.centre), dtype=torch.float64)

    def add(self, x: np.ndarray | Tensor) -> "Movement":
        centred = self.edit.centred(x).double()
        self._products += (centred.T @ centred).cpu()
        removed = self.edit.removed(x).double()
        self._moved += float(removed.square().sum())
        self._removed += removed.sum(0).cpu().numpy()
        self.rows += len(x)
        return self

    @property
    def displacement(self) -> float:
        """The mean squared distance."""
        return self._moved / max(self.rows, 1)

    def mean_shift(self) -> Edit:
        """Moves the rows' mean as `edit` does, and removes no information at all."""
        centre = self.edit.centre
        return Shift(centre, np.zeros((len(centre), 1)), self._removed[None] / max(self.rows, 1))

    def along(self, directions: np.ndarray) -> np.ndarray:
        """The mean squared distance by which projecting out each column would move the rows."""
        return ((self._products.numpy() @ directions) * directions).sum(axis=0).clip(min=0) / max(self.rows, 1)


def _directions(width: int, count: int, draws: np.random.Generator) -> np.ndarray:
    return np.linalg.qr(draws.standard_normal((width, count))).Q


def random(edit: Edit, movement: Movement, draws: np.random.Generator) -> Edit:
    """Project out as many random directions as `edit` removes."""
    return Edit.projection(_directions(len(edit.centre), edit.rank, draws), edit.centre)


def dropout(edit: Edit, movement: Movement, draws: np.random.Generator) -> Edit:
    """The same, with coordinates for directions."""
    width = len(edit.centre)
    return Edit.projection(np.eye(width)[:, draws.permutation(width)[: edit.rank]], edit.centre)


def random_matched(edit: Edit, movement: Movement, draws: np.random.Generator) -> Edit:
    """Project out random directions until the rows move as far as under `edit`, in mean squared distance.

    The last direction is removed in part, to match exactly.
    """
    goal, everything = movement.displacement, _directions(len(edit.centre), len(edit.centre), draws)
    each = movement.along(everything)
    before = np.cumsum(each) - each
    count = int((before < goal).sum())
    directions, shares = everything[:, :count], np.ones(count)
    if goal > each.sum() > 0:  # an edit larger than the rows themselves: all directions overshoot alike
        shares *= np.sqrt(goal / each.sum())
    elif count and each[count - 1] > 0:
        shares[-1] = np.sqrt((goal - before[count - 1]) / each[count - 1])
    return Edit(edit.centre, directions * shares, directions.T)


CONTROLS = {"random": random, "random_matched": random_matched, "dropout": dropout}
