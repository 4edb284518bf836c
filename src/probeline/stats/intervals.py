"""95% intervals that resample whole units (a text with its copies, or a group), whose rows are not independent."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from probeline.seeds import generator

RESAMPLES = 2000
FEW_CLUSTERS = 30  # with fewer clusters, a percentile bootstrap's interval is too narrow
ROUNDING = 1e-9  # a standard error up to this size, in points, is only rounding error


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    n: int | None = None

    def clip(self, least: float, most: float = np.inf) -> "Estimate":
        low, high = np.clip([self.low, self.high], least, most)
        return self._replace(low=float(low), high=float(high))


class Contrast(NamedTuple):
    """A mean difference, with the parts of its error."""

    value: float
    high: float
    """The upper end of its 95% interval."""
    freedom: float
    clusters: np.ndarray
    shifts: np.ndarray
    """The jackknife's term for each cluster. Their dot product is the covariance of two contrasts on these clusters."""
    between_draws: float
    items: int
    draws: int

    @property
    def between_items(self) -> float:
        return float(self.shifts @ self.shifts)

    @property
    def error(self) -> float:
        return float(np.sqrt(self.between_items + self.between_draws))

    def p_above(self, least: float) -> float:
        """The p-value of a one-sided t test that the difference exceeds `least`."""
        if self.error <= ROUNDING or len(self.clusters) < 2:
            return float(self.value <= least or len(self.clusters) < 2)
        return float(stdtr(self.freedom, (least - self.value) / self.error))


class Bootstrap:
    """One fixed set of resamples of the clusters, so that all conditions are compared on the same ones.

    `clusters` gives each row's unit. Where a percentile interval covers too little, the jackknife gives the error.
    """

    def __init__(self, clusters: np.ndarray, seed: int) -> None:
        names, self._cluster, self._sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        self._names, self.clusters, self._seed = names, len(names), seed
        self._effective = float(len(clusters) ** 2 / max(np.square(self._sizes, dtype=float).sum(), 1))
        """Kish's effective count: the number of equal-sized clusters that would give the same precision."""

    @cached_property
    def _counts(self) -> np.ndarray:
        draws, counts = generator(self._seed, "bootstrap"), np.empty((RESAMPLES, self.clusters), np.float32)
        for resample in counts:
            resample[:] = np.bincount(draws.integers(self.clusters, size=self.clusters), minlength=self.clusters)
        return counts

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cluster, values, self.clusters)

    def _resampled(self, sums: np.ndarray) -> np.ndarray:
        return (self._counts @ sums.astype(np.float32)).astype(np.float64)

    def mean(self, values: np.ndarray, least: float = -np.inf, most: float = np.inf) -> Estimate:
        """The mean of `values`: (rows,), or (draws, rows) for a control drawn several times, whose spread counts too.

        The mean lies between `least` and `most`. From 0 to 100 it is a share, and from -100 to 100 a difference of
        shares. Both get an interval of some width even if all rows agree, since another sample might not.
        """
        draws, n = np.atleast_2d(values).astype(np.float64), len(self._cluster)
        value = float(draws.mean())
        if self.clusters < 2:
            return Estimate(value, n=n)
        residuals = self._sums(draws.mean(axis=0) - value)
        error, freedom = self._error(residuals, self._sizes, draws.mean(axis=1), 1 / len(draws))
        if (least, most) == (0, 100):
            size = min(value * (100 - value) / error**2, draws.size) if error > ROUNDING else 0
            return wilson_interval(value, size if size > 0 else self._effective, freedom, n)
        if (least, most) == (-100, 100) and error <= ROUNDING:
            return unanimous_interval(value, self._effective, n)
        if len(draws) > 1 or self._effective < FEW_CLUSTERS:
            return t_interval(value, error, freedom, n).clip(least, most)
        return self._percentiles(value, residuals, self._sizes).clip(least, most)

    def ratio(self, numerator: np.ndarray, denominator: np.ndarray) -> Estimate:
        """The ratio of two sums over rows. It has no interval if the denominator can reach zero."""
        value, below, n = float(numerator.sum() / denominator.sum()), self._sums(denominator), len(self._cluster)
        if self.clusters < 2 or min(self._resampled(below).min(), below.sum() - below.max()) <= 0:
            return Estimate(value, n=n)
        residuals = self._sums(numerator) - value * below
        if self._effective < FEW_CLUSTERS:
            return t_interval(value, *self._error(residuals, below, np.array([value]), 1), n)
        return self._percentiles(value, residuals, below)

    def absolute_sum(self, parts: np.ndarray) -> Estimate:
        """The sum of the absolute means of `parts`, (parts, rows), in points.

        Noise can only raise such a sum, so its interval allows for all the parts' errors at once.
        """
        means, n = parts.mean(axis=1), len(self._cluster)
        if self.clusters < 2:
            return Estimate(float(np.abs(means).sum()), n=n)
        errors = sum(np.abs(self._resampled(self._sums(part - mean))) for part, mean in zip(parts, means, strict=True))
        half = max(float(np.quantile(errors / self._resampled(self._sizes), 0.95)), 300 / self._effective)
        return Estimate(value := float(np.abs(means).sum()), value - half, value + half, n)

    def contrast(self, differences: np.ndarray, *limits: float) -> "Contrast":
        """`differences` is an edit's harm minus a control's, as (draws, rows).

        `limits` are `mean`'s `least` and `most`.
        """
        draws, value = differences.mean(axis=1, dtype=np.float64), float(differences.mean(dtype=np.float64))
        rows, high = len(self._cluster), self.mean(differences, *limits).high
        if self.clusters < 2:
            return Contrast(value, np.inf, 1, self._names, np.zeros(self.clusters), 0, rows, len(draws))
        residuals = self._sums(differences.mean(axis=0, dtype=np.float64) - value)
        freedom = self._error(residuals, self._sizes, draws, 1 / len(draws))[1]
        shifts = residuals / (rows - self._sizes) * np.sqrt(1 - 1 / self.clusters)
        between = float(draws.var(ddof=1)) / len(draws) if len(draws) > 1 else 0
        # The upper bound with a few changed answers must not be tighter than the bound with none.
        high = max(high, unanimous_interval(value, self._effective).high) if limits else high
        return Contrast(value, high, freedom, self._names, shifts, between, rows, len(draws))

    def _error(self, residuals: np.ndarray, sizes: np.ndarray, draws: np.ndarray, weight: float) -> tuple[float, float]:
        """The standard error, with `weight` times the draws' variance, and Satterthwaite's degrees of freedom."""
        shifts, freedom = residuals / (sizes.sum() - sizes), max(self._effective - 1, 1)  # leave-one-cluster-out
        parts = [(float(shifts @ shifts) * (1 - 1 / self.clusters), freedom)]
        if len(draws) > 1:
            parts.append((draws.var(ddof=1) * weight, len(draws) - 1))
        return satterthwaite(parts) if any(variance for variance, _ in parts) else (0.0, freedom)

    def _percentiles(self, value: float, residuals: np.ndarray, sizes: np.ndarray) -> Estimate:
        low, high = value + np.quantile(self._resampled(residuals) / self._resampled(sizes), [0.025, 0.975])
        return Estimate(value, float(low), float(high), len(self._cluster))


def spread_by(values: np.ndarray, factor: float) -> np.ndarray:
    """Move each row's value away from the mean, so that the mean stays and its standard error grows by `factor`."""
    return values + (factor - 1) * (values - values.mean(axis=-1, keepdims=True))


def satterthwaite(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The standard error and its degrees of freedom, from independent (variance, degrees of freedom) pairs."""
    if not (variance := sum(part for part, _ in parts)):
        return 0.0, 1.0
    return float(np.sqrt(variance)), 1 / sum((part / variance) ** 2 / freedom for part, freedom in parts)


def t_interval(value: float, error: float, freedom: float, n: int | None = None, among: int = 1) -> Estimate:
    """With `among`, it holds together with that many intervals like it (Bonferroni)."""
    half = float(stdtrit(freedom, 1 - 0.025 / among) * error)
    return Estimate(value, value - half, value + half, n)


def wilson_interval(per_cent: float, size: float, freedom: float, n: int | None = None, among: int = 1) -> Estimate:
    """Wilson's interval for a share of `size` independent yes-or-no items. It keeps a width at 0 and 100."""
    p, k = min(max(per_cent / 100, 0), 1), float(stdtrit(freedom, 1 - 0.025 / among)) ** 2 / size
    centre, half = (p + k / 2) / (1 + k), np.sqrt(k * p * (1 - p) + k * k / 4) / (1 + k)
    low, high = min(100 * (centre - half), 100 * p), max(100 * (centre + half), 100 * p)  # against rounding
    return Estimate(per_cent, low, high, n).clip(0, 100)


def unanimous_interval(points: float, units: float, n: int | None = None) -> Estimate:
    """The rule-of-three interval for a difference of percentages on which all `units` agree."""
    half = 300 / units * (1 + abs(points) / 100)
    return Estimate(points, points - half, points + half, n).clip(-100, 100)


def holm(p: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false rejection stays at the level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
