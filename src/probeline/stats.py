"""95% intervals that resample whole sentences, since the rows of one sentence are not independent."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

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
        self._clusters = len(names)
        draws = generator(seed, "bootstrap")
        self._counts = np.empty((RESAMPLES, len(names)), np.float32)
        for counts in self._counts:
            counts[:] = np.bincount(draws.integers(len(names), size=len(names)), minlength=len(names))
        self._rows = self._totals(np.ones(len(clusters)))

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return self._counts @ np.bincount(self._cluster, values, self._clusters).astype(np.float32)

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

    def _interval(self, value: float, resampled: np.ndarray, draws: np.ndarray) -> Estimate:
        n, clusters = len(self._cluster), self._clusters
        if clusters < 2:
            return Estimate(value, n=n)
        if len(draws) == 1 and clusters >= FEW_CLUSTERS:
            low, high = np.quantile(resampled, [0.025, 0.975])
            return Estimate(value, float(low), float(high), n)
        parts = [(resampled.var() * clusters / (clusters - 1), clusters - 1)]
        if len(draws) > 1:
            parts.append((draws.var(ddof=1) / len(draws), len(draws) - 1))
        variance = sum(part for part, _ in parts)
        if variance == 0:
            return Estimate(value, value, value, n)
        freedom = 1 / sum((part / variance) ** 2 / df for part, df in parts)  # Satterthwaite
        half = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
        return Estimate(value, value - half, value + half, n)
