"""The variance of one run's score on one sample of items, by source.

Each component is a weighted sum of the mean squares of a table of model seeds by probe seeds, and so has no bias.
Its interval is that of a generalised pivot (Weerahandi 1993): each mean square is divided by draws of its chi-square.
"""

from typing import NamedTuple

import numpy as np

from probeline.seeds import generator
from probeline.stats.family import Runs, arrays_of
from probeline.stats.intervals import RESAMPLES, Estimate

_NOTHING = 1e-24


class VarianceSplit(NamedTuple):
    """By source: `model_seed`, `probe_seed`, `items`, and `interaction`, the runs' disagreement on single items.

    A source that the design cannot show is left out.
    """

    components: dict[str, Estimate]
    """The variance from each source. These estimates are unbiased, so they can be negative."""
    shares: dict[str, Estimate]
    """Each source's share in per cent, from the components' medians. Shares without an interval are left out."""


def variance_split(runs: Runs) -> VarianceSplit:
    ((values, influence, units),) = arrays_of(runs)
    if not (freedom := min(run.freedom for seed in runs for run in seed)) >= 1:
        return VarianceSplit({}, {})  # the variance of seeds cannot be separated from that of items
    (seeds, repeats), random = values.shape, generator(0, "variance components")
    scores = _mean_squares(values[..., None], 1, random)
    items = _mean_squares(influence[..., units >= 0], freedom, random)
    controls = _mean_squares(influence[..., units < 0], (units < 0).sum() - 1, random)
    true = scores - items - controls
    shared, interaction = (
        np.array([1, -1 / seeds, -1 / repeats, 1 / values.size]),
        np.array([0, 1, 1, 1 - 1 / seeds - 1 / repeats]),
    )
    parts = {"model_seed": true[1] - true[3] / repeats} if seeds > 1 else {}
    if repeats > 1 or units[0] < 0:  # the probe's seed draws the controls
        parts["probe_seed"] = true[2] + true[3] * (1 - 1 / seeds) + (shared + interaction) @ controls
    parts |= {"items": shared @ items, "interaction": interaction @ items}
    components = {source: _with_interval(part[0], part[1:]) for source, part in parts.items()}
    if seeds > 1 and scores[1, 0] <= _NOTHING:  # seeds that tie by chance give no interval
        return VarianceSplit(components | {"model_seed": Estimate(components["model_seed"].value)}, {})
    # With two seeds, the true variance could be a thousand times the observed one, so no shares are given.
    return VarianceSplit(
        components, {} if 2 in values.shape else _shares({key: part[1:] for key, part in parts.items()})
    )


def _mean_squares(table: np.ndarray, freedom: float, random: np.random.Generator) -> np.ndarray:
    """The mean squares of the grand mean, the model seeds, the probe seeds and the residual, one row each.

    `table` is (model seeds, probe seeds, units). Each mean square is summed over the units, which have `freedom`
    degrees of freedom. A row holds the mean square, followed by draws of its pivot.
    """
    (seeds, repeats, units), mean = table.shape, table.mean((0, 1), keepdims=True)
    by_seed, by_repeat = table.mean(1, keepdims=True) - mean, table.mean(0, keepdims=True) - mean
    effects = (mean, by_seed, by_repeat, table - mean - by_seed - by_repeat)
    result = np.zeros((4, 1 + RESAMPLES))
    for row, effect, count in zip(
        result, effects, (1, seeds - 1, repeats - 1, (seeds - 1) * (repeats - 1)), strict=True
    ):
        squares = np.square(effect).sum((0, 1)) / max(count, 1)
        if count and (total := squares.sum()) > _NOTHING:
            # Where a few units make up most of the sum, it is less certain than normal theory says.
            degrees = min(count * freedom, 2 * total**2 / (units * squares.var())) if squares.var() else count * freedom
            row[:] = total * np.r_[1, degrees / random.chisquare(degrees, RESAMPLES)]
    return result


def _with_interval(value: float, draws: np.ndarray) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(float(value), float(low), float(high)) if low < high else Estimate(float(value))


def _shares(draws: dict[str, np.ndarray]) -> dict[str, Estimate]:
    """Shares from the pivots' medians. With few seeds, a ratio of the unbiased components is usually too low."""
    parts = np.array(list(draws.values()))
    if not (medians := np.median(parts, axis=1).clip(min=0)).any():
        return {}
    pivots = (100 * parts / parts.sum(0).clip(min=_NOTHING)).clip(0, 100)
    shares = map(_with_interval, 100 * medians / medians.sum(), pivots)
    return {source: share for source, share in zip(draws, shares, strict=True) if share.low < share.high}
