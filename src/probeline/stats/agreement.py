"""How far runs agree: on single items, on a conclusion, and on a ranking."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from probeline.stats.intervals import Estimate
from probeline.stats.measure import Measure, Uncertain

BLOCKS = 20


def agreements(measures: Sequence[Measure]) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of runs, the share of their common items with the same verdict, and Cohen's kappa.

    Kappa is NaN where both runs give one and the same verdict throughout.
    """
    common = reduce(np.intersect1d, (measure.items for measure in measures))
    said = np.array(
        [measure.verdicts[np.intersect1d(measure.items, common, return_indices=True)[1]] for measure in measures], float
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        observed, rates = (said @ said.T + (1 - said) @ (1 - said).T) / len(common), said.sum(1) / len(common)
        chance = np.outer(rates, rates) + np.outer(1 - rates, 1 - rates)
        return observed, (observed - chance) / (1 - chance)


def over_pairs(matrix: np.ndarray, chosen: np.ndarray | bool = True) -> float:
    """The mean of the `chosen` entries off the diagonal that are numbers."""
    entries = matrix[chosen & ~np.eye(len(matrix), dtype=bool) & ~np.isnan(matrix)]
    return float(entries.mean()) if len(entries) else np.nan


def flips(conclusions: Sequence[object] | np.ndarray) -> float:
    """The per cent of pairs of runs whose conclusions differ."""
    return 100 * over_pairs(np.array([[a != b for b in conclusions] for a in conclusions], float))


def sign_flips(distances: np.ndarray) -> float:
    """The per cent of pairs of runs that lie on opposite sides of zero."""
    return 100 * over_pairs((np.outer(distances, distances) < 0).astype(float))


def rank_flips(values: np.ndarray) -> float:
    """How often, in per cent, two runs rank two things in opposite orders. `values` is (runs, things)."""
    first, second = np.triu_indices(values.shape[1], 1)
    return float(np.mean([sign_flips(gaps) for gaps in (values[:, first] - values[:, second]).T]))


def clustering(kappa: np.ndarray, seeds: np.ndarray, checkpoints: np.ndarray) -> dict[str, float]:
    """Whether runs resemble their own seed's other checkpoints, or other seeds at the same checkpoint."""
    same_seed, same_checkpoint = np.equal.outer(seeds, seeds), np.equal.outer(checkpoints, checkpoints)
    others = np.where(np.eye(len(kappa), dtype=bool) | np.isnan(kappa), -np.inf, kappa)
    nearest = (others == others.max(1, keepdims=True)) & np.isfinite(others)  # all of them, if several tie
    found = nearest.any(1)
    own_seed = (nearest & same_seed).sum(1)[found] / nearest.sum(1)[found]
    return {
        "kappa_same_seed": over_pairs(kappa, same_seed),
        "kappa_same_checkpoint": over_pairs(kappa, same_checkpoint),
        "kappa_neither": over_pairs(kappa, ~same_seed & ~same_checkpoint),
        "nearest_same_seed": 100 * float(own_seed.mean()) if found.any() else np.nan,
    }


def kappa_gap(measures: Sequence[Measure], seeds: np.ndarray, checkpoints: np.ndarray) -> Estimate:
    """Kappa between checkpoints of the same seed, minus kappa between seeds at the same checkpoint.

    The error comes from jackknives over seeds and over blocks of adjacent items. With two seeds there is no interval.
    """
    same_seed, same_checkpoint = np.equal.outer(seeds, seeds), np.equal.outer(checkpoints, checkpoints)

    def gap(kappa: np.ndarray, kept: np.ndarray | bool = True) -> float:
        return over_pairs(kappa, same_seed & kept) - over_pairs(kappa, same_checkpoint & kept)

    def without(block: np.ndarray) -> list[Measure]:
        kept = ~np.isin(measures[0].items, block)  # only the items that all runs have are compared
        return [measures[0].judging(measures[0].items[kept], measures[0].verdicts[kept]), *measures[1:]]

    kappa, items = agreements(measures)[1], measures[0].items
    by_seed = [gap(kappa, np.outer(seeds != seed, seeds != seed)) for seed in np.unique(seeds)]
    by_block = [gap(agreements(without(block))[1]) for block in np.array_split(items, min(BLOCKS, len(items)))]
    parts = [(float(np.var(gaps)) * (len(gaps) - 1), len(gaps) - 1) for gaps in (by_seed, by_block)]
    return Uncertain.cautious(gap(kappa), parts).estimate() if np.isfinite(parts).all() else Estimate(gap(kappa))
