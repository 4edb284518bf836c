"""Scores against scikit-learn and SciPy, their errors against the jackknife, and similarities against formulas."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group, pearsonr, spearmanr
from sklearn.metrics import f1_score, r2_score

from probeline.kinds.probe.steps.similarity import add_similarities
from probeline.kinds.shared.cell import Cell
from probeline.measures.similarity import cka_profile, rsa_profile
from probeline.probes import scores

RANDOM = np.random.default_rng(0)
GOLD = RANDOM.gamma(4, 0.4, 300).round(1)
SAID = GOLD + RANDOM.normal(0.2, 0.7, 300)


@pytest.mark.parametrize(
    "ours,theirs",
    [
        (scores.main_score, lambda a, b: 100 * r2_score(b, a)),
        (scores.pearson, lambda a, b: pearsonr(a, b).statistic),
        (scores.spearman, lambda a, b: spearmanr(a, b).statistic),
        (lambda a, b: scores.f1(a > 1, b > 1, True), lambda a, b: 100 * f1_score(b > 1, a > 1)),
    ],
)
def test_the_mean_is_the_score_and_the_spread_its_error(ours, theirs):
    values = ours(SAID, GOLD)
    assert values.mean() == pytest.approx(theirs(SAID, GOLD))
    without = np.array([theirs(np.delete(SAID, row), np.delete(GOLD, row)) for row in range(300)])
    assert values.std() / np.sqrt(300) == pytest.approx(np.sqrt(299 * without.var()), rel=0.05)


def test_a_constant_has_no_score():
    assert np.isnan([scores.main_score(SAID, np.ones(300)), scores.spearman(np.ones(300), GOLD)]).all()


def hsic(x, y):
    """Song et al.'s unbiased estimate, up to a constant factor."""
    k, m, n = x @ x.T, y @ y.T, len(x)
    np.fill_diagonal(k, 0), np.fill_diagonal(m, 0)
    return np.trace(k @ m) + k.sum() * m.sum() / (n - 1) / (n - 2) - 2 * (k @ m).sum() / (n - 2)


def related(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 12)) + 3
    return x, np.c_[np.tanh(x[:, :4] - 3), random.standard_normal((rows, 3))]


def test_cka_and_rsa_equal_their_definitions_and_ignore_rotation():
    x, y = related(120)
    assert cka_profile(x) @ cka_profile(y) == pytest.approx(hsic(x, y) / np.sqrt(hsic(x, x) * hsic(y, y)), abs=1e-5)
    rho = spearmanr(*(pdist(one - one.mean(0), "cosine") for one in (x, y))).statistic
    assert rsa_profile(x) @ rsa_profile(y) == pytest.approx(rho, abs=1e-5)
    for profile in (cka_profile, rsa_profile):
        assert profile(x) @ profile(5 * x @ ortho_group.rvs(12, random_state=0) + 1) == pytest.approx(1, abs=1e-4)


def test_unrelated_wide_layers_are_not_alike():
    x, y = np.random.default_rng(0).standard_normal((2, 100, 800))  # the plain estimate gives 0.9
    assert abs(cka_profile(x) @ cka_profile(y)) < 0.05


@pytest.mark.parametrize("profile", [cka_profile, rsa_profile])
def test_the_interval_of_a_similarity_covers(profile):
    truth, covered = np.dot(*map(profile, related(1500, 1000))), []
    for seed in range(60):
        (x, y), cell = related(200, seed), Cell({}, 0)
        first = {"1": x, "0": np.ones((200, 3))}
        add_similarities(cell, profile, first, {"1": y}, np.arange(200) // 2, "m", "probe")
        (row,) = cell.rows
        covered.append(row["ci_low"] < truth < row["ci_high"] and row["ci_high"] - row["ci_low"] < 0.3)
    assert np.mean(covered) > 0.9 and "all the same" in cell.notes[0]
