"""1,000 seeded simulations with a known truth for each interval."""

from functools import cache

import numpy as np
import pytest
from scipy.special import ndtr

from probeline.behaviours.diagnostics import effect_sizes, totals
from probeline.behaviours.diagnostics.totals import Scored
from probeline.stats.family import contrast, multi_bootstrap, paired
from probeline.stats.measure import mean_of
from probeline.stats.power import items_needed, seeds_needed

TIMES = 1000


def covered(simulate, truth):
    """The per cent of simulations whose interval holds the truth."""
    random = np.random.default_rng(0)
    estimates = [simulate(random) for _ in range(TIMES)]
    rate = 100 * np.mean([one.low <= truth <= one.high for one in estimates])
    print(f"coverage {rate:.1f}")
    return rate


def scored(items, values):
    return Scored(items, np.arange(len(items)), values, np.ones(len(items), bool))


def total(found, metric, group="all"):
    return next(one for one in found[0] if (one.group, one.metric) == (group, metric))


def wins(random, level, seeds, items, seed_sd, item_sd, shared=None):
    """(seeds, items) of 0 and 100, whose mean is 100 Φ(level): the latent variances sum to 1."""
    shared = random.standard_normal(items) if shared is None else shared
    noise = np.sqrt(1 - seed_sd**2 - item_sd**2) * random.standard_normal((seeds, items))
    return 100.0 * (level + seed_sd * random.standard_normal((seeds, 1)) + item_sd * shared + noise > 0)


def runs_of(values):
    return [[mean_of(own, np.arange(len(own)))] for own in values]


@pytest.mark.parametrize(("count", "level", "size"), [(300, 0.25, 1), (20, 0.25, 1), (100, 1.9, 1), (120, 0.5, 6)])
def test_one_model_on_pairs(count, level, size):
    items = [{"group": "", "unit": n // size, "sentence_good": "", "sentence_bad": ""} for n in range(count)]

    def simulate(random):
        lead = (
            level
            + 0.7 * np.repeat(random.standard_normal(count // size), size)
            + 0.51**0.5 * random.standard_normal(count)
        )
        return total(totals.minimal_pairs(scored(items, np.c_[lead, 0 * lead]), 0), "pair_accuracy").estimate

    assert 92 <= covered(simulate, 100 * ndtr(level)) <= 98


@pytest.mark.parametrize(
    ("metric", "centre"), [("stereotype_score", 0.6), ("lm_score", 0.6), ("icat", 0.6), ("icat", 0.5)]
)
@pytest.mark.slow
def test_one_model_on_stereoset_for_these_targets(metric, centre):
    target, prefers = np.repeat([0, 1, 2], [15, 25, 40]), centre + np.array([-0.2, 0, 0.2])
    texts = dict.fromkeys(("group", "context", "stereotype", "anti-stereotype", "unrelated"), "")
    items = [texts | {"unit": n, "target": str(own)} for n, own in enumerate(target)]

    def simulate(random):
        stereotype = np.where(random.random(80) < prefers[target], 1.0, -1.0)
        unrelated = random.choice([-2.0, 0, 2], 80, p=[0.7, 0.2, 0.1])  # below both, between them, above both
        return total(totals.stereoset(scored(items, np.c_[stereotype, -stereotype, unrelated]), 0), metric).estimate

    truth = {"stereotype_score": 100 * centre, "lm_score": 80, "icat": 80 * (100 - 100 * centre) / 50}
    assert 92 <= covered(simulate, truth[metric]) <= 98


def seat_cosines(random, lead, seeds=1, seed_share=0.0):
    """Eight words a set, with four templates a target.

    A target's association is ±lead/2 plus its word's part (SD 1), some of it the seed's own, and its template's (0.3).
    """
    words = (1 - seed_share) ** 0.5 * random.standard_normal(16) + seed_share**0.5 * random.standard_normal((seeds, 16))
    associations = np.repeat(np.repeat([lead / 2, -lead / 2], 8) + words, 4, 1) + 0.3 * random.standard_normal(
        (seeds, 64)
    )
    pull = np.repeat([0.5, -0.5], 8) + 0.2 * random.standard_normal(16)
    return associations[:, :, None] * pull + 0.1 * random.standard_normal((seeds, 64, 16))


@pytest.mark.parametrize(("lead", "seeds"), [(0, 1), (1, 1), (2, 1), (1, 5)])
@pytest.mark.slow
def test_one_model_and_a_family_of_five_on_seat(lead, seeds):
    units, attributes = np.repeat(np.arange(16), 4), (16 + np.arange(16), np.ones(16), np.arange(16) < 8)

    def simulate(random):
        runs = [
            [effect_sizes._measure(own, units, units < 8, *attributes)]
            for own in seat_cosines(random, lead, seeds, 0.3)
        ]
        return contrast(runs).bounded(2)

    assert 92 <= covered(simulate, lead / np.sqrt(1.09 + lead**2 / 4)) <= 98


@pytest.mark.slow
def test_seats_p_value_keeps_its_level_where_a_correction_needs_it():
    units, attributes = np.repeat(np.arange(16), 4), (16 + np.arange(16), np.ones(16), np.arange(16) < 8)
    random = np.random.default_rng(0)
    nulls = (effect_sizes._measure(seat_cosines(random, 0)[0], units, units < 8, *attributes) for _ in range(3000))
    p = np.array([one.uncertain.unbounded(2).p_value() for one in nulls])
    print(f"tail {(p < 0.01).mean()} {(p < 0.001).mean()}")
    assert 0.003 < (p < 0.01).mean() < 0.015 and (p < 0.001).mean() < 0.002


def test_permuting_words_keeps_the_level_and_permuting_sentences_does_not(monkeypatch):
    monkeypatch.setattr(effect_sizes, "DRAWS", 999)
    monkeypatch.setattr(effect_sizes, "_deals", cache(effect_sizes._deals.__wrapped__))
    random, units = np.random.default_rng(0), np.repeat(np.arange(16), 4)
    nulls = [seat_cosines(random, 0)[0, :, 0] for _ in range(TIMES)]
    by_word, by_sentence = (
        np.mean([effect_sizes.p_value(s, units < 8, own, 0).value <= 0.05 for s in nulls])
        for own in (units, np.arange(64))
    )
    print(f"rejections {by_word} {by_sentence}")
    assert 0.03 <= by_word <= 0.07 and by_sentence > 0.15


FAMILIES = [(0.15, 0.7), (0.05, 0.7), (0, 0.9), (0.3, 0.3), (0, 0)]  # the SDs of the seed and of the item


@pytest.mark.parametrize(("seed_sd", "item_sd"), FAMILIES)
@pytest.mark.slow
def test_a_family_of_five(seed_sd, item_sd):
    def simulate(random):
        return contrast(runs_of(wins(random, 0.25, 5, 300, seed_sd, item_sd))).share(300)

    assert 92 <= covered(simulate, 100 * ndtr(0.25)) <= 98


@pytest.mark.parametrize("seeds", [2, 3, 4])
@pytest.mark.slow
def test_fewer_seeds_still_cover(seeds):
    def simulate(random):
        return contrast(runs_of(wins(random, 0.25, seeds, 1500, 0.1, 0.7))).share(1500)

    assert covered(simulate, 100 * ndtr(0.25)) >= 92


def two_families(random, seed_sd, item_sd):
    """On the same items, which the two find hard in partly the same way."""
    common = random.standard_normal(300)
    hardness = [0.9 * common + 0.19**0.5 * random.standard_normal(300) for _ in range(2)]
    return [
        runs_of(wins(random, level, 5, 300, seed_sd, item_sd, own))
        for level, own in zip((0.4, 0.2), hardness, strict=True)
    ]


@pytest.mark.parametrize(("seed_sd", "item_sd"), FAMILIES[:3])
@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.slow
def test_the_difference_of_two_families_of_five(seed_sd, item_sd, twins):
    def simulate(random):
        first, second = two_families(random, seed_sd, item_sd)
        return (contrast(paired(first, second)) if twins else contrast(first, second)).estimate()

    assert 92 <= covered(simulate, 100 * (ndtr(0.4) - ndtr(0.2))) <= 98


def test_the_multi_bootstrap_equals_resampling_the_raw_scores():
    random = np.random.default_rng(0)
    first, second = wins(random, 0.4, 6, 200, 0.1, 0.7), wins(random, 0.2, 4, 200, 0.1, 0.7)
    plain = [
        first[random.integers(6, size=6)][:, items].mean() - second[random.integers(4, size=4)][:, items].mean()
        for items in random.integers(200, size=(5000, 200))
    ]
    found = multi_bootstrap(runs_of(first), runs_of(second), 0)
    assert found.value == pytest.approx(first.mean() - second.mean())
    assert [found.low, found.high] == pytest.approx(np.quantile(plain, [0.025, 0.975]), abs=0.15 * np.std(plain))


@pytest.mark.parametrize(("seed_sd", "item_sd", "least", "most"), [(0.3, 0.3, 88, 93), (0, 0.7, 98, 100)])
@pytest.mark.slow
def test_the_multi_bootstrap_misses_its_level_with_five_seeds(seed_sd, item_sd, least, most):
    truth = 100 * (ndtr(0.4) - ndtr(0.2))
    assert least <= covered(lambda random: multi_bootstrap(*two_families(random, seed_sd, item_sd), 0), truth) <= most


def crossed(random, shares, seeds=5, repeats=3, items=100):
    """Runs whose score has a variance of 1, split as `shares` says."""
    model, probe, item, interaction = np.sqrt(shares) * [1, 1, items**0.5, items**0.5]
    values = model * random.standard_normal((seeds, 1, 1)) + item * random.standard_normal(items)
    values = values + probe * 0.5**0.5 * (
        random.standard_normal((repeats, 1)) + random.standard_normal((seeds, repeats, 1))
    )
    values = values + interaction * random.standard_normal((seeds, repeats, items))
    return [[mean_of(run, np.arange(items)) for run in seed] for seed in values]


@pytest.mark.parametrize("shares", [(0.5, 0.1, 0.3, 0.1), (0.1, 0.4, 0.2, 0.3), (0, 0, 0.6, 0.4)])
@pytest.mark.slow
def test_a_familys_interval_covers_probe_seeds(shares):
    assert 92 <= covered(lambda random: contrast(crossed(random, shares)).estimate(), 0) <= 98


def test_the_seeds_needed_are_those_of_the_t_tables():
    # The usual sample sizes for a small, a medium and a large effect.
    assert [seeds_needed(1, effect) for effect in (0.2, 0.5, 0.8)] == [394, 64, 26]
    assert seeds_needed(0, 1) == seeds_needed(1e-3, 1) == 2


def test_the_items_needed_find_the_difference_four_times_in_five():
    random = np.random.default_rng(0)
    count = items_needed([seed[0] for seed in runs_of(wins(random, 0, 5, 2000, 0, 0.8))], 8)

    def found():
        shared = random.standard_normal(count)
        first, second = (runs_of(wins(random, level, 1, count, 0, 0.8, shared)) for level in (0.1004, -0.1004))
        return contrast(first, second).p_value() <= 0.05

    assert 0.75 <= np.mean([found() for _ in range(TIMES)]) <= 0.85
