"""The verdict's tests against oracles, and each of its reasons. test_calibration.py has real networks."""

from itertools import permutations

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from scipy.stats.contingency import association

from probeline.corpus.association import cramers_v
from probeline.kinds.amnesic.table.gaps import gap_terms
from probeline.kinds.amnesic.verdict.evidence import Effect, Erasure, Evidence
from probeline.kinds.amnesic.verdict.reasons import Least
from probeline.kinds.amnesic.verdict.rule import judge
from probeline.stats.correction import Statistics, beyond_controls, beyond_placebos, step_down
from probeline.stats.intervals import Bootstrap, Estimate, holm

VERIFIED = Erasure(Estimate(50, 45, 55, 3000), residual=2, transfer=3, converged=True, minority=900)
LEAST = Least({"loss": 0.02, "accuracy": 2}, 2)
UNUSED, OPEN = "encoded, no evidence of use", "inconclusive"


def contrast(mean, deviation, items=400, between_draws=0.0, seed=0, limits=()):
    noise = np.random.default_rng(seed).standard_normal(items)
    noise = deviation * (noise - noise.mean()) / noise.std()
    return Bootstrap(np.arange(items), 0).contrast(mean + noise + between_draws * np.arange(-2, 3)[:, None], *limits)


def effect(loss=0.0, points=0.0, placebos=(0.01, 0.3), noise=(0.05, 5), within=None, **more):
    """The damage on both scales; the placebos' run evenly from nothing to `placebos`."""
    excess = {
        "loss": contrast(loss, noise[0], **more),
        "accuracy": contrast(points, noise[1], limits=(-100, 100), **more),
    }

    def damages(erased):
        return {
            name: np.r_[own, np.linspace(0, most, 19)] for name, own, most in zip(excess, erased, placebos, strict=True)
        }

    controls = {scale: dict.fromkeys(("random", "random_matched"), own) for scale, own in excess.items()}
    return Effect(controls, 0.9, damages((loss, points)), within and damages(within))


def line(found, erasure=None, **about):
    own, together = judge([Evidence({"method": "m"}, VERIFIED._replace(**erasure or {}), found, **about)], LEAST)
    assert own["verdict"] == together["verdict"] and own["reason"] in together["reason"]
    return own


def test_without_draws_the_test_is_a_t_test_on_the_sentences():
    values = np.random.default_rng(0).normal(0.4, 1, 40)
    expected = ttest_1samp(values, 0.1, alternative="greater").pvalue
    assert Bootstrap(np.arange(40), 0).contrast(values[None]).p_above(0.1) == pytest.approx(expected, rel=1e-6)


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.03, 0.01, 0.04, 0.005, 0.9])), [0.09, 0.04, 0.09, 0.025, 0.9])


def test_a_comparison_leaves_the_family_once_it_has_passed_every_kind_of_test():
    null = np.zeros((39, 2))
    null[:5, 0] = 4
    strong, weak = Statistics(np.array([5, 3]), null), Statistics(np.array([0, 3]), 0 * null)
    np.testing.assert_allclose(step_down([strong]), [[1 / 40, 1 / 40]])
    np.testing.assert_allclose(step_down([strong, weak]), [[1 / 40, 6 / 40], [1, 1 / 40]])


def test_cells_that_are_null_in_different_ways_share_the_level():
    """One is no more than its placebos, and another no more than its placebos within the strata."""
    draws, far, wrong = np.random.default_rng(0), np.r_[99, np.zeros(19)], []
    for _ in range(3000):
        unspecific, confounded = draws.standard_normal((2, 20))
        wrong.append(step_down([beyond_placebos([([unspecific, far], 0), ([far, confounded], 0)])]).min() <= 0.05)
    assert np.mean(wrong) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("failed", ["placebos", "within_strata"])
def test_passing_one_placebo_test_does_not_make_up_for_failing_the_other(failed):
    found = effect(0.4, placebos=(0.3, 0.3), within=(0.4, 0))
    assert line(found, rival="upos")["verdict"] == "used"
    getattr(found, failed)["loss"] = np.r_[0.5, 0.55, np.full(18, 0.05)]
    assert line(found, rival="upos")["verdict"] == OPEN


def test_one_changed_answer_bounds_the_drop_no_better_than_none():
    groups, changed = Bootstrap(np.arange(420) // 20, 0), np.zeros((3, 420))
    unanimous = groups.contrast(changed, -100, 100).high
    changed[0, 0] = 100
    assert groups.contrast(changed, -100, 100).high > unanimous == pytest.approx(300 / 21)


def test_copies_of_a_comparison_cost_nothing_and_independent_ones_cost_as_sidak_says():
    alone = (first := contrast(0.11, 1)).p_above(0)
    copies = step_down([beyond_controls([("text", first, 0)] * 8, 0)])[0]
    apart = step_down([beyond_controls([(f"text {number}", first, 0) for number in range(8)], 0)])[0]
    assert copies == pytest.approx(alone, abs=0.004) and apart == pytest.approx(1 - (1 - alone) ** 8, abs=0.01)


def test_the_placebo_test_is_exact_over_cells_of_any_scale():
    """Whichever of 20 exchangeable deals is called the property, exactly one is significant anywhere."""
    damages = np.random.default_rng(0).lognormal(size=(12, 20)) * np.logspace(-3, 1, 12)[:, None]
    found = [step_down([beyond_placebos([([np.roll(cell, n)], 0) for cell in damages])]).min() for n in range(20)]
    assert sorted(found) == pytest.approx(np.arange(1, 21) / 20)


STRONG, NONE = effect(1, 20), effect()
BY_MEAN = STRONG._replace(
    excess={scale: own | {"mean_shift": NONE.excess[scale]["random"]} for scale, own in STRONG.excess.items()}
)


@pytest.mark.parametrize(
    "found,erasure,about,verdict,words",
    [
        (STRONG, {}, {}, "used", "by 1.000 nats and 20.0 points, and stands out from 19 placebos"),
        (STRONG, {"transfer": 80}, {"pooled": True}, "used", "1.000 nats"),
        (effect(0.01, 20), {}, {}, "used", "by 20.0 points,"),
        (STRONG, {}, {"stand_in": True}, "used", "that of LEACE at the same site"),
        (STRONG, {}, {"inseparable": [*"abcde"]}, "used", "p = 0.05); this is one finding with a, b, c, and 2 more,"),
        (STRONG, {}, {"inseparable": ["xpos"]}, "used", "xpos, from which it cannot be told apart"),
        (effect(1, 20, within=(0.5, 9)), {}, {"rival": "upos"}, "used", "also within the strata of upos"),
        (effect(1, 20, within=(0, 0)), {}, {"rival": "upos"}, OPEN, "cannot be told apart from upos"),
        (effect(1, 20, placebos=(1.2, 25)), {}, {}, OPEN, "not specific to this property: 4 of 19"),
        (effect(1, 20, placebos=(2, 40)), {}, {"sees_the_word": True}, OPEN, "`views: [masked]`"),
        (BY_MEAN, {}, {}, OPEN, "`keep_mean`"),
        (NONE, {"transfer": 18}, {}, UNUSED, "at most 0.005 nats and 0.8 points"),
        (NONE, {"transfer": 25}, {}, OPEN, "does not hold on the scored text"),
        (NONE, {"transfer": np.nan}, {}, OPEN, "whether the erasure holds"),
        (NONE, {}, {"pooled": True}, OPEN, "pooled vector"),
        (effect(noise=(0.5, 5)), {}, {}, OPEN, "may be up to 0.049 nats, and about 5,000"),
        (effect(noise=(0.05, 40)), {}, {}, OPEN, "points, and about 3,200 scored items would decide"),
        (effect(noise=(0, 0), items=100), {}, {}, OPEN, "up to 3.0 points, and about 150 scored items"),
        (effect(0.1, noise=(1, 5)), {}, {}, OPEN, "not clearly above the least effect, and about 1,300 scored items"),
        (effect(0.1, between_draws=0.1), {}, {}, OPEN, "`draws` would decide"),
        (effect(0.1, between_draws=0.2), {}, {}, OPEN, "too much for 100 `draws`"),
        (STRONG, {"gain": Estimate(0, -1, 1.5)}, {}, "not encoded", "at most 1.5%"),
        (STRONG, {"gain": Estimate(0, -1, 1.5, 400), "minority": 40}, {}, OPEN, "about 1,000 held-back rows"),
        (STRONG, {"gain": Estimate(0, -1, 1.5)}, {"decoded": True}, OPEN, "too few rows"),
        (STRONG, {"gain": Estimate(0, -1, 1.5)}, {"given": "upos"}, OPEN, "(within the strata of upos)"),
        (STRONG, {"gain": Estimate(2, -1, 5)}, {}, OPEN, "open whether a probe beats"),
        (STRONG, {"residual": np.nan}, {}, OPEN, "too few rows"),
        (STRONG, {"residual": 10}, {}, OPEN, "erasure is incomplete"),
        (STRONG, {"residual": -900}, {}, OPEN, "far worse than the prior"),
        (STRONG, {"converged": False}, {}, OPEN, "did not converge"),
        (STRONG._replace(kept=0.1), {}, {}, OPEN, "ruined too"),
        (NONE._replace(kept=np.nan), {}, {}, OPEN, "no better than"),
        (effect(1, 20, items=40), {}, {}, OPEN, "50 scored items"),
        (None, {}, {}, OPEN, "cannot reach"),
    ],
)
def test_each_reason(found, erasure, about, verdict, words):
    said = line(found, erasure, **about)
    assert said["verdict"] == verdict and words in said["reason"], said["reason"]


def test_an_undecided_cell_gives_all_its_reasons_and_first_one_that_more_data_cannot_mend():
    reasons = line(effect(0.1, placebos=(1, 1), noise=(1, 5)), {"residual": 30})["reason"].split("; ")
    assert [reason[:16] for reason in reasons] == ["not specific to ", "the erasure is i", "the damage beyon"]


def test_erasers_together():
    def together(*effects):
        return judge([Evidence({"method": str(place)}, VERIFIED, found) for place, found in enumerate(effects)], LEAST)[
            -1
        ]

    assert together(STRONG, STRONG._replace(kept=0))["verdict"] == "used"
    assert all(together(*effects)["reason"].startswith("erasers disagree") for effects in permutations([STRONG, NONE]))


def test_one_wild_placebo_in_another_cell_asks_for_more_placebos():
    modest, wild = effect(0.1, placebos=(0.06, 0.3)), effect()
    wild.placebos["loss"][1] = 5
    assert line(modest)["verdict"] == "used"
    evidence = [Evidence({"method": "m", "layer": str(n)}, VERIFIED, found) for n, found in enumerate((modest, wild))]
    assert "not after correction for the other comparisons, and 99 `placebos`" in judge(evidence, LEAST)[0]["reason"]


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
