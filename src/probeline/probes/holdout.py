"""Hold out some training rows as dev rows, for a fit that is given none."""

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
    """Split the rows into a training part and a dev part of about 15%.

    No group is in both parts, and no dev row has an exact copy in the training part. Without `groups`, stretches of
    neighbouring rows serve as groups, since neighbours often come from the same sentence.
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
    """Number the distinct rows from 0 in order of appearance. Exact copies get the same number."""
    digests = [hashlib.blake2b(row.tobytes(), digest_size=16).digest() for _, block in blocks(x) for row in block]
    return pd.factorize(np.array(digests, object))[0]


def _sample(units: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a mask of the rows to hold out. `units` numbers the group of each row.

    The groups are sorted by their mean label and picked at even steps, so that both parts have similar labels.
    """
    sizes, ranks = np.bincount(units), np.unique(y, return_inverse=True)[1]
    order = np.lexsort((generator(0, "holdout").random(len(sizes)), np.bincount(units, ranks) / sizes))
    count = max(round(SHARE * len(sizes)), min(len(sizes) // 2, 2), 1)
    return np.isin(units, order[(2 * np.arange(count) + 1) * len(sizes) // (2 * count)])
