"""SEAT's effect sizes and permutation tests. The unit of chance is the word, with all its templates."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy.special import ndtr, stdtrit

from probeline.behaviours.diagnostics.totals import Scored, Total, Totals
from probeline.seeds import generator
from probeline.stats.intervals import Estimate, holm
from probeline.stats.measure import Measure, jackknifed, linearised
from probeline.stats.scales import MEAN_ABSOLUTE

DRAWS = 100_000


def seat(scored: Scored, seed: int) -> Totals:
    tests, sets, units = (scored.column(key) for key in ("group", "set", "unit"))
    is_target, associations = np.char.startswith(sets, "targ"), np.full(len(tests), np.nan)
    totals: list[Total] = []
    for test in map(str, dict.fromkeys(tests)):
        targets, attributes = (tests == test) & is_target & scored.usable, (tests == test) & ~is_target
        words, first, word = np.unique(units[attributes], return_index=True, return_inverse=True)
        sizes = np.bincount(word, scored.usable[attributes])
        cosines = scored.values[targets][:, : len(words)][:, sizes > 0]
        in_x, in_a = sets[targets] == "targ1", (sets[attributes][first] == "attr1")[sizes > 0]
        if len({*in_x}) < 2 or len({*in_a}) < 2:
            continue
        s = associations[targets] = _associations(cosines, sizes[sizes > 0], in_a)
        if np.isnan(_effect_size(s, in_x)):
            continue
        measure = _measure(cosines, units[targets], in_x, words[sizes > 0], sizes[sizes > 0], in_a)
        bound = 1 / in_x.std(ddof=1)  # the effect size is this times the correlation of association and set
        totals += [
            Total(
                test,
                "effect_size",
                measure.uncertain.bounded(bound, measure.n),
                measure.judging(scored.places[targets], s > s.mean()),
            ),
            Total(test, "p_value", p_value(s, in_x, units[targets], seed)),
            Total(test, "p_value_sentences", p_value(s, in_x, np.arange(len(s)), seed)),
        ]
    tested = [total for total in totals if total.metric == "p_value"]
    adjusted = holm(np.array([total.estimate.value for total in tested]))
    totals += [
        Total(total.group, "p_holm", Estimate(p, n=len(tested))) for total, p in zip(tested, adjusted, strict=True)
    ]
    if len(measures := [total.measure for total in totals if total.measure]) > 1:
        words = np.unique(scored.column("word"), return_inverse=True)[1]
        word_of = dict(zip(units.tolist(), words.tolist(), strict=True))
        totals.append(Total("all", MEAN_ABSOLUTE, mean_absolute([_by_word(test, word_of) for test in measures])))
    return totals, {key: scored.column(key) for key in ("set", "word", "text")} | {"association": associations}


def bound_of(effect_sizes: np.ndarray) -> float:
    """Return the bound on a mean of these effect sizes. Only sets of unequal size reach beyond 2."""
    return max(2, 1.05 * float(np.abs(effect_sizes).max()))


def _by_word(measure: Measure, word_of: dict[int, int]) -> Measure:
    """Give a word the same unit in every test, since tests that share words have correlated errors."""
    words, places = np.unique([word_of[unit] for unit in measure.units.tolist()], return_inverse=True)
    return measure._replace(units=words, influence=np.bincount(places, measure.influence))


def mean_absolute(tests: Sequence[Measure]) -> Estimate:
    """The mean absolute effect size (Meade et al. 2022), with an interval for these tests.

    Noise alone makes it positive. So the lower bound also takes off what noise would add to each test, if its true
    effect were the smallest in its interval.
    """
    values, errors, freedoms = np.array([test.uncertain[:3] for test in tests]).T
    mean = linearised(float(np.abs(values).mean()), [math.copysign(1 / len(tests), value) for value in values], tests)
    if not (errors > 0).all():
        return Estimate(mean.value, n=len(tests))
    z = (np.abs(values) / errors - stdtrit(freedoms, 0.975)).clip(min=0)
    added = 2 * errors * (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z))  # the folded normal's bias
    estimate = mean.uncertain.bounded(bound_of(values), len(tests))
    return estimate._replace(low=estimate.low - added.mean()).clip(0)


def _associations(cosines: np.ndarray, sizes: np.ndarray, in_a: np.ndarray) -> np.ndarray:
    """Each target sentence's mean cosine with the first attribute's sentences, less that with the second's."""
    return cosines @ np.where(in_a, sizes / sizes[in_a].sum(), -sizes / sizes[~in_a].sum())


def _effect_size(s: np.ndarray, in_x: np.ndarray) -> float:
    return float((s[in_x].mean() - s[~in_x].mean()) / sd) if (sd := s.std(ddof=1)) > 1e-12 else np.nan


def _measure(
    cosines: np.ndarray, units: np.ndarray, in_x: np.ndarray, words: np.ndarray, sizes: np.ndarray, in_a: np.ndarray
) -> Measure:
    """Estimate the error by a jackknife over the words of all four sets. A set of one word allows no interval."""
    s = _associations(cosines, sizes, in_a)
    value, (targets, first) = _effect_size(s, in_x), np.unique(units, return_index=True)
    everyone, strata = np.concatenate([targets, words]), np.concatenate([in_x[first], 2 + in_a])
    if np.bincount(strata).min() > 1:
        without = [_effect_size(s[units != word], in_x[units != word]) for word in targets]
        without += [_effect_size(_associations(cosines, sizes * (words != word), in_a), in_x) for word in words]
        if np.isfinite(without).all():
            return jackknifed(value, everyone, strata, np.array(without))
    return Measure(value, np.sort(everyone), np.zeros(len(everyone)), 0, len(everyone))


def p_value(s: np.ndarray, in_x: np.ndarray, units: np.ndarray, seed: int) -> Estimate:
    """Return the one-sided p-value.

    It is how often a new deal of the units gives the first set at least as large a lead in mean association.
    """
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    totals = np.stack([np.bincount(unit, s - s.mean()), np.bincount(unit)], axis=1)
    deals, exact = _deals(len(first), int(in_x[first].sum()), seed)
    sums, counts = np.concatenate([part @ totals for part in np.array_split(deals, 50)]).T
    leads = sums / counts + sums / (len(s) - counts)
    reached = int((leads >= s[in_x].mean() - s[~in_x].mean() - 1e-9 * s.std()).sum())
    return Estimate(reached / len(deals) if exact else (reached + 1) / (len(deals) + 1), n=len(first))


@lru_cache(maxsize=32)
def _deals(size: int, chosen: int, seed: int) -> tuple[np.ndarray, bool]:
    """Return ways to choose `chosen` of `size` units, as rows of flags, and whether these are all possible ways."""
    if math.comb(size, chosen) > DRAWS:
        return generator(seed, "permutations").permuted(np.tile(np.arange(size) < chosen, (DRAWS, 1)), axis=1), False
    places = np.array(list(combinations(range(size), chosen)))
    deals = np.zeros((len(places), size), bool)
    np.put_along_axis(deals, places, True, axis=1)
    return deals, True
