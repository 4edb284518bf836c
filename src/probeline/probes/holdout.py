"""The rows that stand in for `dev`, when a fit is given none."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from probeline.errors import ProbelineError
from probeline.probes.labelled import Labelled, as_labels, is_continuous
from probeline.seeds import generator
from probeline.store.stream import Matrix, blocks

SHARE = 0.15
STRETCHES = 100


def hold_out(x: Matrix, y: np.ndarray, groups: Any) -> tuple[Labelled, Labelled]:
    """The rows to fit on, and about 15% to choose by. No group and no row's copies are on both sides.

    Without `groups`, stretches of rows stand for them, since neighbouring rows are often of one sentence.
    """
    copies = _copies(x)
    if groups is None:
        distinct = copies.max() + 1
        units = copies * STRETCHES // distinct if distinct * SHARE >= 1 else 0 * copies
    else:
        units = as_labels(groups, len(y), "groups")
    chosen = _sample(np.unique(units, return_inverse=True)[1], y)
    held = chosen & ~np.isin(copies, copies[~chosen])
    if chosen.all() or not held.any() or not (is_continuous(y) or np.isin(y[held], y[~chosen]).any()):
        raise ProbelineError(
            f"these {'distinct rows' if groups is None else 'groups'} are too few to hold some out, which this fit "
            "needs for its penalty or to stop. Pass dev=(rows, labels)."
        )
    return (x[~chosen], y[~chosen]), (x[held], y[held])


def _copies(x: Matrix) -> np.ndarray:
    """A number for each row that only its exact copies share, counting from 0 in the order of the rows."""
    digests = [hashlib.blake2b(row.tobytes(), digest_size=16).digest() for _, block in blocks(x) for row in block]
    return pd.factorize(np.array(digests, object))[0]


def _sample(units: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows of evenly spaced units, in the order of their mean label, so that both sides have the labels alike."""
    sizes, ranks = np.bincount(units), np.unique(y, return_inverse=True)[1]
    order = np.lexsort((generator(0, "holdout").random(len(sizes)), np.bincount(units, ranks) / sizes))
    count = max(round(SHARE * len(sizes)), min(len(sizes) // 2, 2), 1)
    return np.isin(units, order[(2 * np.arange(count) + 1) * len(sizes) // (2 * count)])
