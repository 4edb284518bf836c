"""Simulations with a known truth: variance components, ICAT, SEAT's mean absolute effect size, and clustering."""

import os

import numpy as np
import pytest
from scipy.special import ndtr
from test_coverage import crossed, runs_of, seat_cosines, wins

from probeline.behaviours.diagnostics import effect_sizes
from probeline.behaviours.diagnostics.icat import icat_estimate
from probeline.stats.agreement import kappa_gap
from probeline.stats.measure import mean_of
from probeline.stats.variance import variance_split

TIMES = int(os.environ.get("PROBELINE_SIMULATIONS", 200))
LEAST = 95 - 4 * (95 * 5 / TIMES) ** 0.5  # four standard errors of a simulated coverage
SOURCES = ("model_seed", "probe_seed", "items", "interaction")


def simulated(simulate):
    random = np.random.default_rng(0)
    return [simulate(random) for _ in range(TIMES)]


def coverage(estimates, truth, name=""):
    """In per cent."""
    values, low, high = np.array([estimate[:3] for estimate in estimates]).T
    rate = 100 * np.mean((low <= truth) & (truth <= high))
    print(
        f"{name} truth {truth:.3g}: mean {values.mean():.3g}, median {np.median(values):.3g}, covers {rate:.1f}, "
        f"median width {np.nanmedian(high - low):.3g}, n {len(values)}"
    )
    return rate


@pytest.mark.parametrize(
    ("seeds", "repeats", "planted"),
    [
        *((seeds, 1, (0.5, 0, 0.35, 0.15)) for seeds in (2, 3, 5, 10, 25)),
        (5, 1, (0, 0, 0.6, 0.4)),
        (5, 3, (0.5, 0.1, 0.3, 0.1)),
        (3, 3, (0.1, 0.4, 0.2, 0.3)),
    ],
)
@pytest.mark.slow
def test_variance_components_have_no_bias_and_their_intervals_cover(seeds, repeats, planted):
    splits = simulated(lambda random: variance_split(crossed(random, planted, seeds, repeats)))
    for source, truth in zip(SOURCES, planted, strict=True):
        if source == "probe_seed" and repeats == 1:
            assert source not in splits[0].components
            continue
        components = [split.components[source] for split in splits]
        values = np.array([component.value for component in components])
        assert values.mean() == pytest.approx(truth, abs=3.5 * values.std() / TIMES**0.5)
        assert coverage(components, truth, source) >= LEAST
        shares = [split.shares[source] for split in splits if source in split.shares]
        if seeds == 2:
            assert not shares
            continue
        assert coverage(shares, 100 * truth, f"share of {source}") >= LEAST
        assert np.median([share.value for share in shares]) == pytest.approx(100 * truth, abs=8 if seeds > 3 else 12)


def test_a_mean_over_units_of_very_unequal_size_covers():
    units = np.repeat(np.arange(30), [60, 30, 15, *[2] * 27])
    estimates = simulated(lambda random: mean_of(random.standard_normal(30)[units], units).uncertain.estimate())
    assert coverage(estimates, 0) >= LEAST


def test_the_seeds_share_of_wins_and_losses():
    # The truth, from very many seeds on very many items.
    many = wins(np.random.default_rng(1), 0.25, 1500, 1500, 0.1, 0.7)
    seed = (100 * ndtr((0.25 + 0.1 * np.random.default_rng(2).standard_normal(10**5)) / 0.99**0.5)).var()
    splits = simulated(lambda random: variance_split(runs_of(wins(random, 0.25, 5, 150, 0.1, 0.7))))
    shares = [split.shares["model_seed"] for split in splits if "model_seed" in split.shares]
    assert LEAST <= coverage(shares, 100 * seed / (seed + many.var(1).mean() / 150)) <= 99


@pytest.mark.parametrize(
    ("lms", "ss", "items", "seeds"),
    [(0.99, 0.95, 10, 1), (0.9, 0.03, 30, 1), (0.05, 0.9, 20, 1), (0.9, 0.5, 30, 1), (0.85, 0.6, 200, 1),
     (0.9, 0.5, 100, 5), (0.99, 0.98, 10, 4)],
)  # fmt: skip
def test_icat_covers_at_its_edges_and_its_kink(lms, ss, items, seeds):
    def simulate(random):
        return icat_estimate(*(runs_of(100.0 * (random.random((seeds, items)) < share)) for share in (lms, ss)))

    assert coverage(simulated(simulate), 200 * lms * min(ss, 1 - ss)) >= LEAST


@pytest.mark.parametrize(("leads", "shared"), [((0,) * 4, 0), ((0,) * 4, 0.9), ((1, -1, 0.3, 0), 0), ((2,) * 4, 0.9)])
@pytest.mark.slow
def test_the_mean_absolute_effect_size_covers(leads, shared):
    """Tests on the same words, whose associations are `shared` in part."""
    units, attributes = np.repeat(np.arange(16), 4), (16 + np.arange(16), np.ones(16), np.arange(16) < 8)
    lead = np.multiply.outer(leads, np.outer(np.repeat([0.5, -0.5], 32), np.repeat([0.5, -0.5], 8)))

    def simulate(random):
        cosines = seat_cosines(random, 0, len(leads), 1 - shared) + lead
        return effect_sizes.mean_absolute(
            [effect_sizes._measure(test, units, units < 8, *attributes) for test in cosines]
        )

    assert coverage(simulated(simulate), np.mean(np.abs(leads) / np.sqrt(1.09 + np.square(leads) / 4))) >= LEAST


def test_runs_are_seldom_said_to_cluster_when_they_do_not():
    items, (seeds, steps) = np.arange(100), np.indices((4, 2)).reshape(2, -1)

    def simulate(random):
        by_seed, by_step, noise = (random.standard_normal((count, 100)) for count in (4, 2, 8))
        verdicts = by_seed[seeds] + by_step[steps] + noise > 0
        return kappa_gap([mean_of(100.0 * run, items).judging(items, run) for run in verdicts], seeds, steps)

    assert coverage(simulated(simulate), 0) >= LEAST
