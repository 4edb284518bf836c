"""95% intervals that resample whole sentences, since the rows of one sentence are not independent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from probeline.seeds import generator

RESAMPLES = 2000
FEW_CLUSTERS = 30  # below this, a percentile bootstrap covers too little


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    n: int | None = None

    def clip(self, least: float, most: float = np.inf) -> "Estimate":
        low, high = np.clip([self.low, self.high], least, most)
        return self._replace(low=float(low), high=float(high))


class Bootstrap:
    """One fixed set of resamples of the clusters, so that all conditions are compared on the same ones.

    `clusters` gives each row's sentence.
    """

    def __init__(self, clusters: np.ndarray, seed: int) -> None:
        names, self._cluster = np.unique(clusters, return_inverse=True)
        self.clusters = len(names)
        draws = generator(seed, "bootstrap")
        self._counts = np.empty((RESAMPLES, len(names)), np.float32)
        for counts in self._counts:
            counts[:] = np.bincount(draws.integers(len(names), size=len(names)), minlength=len(names))
        self._rows = self._totals(np.ones(len(clusters)))

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return self._counts @ np.bincount(self._cluster, values, self.clusters).astype(np.float32)

    def mean(self, values: np.ndarray) -> Estimate:
        """The mean of `values`: (rows,), or (draws, rows) for a control drawn several times.

        With several draws the interval covers their spread too.
        """
        draws = np.atleast_2d(values).astype(np.float64)
        value = float(draws.mean())
        resampled = value + self._totals(draws.mean(axis=0) - value).astype(np.float64) / self._rows
        return self._interval(value, resampled, draws.mean(axis=1))

    def ratio(self, numerator: np.ndarray, denominator: np.ndarray) -> Estimate:
        """The ratio of two sums over rows. It has no interval if the denominator can reach zero."""
        value = float(numerator.sum() / denominator.sum())
        below = self._totals(denominator)
        if below.min() <= 0:
            return Estimate(value, n=len(self._cluster))
        return self._interval(value, self._totals(numerator) / below, np.array([value]))

    def exceeds(self, differences: np.ndarray, least: float) -> float:
        """The one-sided p-value of a mean difference above `least`, from (draws, rows) of an edit minus a control.

        The edit is one fixed direction, as each draw is. So it must stand out from a further draw, not only from their
        mean: otherwise any direction a little worse than the average would pass, given enough rows and draws.
        """
        draws, value = differences.mean(axis=1, dtype=np.float64), float(differences.mean(dtype=np.float64))
        if self.clusters < 2:
            return 1.0
        resampled = self._totals(differences.mean(axis=0) - value) / self._rows
        error, freedom = self._error(resampled, draws, 1 + 1 / len(draws))
        return float(stdtr(freedom, (least - value) / error)) if error else float(value <= least)

    def _error(self, resampled: np.ndarray, draws: np.ndarray, weight: float) -> tuple[float, float]:
        """The standard error, with `weight` times the draws' variance, and Satterthwaite's degrees of freedom."""
        parts = [(float(resampled.var()) * self.clusters / (self.clusters - 1), self.clusters - 1)]
        if len(draws) > 1:
            parts.append((draws.var(ddof=1) * weight, len(draws) - 1))
        return satterthwaite(parts)

    def _interval(self, value: float, resampled: np.ndarray, draws: np.ndarray) -> Estimate:
        n, clusters = len(self._cluster), self.clusters
        if clusters < 2:
            return Estimate(value, n=n)
        if len(draws) == 1 and clusters >= FEW_CLUSTERS:
            low, high = np.quantile(resampled, [0.025, 0.975])
            return Estimate(value, float(low), float(high), n)
        error, freedom = self._error(resampled, draws, 1 / len(draws))
        return t_interval(value, error, freedom, n)


def satterthwaite(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The standard error and its degrees of freedom, from independent variances with theirs."""
    if not (variance := sum(part for part, _ in parts)):
        return 0.0, 1.0
    return float(np.sqrt(variance)), 1 / sum((part / variance) ** 2 / freedom for part, freedom in parts)


def t_interval(value: float, error: float, freedom: float, n: int | None = None) -> Estimate:
    half = float(stdtrit(freedom, 0.975) * error)
    return Estimate(value, value - half, value + half, n)


def holm(p: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false rejection stays at the level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
