"""How many seeds and items it takes to find a difference 80% of the time, by a two-sided test at 5%."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.special import nctdtr, ndtri, stdtrit

from probeline.stats.measure import Measure, aligned

POWER = 0.8
MOST_SEEDS = 10**9


def seeds_needed(sd: float, difference: float) -> int:
    """The seeds needed in each of two families whose seeds vary by `sd`, for a t test on the current items."""

    def enough(seeds: int) -> bool:
        freedom, shift = 2 * seeds - 2, difference / max(sd, 1e-12) * math.sqrt(seeds / 2)
        # The distribution function gives NaN far in its tail.
        return not nctdtr(freedom, shift, stdtrit(freedom, 0.975)) > 1 - POWER

    return 2 + bisect_left(range(2, MOST_SEEDS), True, key=enough)


def items_needed(runs: Sequence[Measure], difference: float) -> float:
    """The items needed to tell apart two models that disagree on items as much as `runs` do. NaN if they never do.

    Given a single run, the two models are assumed to err independently, which gives a higher number.
    """
    units, influence = aligned(runs)
    influence = influence[:, units >= 0]
    variance = 2 * float(influence.var(0, ddof=1).sum() if len(runs) > 1 else np.square(influence).sum())
    needed = runs[0].n * variance * ((ndtri(0.975) + ndtri(POWER)) / difference) ** 2
    return math.ceil(needed) if variance > 1e-24 else math.nan
