"""Random edits that an eraser's damage is compared with. Each has its eraser's centre."""

import numpy as np

from probeline.erasers.edit import Edit


def _directions(width: int, count: int, draws: np.random.Generator) -> np.ndarray:
    return np.linalg.qr(draws.standard_normal((width, count))).Q


def random(edit: Edit, x: np.ndarray, draws: np.random.Generator) -> Edit:
    """Project out as many random directions as `edit` removes."""
    return Edit.projection(_directions(x.shape[1], edit.rank, draws), edit.centre)


def random_matched(edit: Edit, x: np.ndarray, draws: np.random.Generator) -> Edit:
    """Project out random directions until the rows `x` move as far as under `edit`, in mean squared distance.

    The last direction is removed in part, to match exactly.
    """
    goal = edit.displacement(x).mean()
    everything = Edit.projection(_directions(x.shape[1], x.shape[1], draws), edit.centre)
    each = np.square(everything.coordinates(x)).mean(axis=0, dtype=np.float64)
    before = np.cumsum(each) - each
    count = int((before < goal).sum())
    directions = everything.read[:, :count]
    # All of each direction but the last; an edit beyond the whole space overshoots along the last.
    shares = np.ones(count)
    if count and each[count - 1] > 0:
        shares[-1] = np.sqrt((goal - before[count - 1]) / each[count - 1])
    return Edit(edit.centre, directions * shares, directions.T)


CONTROLS = {"random": random, "random_matched": random_matched}
