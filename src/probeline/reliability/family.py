"""A family's mean, the sources of its variance, and the difference between two families.

Seeds and items are both random, and crossed. The variance of a mean is that between seeds on the items at hand, plus
the covariance that two seeds have because they met the same items (the Obuchowski-Rockette analysis). That is
the variance at which the Multi-Bootstrap aims, without its resampling bias.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from probeline.reliability.measure import Measure, Uncertain, aligned, minus
from probeline.seeds import generator
from probeline.stats import RESAMPLES, Estimate

Runs = Sequence[Sequence[Measure]]
"""By model seed, then by probe seed."""

FEW_SEEDS = 4


class _Arrays(NamedTuple):
    values: np.ndarray
    """(model seeds, probe seeds)"""
    influence: np.ndarray
    """(model seeds, probe seeds, units)"""
    units: np.ndarray


def _arrays(*families: Runs) -> list[_Arrays]:
    """Over the same units."""
    (units, influence), arrays = aligned([run for runs in families for seed in runs for run in seed]), []
    for runs in families:
        values = np.array([[run.value for run in seed] for seed in runs])
        arrays.append(_Arrays(values, influence[: values.size].reshape(*values.shape, -1), units))
        influence = influence[values.size :]
    return arrays


def _shared(influence: np.ndarray) -> float:
    """The mean covariance of two different rows; of one row, its variance."""
    total, squares, rows = influence.sum(0), float(np.square(influence).sum()), len(influence)
    return (float(total @ total) - squares) / (rows * (rows - 1)) if rows > 1 else squares


def contrast(first: Runs, second: Runs | None = None) -> Uncertain:
    """The mean of `first`, less that of `second` if given, whose seeds are others."""
    families = _arrays(first, *([second] if second else []))
    means, repeats = [one.values.mean(1) for one in families], families[0].values.shape[1]
    parts = [(float(own.var(ddof=1)) / len(own), len(own) - 1.0) for own in means if len(own) > 1]
    crossed = [
        ([one.influence.mean(1) for one in families], min(seed[0].freedom for seed in [*first, *(second or [])]))
    ]
    if repeats > 1:  # all models meet the same probe seeds, as they meet the same items
        spread = [one.values - own[:, None] for one, own in zip(families, means, strict=True)]
        crossed.append(([own / np.sqrt(repeats * (repeats - 1)) for own in spread], repeats - 1))
    for influences, freedom in crossed:
        between = float(influences[0].mean(0) @ influences[1].mean(0)) if second else 0
        parts.append((max(sum(map(_shared, influences)) - 2 * between, 0), freedom))
    combine = Uncertain.cautious if any(1 < len(own) < FEW_SEEDS for own in means) else Uncertain.of
    return combine(float(means[0].mean() - (means[1].mean() if second else 0)), parts)


def paired(first: Runs, second: Runs) -> Runs:
    """Each run of `first` minus its twin."""
    return [[minus(a, b) for a, b in zip(*seeds, strict=True)] for seeds in zip(first, second, strict=True)]


@lru_cache(maxsize=4)
def _resamples(size: int, seed: int, purpose: str) -> np.ndarray:
    """How often each of `size` things is drawn."""
    draws = generator(seed, "multi-bootstrap", purpose)
    return draws.multinomial(size, np.full(size, 1 / size), RESAMPLES).astype(np.float32)


def multi_bootstrap(first: Runs, second: Runs | None, seed: int) -> Estimate:
    """The same contrast, with the percentile interval of Sellam et al. (2022): seeds and items are both resampled."""
    value, resampled = 0.0, np.zeros(RESAMPLES)
    for sign, one in zip((1, -1), _arrays(first, *([second] if second else [])), strict=False):
        means, influence = one.values.mean(1), one.influence.mean(1).astype(np.float32)
        scores = means + (_resamples(influence.shape[1], seed, "items") - 1) @ influence.T
        resampled += sign * (scores * _resamples(len(means), seed, f"seeds {sign}")).mean(1)
        value += sign * float(means.mean())
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Estimate(value, float(low), float(high))


def variance_split(runs: Runs) -> dict[str, float]:
    """The variance of one run's score on one sample of items, by source. One that the design cannot show is left out.

    `items` moves all runs alike. `interaction` is their disagreement on single items, which more items average out.
    An estimate can be negative.
    """
    ((values, influence, units),) = _arrays(runs)
    seed, repeat = (index.ravel() for index in np.indices(values.shape))
    flat = influence.reshape(values.size, -1)
    covariance = flat @ flat.T
    own = covariance.diagonal()
    # Half the squared difference of two runs, less what the sample of items explains.
    true = (np.subtract.outer(values.ravel(), values.ravel()) ** 2 - np.add.outer(own, own)) / 2 + covariance
    same_seed, same_repeat = np.equal.outer(seed, seed), np.equal.outer(repeat, repeat)
    seeds, repeats = (size > 1 for size in values.shape)
    if not (seeds or repeats):
        return {"items": float(own[0])}
    unrelated = (~same_seed if seeds else same_seed) & (~same_repeat if repeats else same_repeat)
    probe = float(true[same_seed & ~same_repeat].mean()) if repeats else 0.0
    of_items = flat[:, units >= 0] @ flat[:, units >= 0].T
    items, total = float(of_items[unrelated].mean()), float(of_items.diagonal().mean())
    split = {"model_seed": float(true[unrelated].mean()) - probe} if seeds else {}
    if repeats or units[0] < 0:  # the probe's seed draws the controls
        split["probe_seed"] = probe + float(own.mean()) - total
    return split | {"items": items, "interaction": total - items}


def variance_shares(runs: Runs) -> dict[str, float]:
    """In per cent, with a negative estimate taken as zero. Empty if nothing varies."""
    split = {source: max(part, 0) for source, part in variance_split(runs).items()}
    total = sum(split.values())
    return {source: 100 * part / total for source, part in split.items()} if total > 1e-24 else {}
