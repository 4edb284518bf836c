"""Edits that an eraser's damage is compared with. Each has its eraser's centre, and leaves the same rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from probeline.erasers.edit import Edit, Shift
from probeline.store.stream import Matrix, by_blocks, mean_of


class Movement(NamedTuple):
    """How an eraser moves its training rows."""

    share: float
    """The median row's squared displacement, as a share of its squared distance from the centre."""
    shift: np.ndarray
    """The vector that the eraser subtracts from the mean row."""
    scale: float
    """The typical displacement, as a multiple of the displacement of rows that no edit below has touched.

    It is 1 except in scrubbing.
    """

    @classmethod
    def of(cls, edit: Edit, x: Matrix, unedited: Matrix | None = None) -> "Movement":
        def distances(rows: Matrix, offset: Callable[[np.ndarray], Tensor]) -> np.ndarray:
            return by_blocks(lambda block: offset(block).norm(dim=1).numpy(), rows)

        moved = distances(x, edit.removed)
        share = np.median(np.square(moved / distances(x, edit.centred).clip(min=1e-30)))
        scale = 1 if unedited is None else moved.mean() / (distances(unedited, edit.removed).mean() or 1)
        return cls(float(share), edit.removed(mean_of(x)).numpy(), float(scale))


@dataclass(frozen=True, eq=False, kw_only=True)
class Matched(Edit):
    """A projection that is stretched or shortened for each row, so that the row moves as far as `eraser` moves it."""

    eraser: Edit
    scale: float

    def coordinates(self, x: np.ndarray | Tensor) -> Tensor:
        amounts, goal = super().coordinates(x), self.scale * self.eraser.removed(x).norm(dim=-1, keepdim=True)
        return amounts / amounts.norm(dim=-1, keepdim=True).clamp(min=torch.finfo(amounts.dtype).tiny) * goal


def _directions(width: int, count: int, draws: np.random.Generator) -> np.ndarray:
    return np.linalg.qr(draws.standard_normal((width, count))).Q


def random(edit: Edit, movement: Movement, draws: np.random.Generator) -> Edit:
    """Project out as many random directions as `edit` removes."""
    directions = _directions(len(edit.centre), edit.rank, draws)
    return Edit(edit.centre, directions, directions.T, limit=edit.limit)


def dropout(edit: Edit, movement: Movement, draws: np.random.Generator) -> Edit:
    """Project out as many random coordinates as `edit` removes directions."""
    directions = np.eye(len(edit.centre))[:, draws.permutation(len(edit.centre))[: edit.rank]]
    return Edit(edit.centre, directions, directions.T, limit=edit.limit)


def random_matched(edit: Edit, movement: Movement, draws: np.random.Generator) -> Edit:
    """Project out as many random directions as move a typical row as far as `edit` does, and match every row exactly.

    A match of the mean over all rows would be decided by the few that move furthest.
    """
    width = len(edit.centre)
    directions = _directions(width, int(np.clip(np.ceil(movement.share * width), 1, width)), draws)
    return Matched(edit.centre, directions, directions.T, eraser=edit, scale=movement.scale)


def mean_shift(edit: Edit, movement: Movement) -> Edit:
    """Move the rows' mean as `edit` does, and remove no information at all."""
    return Shift(edit.centre, np.zeros((len(edit.centre), 1)), movement.shift[None], limit=edit.limit)


CONTROLS = {"random": random, "random_matched": random_matched, "dropout": dropout}
