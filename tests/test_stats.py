"""Intervals against closed forms and simulations with a known truth."""

import numpy as np
import pytest
from scipy import stats

from probeline.stats.intervals import Bootstrap


@pytest.mark.parametrize("sentences,draws", [(200, 1), (10, 1), (200, 5)])
def test_intervals_cover_the_truth_when_rows_of_a_sentence_are_dependent(sentences, draws):
    random = np.random.default_rng(0)
    clusters = np.repeat(np.arange(sentences), random.integers(5, 15, sentences))
    bootstrap, covered = Bootstrap(clusters, seed=0), 0
    for _ in range(1000):
        values = random.normal(size=sentences)[clusters] + random.normal(size=(draws, len(clusters)))
        estimate = bootstrap.mean(values + (draws > 1) * random.normal(0, 0.3, (draws, 1)))
        covered += estimate.low <= 0 <= estimate.high
    assert 920 <= covered <= 980


def test_few_sentences_get_the_t_interval():
    values = np.random.default_rng(0).normal(size=8)
    estimate = Bootstrap(np.arange(8), seed=0).mean(values)
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.03)


def test_one_sentence_has_no_interval():
    estimate = Bootstrap(np.zeros(4), seed=0).mean(np.arange(4))
    assert (estimate.value, estimate.n) == (1.5, 4) and np.isnan(estimate.low)


def test_a_ratio_pairs_its_resamples_and_needs_a_sure_denominator():
    values, bootstrap = np.random.default_rng(0).uniform(size=100), Bootstrap(np.arange(100), seed=0)
    assert bootstrap.ratio(values, 4 * values)[:3] == pytest.approx((0.25, 0.25, 0.25))
    assert np.isnan(bootstrap.ratio(values, values - 0.5).low)


def test_a_share_on_which_all_rows_agree_keeps_a_true_interval():
    exact = stats.binomtest(30, 30).proportion_ci()
    for clusters in (np.arange(30), np.arange(300) // 10):  # ten copies of each row tell no more
        bootstrap, right = Bootstrap(clusters, seed=0), np.full(len(clusters), 100.0)
        assert bootstrap.mean(right, 0, 100)[:3] == pytest.approx((100, 100 * exact.low, 100), abs=1)
        assert bootstrap.mean(100 - right, 0, 100)[:3] == pytest.approx((0, 0, 100 - 100 * exact.low), abs=1)
        assert bootstrap.mean(right - right, -100, 100)[:3] == pytest.approx((0, -10, 10))


@pytest.mark.parametrize("truth", [50, 95])
@pytest.mark.parametrize("sizes", [np.ones(30), np.full(12, 5), np.ceil(60 / np.arange(1, 41))])
def test_a_shares_interval_covers_the_truth_for_few_or_unequal_clusters(truth, sizes):
    random, clusters = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes.astype(int))
    bootstrap = Bootstrap(clusters, seed=0)
    estimates = [
        bootstrap.mean(100.0 * (100 * random.random(len(sizes)) < truth)[clusters], 0, 100) for _ in range(1000)
    ]
    assert 925 <= sum(one.low <= truth <= one.high for one in estimates) <= 990
