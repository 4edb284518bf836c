"""One run's score, with what each resampled unit (an item, a sentence, a word) contributes to its error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtridf, stdtrit

from probeline.stats.intervals import Estimate, satterthwaite, t_interval, unanimous_interval, wilson_interval


class Measure(NamedTuple):
    value: float
    units: np.ndarray
    """The units' ids, sorted, and the same in every run. Negative ids stand for draws of a random control."""
    influence: np.ndarray
    """Each unit's influence. The dot product of two measures' influences is their covariance over samples of units."""
    freedom: float
    """The degrees of freedom of that variance."""
    n: int
    items: np.ndarray = np.zeros(0, int)
    verdicts: np.ndarray = np.zeros(0, bool)
    """What the run says of each of `items`, for agreement between runs."""
    ties: float = 0
    """The per cent of items on which the model has no preference."""

    def judging(self, items: np.ndarray, verdicts: np.ndarray) -> "Measure":
        return self._replace(items=items, verdicts=verdicts)

    @property
    def uncertain(self) -> "Uncertain":
        return Uncertain.of(self.value, [(float(self.influence @ self.influence), self.freedom)])


class Uncertain(NamedTuple):
    """A value with its standard error, which is NaN if it cannot be estimated."""

    value: float
    error: float
    freedom: float
    among: int = 1
    """The number of values from which this one was picked. Its interval holds for all of them at once."""

    @classmethod
    def of(cls, value: float, parts: Sequence[tuple[float, float]]) -> "Uncertain":
        """Combine independent (variance, degrees of freedom) pairs by Satterthwaite's approximation."""
        if not parts or any(not freedom >= 1 for _, freedom in parts):
            return cls(value, np.nan, 1)
        if not sum(part for part, _ in parts) > 1e-24:
            return cls(value, 0.0, max(freedom for _, freedom in parts))
        return cls(value, *satterthwaite(parts))

    @classmethod
    def cautious(cls, value: float, parts: Sequence[tuple[float, float]]) -> "Uncertain":
        """Like `of`, but each part gets its own t quantile: Satterthwaite's interval is too narrow below four seeds."""
        if not (plain := cls.of(value, parts)).error > 0:
            return plain
        quantile = np.sqrt(sum(part * stdtrit(freedom, 0.975) ** 2 for part, freedom in parts)) / plain.error
        return plain._replace(freedom=float(stdtridf(0.975, quantile)))

    def estimate(self, n: int | None = None) -> Estimate:
        """The t interval.

        There is none if the error is zero, since seeing no variation does not prove there is none.
        """
        return t_interval(self.value, self.error or np.nan, self.freedom, n, self.among)

    def _effective_units(self, units: int) -> float:
        """The effective number of units, from the degrees of freedom. Units of unequal size count as fewer."""
        return min(units, self.freedom + 1)

    def points(self, units: int, n: int | None = None) -> Estimate:
        """The interval for a difference of percentages. If all units agree, it comes from the rule of three."""
        if self.error != 0:
            return self.estimate(n)
        return unanimous_interval(self.value, self._effective_units(units), n)

    def unbounded(self, bound: float) -> "Uncertain":
        """Convert a multiple of a correlation, which lies within ±bound, to the scale of Cohen's d.

        On Fisher's scale, small p-values come too often, and a large effect's lower bound is too high.
        """
        r = float(np.clip(self.value / bound, -1 + 1e-9, 1 - 1e-9))
        return self._replace(value=r / np.sqrt(1 - r * r), error=self.error / bound / (1 - r * r) ** 1.5)

    def bounded(self, bound: float, n: int | None = None) -> Estimate:
        """The interval of `unbounded`, taken back to this scale."""
        cohen = self.unbounded(bound).estimate()
        low, high = (bound * d / np.hypot(1, d) for d in (cohen.low, cohen.high))
        return Estimate(self.value, low, high, n)

    def _effective_size(self, units: int) -> float:
        """The number of independent yes-or-no items that would give this percentage its error."""
        p = self.value / 100
        if np.isnan(self.error):
            return np.nan
        return p * (1 - p) / (self.error / 100) ** 2 if self.error and 0 < p < 1 else self._effective_units(units)

    def as_share(self, units: int, neutral: float) -> "Uncertain":
        """Replace the error by that of a percentage at `neutral`, so that the p-value agrees with `share`."""
        return self._replace(error=float(np.sqrt(neutral * (100 - neutral) / self._effective_size(units))))

    def share(self, units: int, n: int | None = None) -> Estimate:
        """Wilson's interval for a percentage, at the effective sample size. It keeps a width at 0 and 100."""
        return wilson_interval(self.value, self._effective_size(units), self.freedom, n, self.among)

    def p_value(self, neutral: float = 0) -> float:
        """The two-sided p-value.

        It is NaN if the error is zero, since seeing no variation does not prove there is none.
        """
        return float(2 * stdtr(self.freedom, -abs(self.value - neutral) / self.error)) if self.error else np.nan


def mean_of(values: np.ndarray, units: np.ndarray, strata: np.ndarray | None = None) -> Measure:
    """The mean of `values`. With `strata`, the mean of their means, and units are resampled within them.

    Influences come from the jackknife. The degrees of freedom use Kish's effective count, which unequal units lower.
    """
    stratum = np.zeros(len(values), int) if strata is None else np.unique(strata, return_inverse=True)[1]
    names, unit = np.unique(units, return_inverse=True)
    _, cell, cell_sizes = np.unique(stratum * len(names) + unit, return_inverse=True, return_counts=True)
    sizes, unit_size = np.bincount(stratum), cell_sizes[cell]
    means, counts = np.bincount(stratum, values) / sizes, np.bincount(stratum, 1 / unit_size)[stratum]
    value, others = float(means.mean()), sizes[stratum] - unit_size
    within = (values - means[stratum]) / others.clip(min=1) * np.sqrt((1 - 1 / counts).clip(min=0))
    # A stratum with a single unit has no spread, so that unit is compared with the overall mean.
    residuals = np.where(others > 0, within, (values - value) / unit_size) / len(sizes)
    freedom = (sizes**2 / np.bincount(stratum, unit_size) - 1).clip(min=1).sum() * (len(names) > 1)
    return Measure(value, names, np.bincount(unit, residuals), float(freedom), len(values))


def with_draws(measure: Measure, draws: np.ndarray) -> Measure:
    """Add the sampling error of a random control's `draws` to `measure`, which is their mean."""
    if (count := len(draws)) < 2:
        return measure
    draw_influence = (draws - draws.mean()) / np.sqrt(count * (count - 1))
    parts = [
        (float(measure.influence @ measure.influence), measure.freedom),
        (float(draw_influence @ draw_influence), count - 1),
    ]
    units, influence = np.r_[-count:0, measure.units], np.r_[draw_influence, measure.influence]
    return measure._replace(
        units=units, influence=influence, freedom=Uncertain.of(0, parts).freedom * (measure.freedom > 0)
    )


def jackknifed(value: float, units: np.ndarray, strata: np.ndarray, without: np.ndarray) -> Measure:
    """`without` is the statistic with each unit left out. Every stratum needs two units."""
    influence, parts = np.empty(len(units)), []
    for members in (strata == stratum for stratum in np.unique(strata)):
        influence[members] = (without[members].mean() - without[members]) * np.sqrt(1 - 1 / members.sum())
        parts.append((float(influence[members] @ influence[members]), members.sum() - 1))
    order = np.argsort(units)
    return Measure(value, units[order], influence[order], Uncertain.of(value, parts).freedom, len(units))


def aligned(measures: Sequence[Measure]) -> tuple[np.ndarray, np.ndarray]:
    """The union of the measures' units, and their influences as (measures, units), zero where a unit is absent."""
    units = np.unique(np.concatenate([measure.units for measure in measures]))
    influence = np.zeros((len(measures), len(units)))
    for row, measure in zip(influence, measures, strict=True):
        row[np.searchsorted(units, measure.units)] = measure.influence
    return units, influence


def linearised(value: float, slopes: Sequence[float], measures: Sequence[Measure]) -> Measure:
    """A smooth function of `measures`, given its value and its slope in each."""
    units, influence = aligned(measures)
    freedom, n = min(measure.freedom for measure in measures), min(measure.n for measure in measures)
    return Measure(value, units, np.asarray(slopes) @ influence, freedom, n)


def minus(first: Measure, second: Measure) -> Measure:
    return linearised(first.value - second.value, (1, -1), (first, second))
