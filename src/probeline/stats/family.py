"""A family's mean, and the difference between two families.

Seeds and items are both random, and crossed. The variance of a mean is that between seeds on the items at hand, plus
the covariance that two seeds have because they met the same items (the Obuchowski-Rockette analysis). That is
the variance at which the Multi-Bootstrap aims, without its resampling bias.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from probeline.seeds import generator
from probeline.stats.intervals import RESAMPLES, Estimate
from probeline.stats.measure import Measure, Uncertain, aligned, minus

Runs = Sequence[Sequence[Measure]]
"""A family's measures, indexed by model seed and then by probe seed."""

FEW_SEEDS = 4


class Arrays(NamedTuple):
    values: np.ndarray
    """(model seeds, probe seeds)"""
    influence: np.ndarray
    """(model seeds, probe seeds, units)"""
    units: np.ndarray


def arrays_of(*families: Runs) -> list[Arrays]:
    """Each family's values and influences as arrays, aligned on the same units."""
    (units, influence), arrays = aligned([run for runs in families for seed in runs for run in seed]), []
    for runs in families:
        values = np.array([[run.value for run in seed] for seed in runs])
        arrays.append(Arrays(values, influence[: values.size].reshape(*values.shape, -1), units))
        influence = influence[values.size :]
    return arrays


def _shared(influence: np.ndarray) -> float:
    """The mean covariance between two different rows, or the variance if there is only one row."""
    total, squares, rows = influence.sum(0), float(np.square(influence).sum()), len(influence)
    return (float(total @ total) - squares) / (rows * (rows - 1)) if rows > 1 else squares


def contrast(first: Runs, second: Runs | None = None) -> Uncertain:
    """The mean of `first`, minus that of `second` if it is given. The two families have independent seeds."""
    families = arrays_of(first, *([second] if second else []))
    means, repeats = [family.values.mean(1) for family in families], families[0].values.shape[1]
    parts = [(float(scores.var(ddof=1)) / len(scores), len(scores) - 1.0) for scores in means if len(scores) > 1]
    crossed = [
        ([family.influence.mean(1) for family in families], min(seed[0].freedom for seed in [*first, *(second or [])]))
    ]
    if repeats > 1:  # all models meet the same probe seeds, as they meet the same items
        spread = [family.values - scores[:, None] for family, scores in zip(families, means, strict=True)]
        crossed.append(([deviations / np.sqrt(repeats * (repeats - 1)) for deviations in spread], repeats - 1))
    for influences, freedom in crossed:
        between = float(influences[0].mean(0) @ influences[1].mean(0)) if second else 0
        parts.append((max(sum(map(_shared, influences)) - 2 * between, 0), freedom))
    combine = Uncertain.cautious if any(1 < len(scores) < FEW_SEEDS for scores in means) else Uncertain.of
    return combine(float(means[0].mean() - (means[1].mean() if second else 0)), parts)


def paired(first: Runs, second: Runs) -> Runs:
    """Each run of `first` minus the run of `second` with the same seeds."""
    return [[minus(a, b) for a, b in zip(*seeds, strict=True)] for seeds in zip(first, second, strict=True)]


@lru_cache(maxsize=4)
def _resamples(size: int, seed: int, purpose: str) -> np.ndarray:
    """How often each of `size` things is drawn in each resample, as (resamples, size)."""
    draws = generator(seed, "multi-bootstrap", purpose)
    return draws.multinomial(size, np.full(size, 1 / size), RESAMPLES).astype(np.float32)


def multi_bootstrap(first: Runs, second: Runs | None, seed: int) -> Estimate:
    """The same contrast, with the percentile interval of Sellam et al. (2022): seeds and items are both resampled."""
    value, resampled = 0.0, np.zeros(RESAMPLES)
    for sign, family in zip((1, -1), arrays_of(first, *([second] if second else [])), strict=False):
        means, influence = family.values.mean(1), family.influence.mean(1).astype(np.float32)
        scores = means + (_resamples(influence.shape[1], seed, "items") - 1) @ influence.T
        resampled += sign * (scores * _resamples(len(means), seed, f"seeds {sign}")).mean(1)
        value += sign * float(means.mean())
    low, high = np.quantile(resampled, [0.025, 0.975])
    # If all runs and items agree, so do all resamples. An interval of zero width would overstate the certainty.
    return Estimate(value, float(low), float(high)) if high - low > 1e-9 else Estimate(value)
