"""How often the verdict is wrong, and each of its reasons."""

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from scipy.stats.contingency import association

from probeline import stats
from probeline.experiments.association import cramers_v
from probeline.experiments.gaps import gap_terms
from probeline.experiments.verdicts import Effect, Erasure, Evidence, compare, judge
from probeline.stats import Bootstrap, Estimate, holm

VERIFIED = Erasure(Estimate(50, 45, 55), residual=2, transfer=3)
SENTENCES, DRAWS, SIMULATIONS = 100, 5, 1000


def share_called_used(effect, between_edits, least_effect, cells=1):
    """Each edit does 0.5 nats of damage on average: skewed, and shared within a sentence. The eraser adds `effect`."""
    sentence = np.repeat(np.arange(SENTENCES), np.random.default_rng(0).integers(3, 20, SENTENCES))
    bootstrap, used = Bootstrap(sentence, 0), 0
    for seed in range(SIMULATIONS):
        draws, evidence = np.random.default_rng(seed), []
        for cell in range(cells):
            shape = (1 + 2 * DRAWS, SENTENCES)
            damage = draws.gamma(2, 0.25, shape)[:, sentence] * draws.exponential(1, (shape[0], len(sentence)))
            losses = draws.exponential(2, len(sentence)) + damage + between_edits * draws.standard_normal((shape[0], 1))
            found = compare(bootstrap, losses[:1] + effect, np.split(losses[1:], 2), least_effect)
            evidence.append(Evidence({"layer": str(cell), "method": "m"}, VERIFIED, found))
        used += any(line["verdict"] == "used" for line in judge(evidence, least_effect, 2))
    return used / SIMULATIONS


@pytest.mark.parametrize("between_edits,cells", [(0, 1), (0.2, 1), (0.05, 4)])
def test_equal_damage_is_seldom_called_use_even_with_no_least_effect(between_edits, cells):
    assert share_called_used(0, between_edits, 0, cells) <= 0.065


def test_a_planted_effect_of_three_tenths_of_a_nat_is_found():
    assert share_called_used(0.3, 0.03, 0.02) >= 0.8


def test_without_draws_the_test_is_a_t_test_on_the_sentences(monkeypatch):
    monkeypatch.setattr(stats, "RESAMPLES", 20000)
    values = np.random.default_rng(0).normal(0.4, 1, 40)
    expected = ttest_1samp(values, 0.1, alternative="greater").pvalue
    assert Bootstrap(np.arange(40), 0).exceeds(values[None], 0.1) == pytest.approx(expected, rel=0.1)


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.03, 0.01, 0.04, 0.005, 0.9])), [0.09, 0.04, 0.09, 0.025, 0.9])


STRONG, NONE = Effect(1.0, 1e-6, 0.9), Effect(0.01, 0.7, 0.9)


@pytest.mark.parametrize(
    "erasure,effect,verdict,words",
    [
        ({}, STRONG, "used", "1.00 nats"),
        ({}, NONE, "encoded, no evidence of use", "within the least effect"),
        ({"transfer": 18}, NONE, "encoded, no evidence of use", "transfers poorly"),
        ({"transfer": np.nan}, NONE, "encoded, no evidence of use", "may not transfer"),
        ({"gain": Estimate(0, -1, 1.5)}, STRONG, "not encoded", "at most 1.5%"),
        ({"gain": Estimate(0, -1, 1.5), "minority": 40}, STRONG, "inconclusive", "too few rows"),
        ({"gain": Estimate(2, -1, 5)}, STRONG, "inconclusive", "too few rows"),
        ({"residual": np.nan}, STRONG, "inconclusive", "too few rows"),
        ({"residual": 10}, STRONG, "inconclusive", "erasure incomplete"),
        ({"residual": -900}, STRONG, "inconclusive", "far worse than the prior"),
        ({"converged": False}, STRONG, "inconclusive", "did not converge"),
        ({}, STRONG._replace(kept=0.1), "inconclusive", "controls ruined too"),
        ({}, NONE._replace(kept=np.nan), "inconclusive", "no better than"),
        ({}, NONE._replace(enough=False), "inconclusive", "too few rows"),
        ({}, Effect(0.5, 0.2, 0.9), "inconclusive", "too few rows or draws"),
        ({}, None, "inconclusive", "cannot reach"),
    ],
)
def test_each_reason(erasure, effect, verdict, words):
    own, together = judge([Evidence({"method": "m"}, VERIFIED._replace(**erasure), effect)], 0.02, 2)
    assert own["verdict"] == together["verdict"] == verdict
    assert words in own["reason"] + own["warning"] and words in together["reason"] + together["warning"]


def test_what_limits_a_negative_verdict():
    nothing = VERIFIED._replace(gain=Estimate(0, -1, 1))
    for about in ({"given": "upos"}, {"decoded": True}):
        assert judge([Evidence({"method": "m"}, nothing, NONE, **about)], 0.02, 2)[0]["verdict"] == "inconclusive"
    line = judge([Evidence({"method": "m"}, VERIFIED, NONE, given="upos", pooled=True)], 0.02, 2)[0]
    assert line["reason"].endswith("(within the strata of upos)") and "pooled vector" in line["warning"]


def test_erasers_together_and_the_correction_over_cells():
    def together(*effects):
        evidence = [Evidence({"method": str(place)}, VERIFIED, effect) for place, effect in enumerate(effects)]
        return judge(evidence, 0.02, 2)[-1]

    assert together(STRONG, STRONG._replace(kept=0))["verdict"] == "used"
    assert together(STRONG, NONE)["reason"].startswith("erasers disagree")
    marginal = STRONG._replace(p=0.03)
    assert (together(marginal)["verdict"], together(marginal, marginal)["verdict"]) == ("used", "inconclusive")


def test_cramers_v_is_scipys_without_its_bias():
    draws = np.random.default_rng(0)
    a = draws.integers(4, size=20000)
    b = np.where(draws.uniform(size=20000) < 0.5, a % 3, draws.integers(3, size=20000))
    assert cramers_v(a, b) == pytest.approx(association(np.histogram2d(a, b, (4, 3))[0].astype(int)), abs=2e-3)
    assert cramers_v(*draws.integers(30, size=(2, 300))) < 0.12  # uncorrected, about 0.3


def test_a_gaps_interval_is_that_of_a_difference_of_two_rates():
    draws = np.random.default_rng(0)
    inside = np.arange(900) < 300
    correct = 1.0 * (draws.uniform(size=(1, 900)) < np.where(inside, 0.6, 0.8))
    a, b = correct[0, inside], correct[0, ~inside]
    gap = Bootstrap(np.arange(900), 0).mean(gap_terms(correct, inside))
    assert gap.value == pytest.approx(a.mean() - b.mean())
    assert gap.high - gap.low == pytest.approx(2 * 1.96 * np.sqrt(a.var() / 300 + b.var() / 600), rel=0.08)
