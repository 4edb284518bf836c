"""The conditions of each verdict, and the words for those that an erasure meets or fails."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from probeline.erasers.settings import DECIDING
from probeline.kinds.amnesic.verdict.evidence import Effect, Evidence, placebo_p
from probeline.kinds.amnesic.verdict.thresholds import LEAST_CLUSTERS, LEAST_ITEMS, LEAST_MINORITY
from probeline.limits import REPEATS
from probeline.stats.intervals import Contrast
from probeline.stats.scales import LEVEL

VERIFIED_BELOW = 10.0  # the residual on held-back training sentences, in per cent
HOLDS_BELOW = 25.0  # the residual on the scored text, in per cent
FAILED_BELOW = -50.0  # a probe that far behind the class prior has broken down, and proves nothing
RUINED_BELOW = 0.25  # the share of the accuracy above chance that a control keeps
POWER = 0.84  # standard errors to spare, so that a larger study decides four times in five
NAMED_AT_MOST = 3
HOPELESS = 100  # as a multiple of the study's present size
MOST_PLACEBOS = REPEATS - 1  # so that the p-values are whole per cents


_CURES = {
    "direction": "the stored directions do not hold all of the property",
    "own": "`leace` beside your eraser would tell whether it or the size of the corpus is the cause",
}
"""What is said of an incomplete erasure, where more rows need not mend it."""


class Least(NamedTuple):
    effects: dict[str, float]
    """The least effect on each scale: in nats of loss, and in points of accuracy."""
    gain: float


class Tests(NamedTuple):
    """An erasure's corrected p-values on one scale."""

    controls: float
    placebos: float
    """The p-value against the placebos, which also covers the test within any strata."""
    family: int
    """The number of comparisons that the p-values are corrected for."""

    @property
    def p(self) -> float:
        """The larger of the two p-values, since both tests must pass."""
        return max(self.controls, self.placebos)


class Reason(NamedTuple):
    text: str
    mendable: bool = False
    """Whether more rows or draws would remove this reason."""


def _amount(value: float, scale: str) -> str:
    return f"{value:z.3f} nats" if scale == "loss" else f"{value:z.1f} points"


def _about(count: float) -> str:
    step = 10 ** max(int(math.log10(max(count, 1))) - 1, 0)
    return f"about {math.ceil(count / step) * step:,}"


def weakest(effect: Effect, scale: str, least: float) -> tuple[str, Contrast]:
    """The control that the erasure exceeds least clearly."""
    return max(effect.excess[scale].items(), key=lambda item: item[1].p_above(least))


def _excess(effect: Effect, scale: str) -> Contrast:
    """Return the excess over both random edits, which is the contrast that has the lower upper bound."""
    return min((effect.excess[scale][name] for name in DECIDING), key=lambda contrast: contrast.high)


def is_small(effect: Effect, least: Least) -> bool:
    return all(_excess(effect, scale).high < size for scale, size in least.effects.items())


def is_absent(evidence: Evidence, least: Least) -> bool:
    erasure = evidence.erasure
    return (
        erasure.gain.high < least.gain
        and erasure.minority >= LEAST_MINORITY
        and not (evidence.given or evidence.decoded)
    )


def obstacles(evidence: Evidence, least: Least) -> Iterator[Reason]:
    """Yield the reasons that rule out both "used" and "no evidence of use"."""
    if not (effect := evidence.effect):
        yield Reason("the edit cannot reach the output")
    elif np.isnan(effect.kept):
        yield Reason("the unedited model does no better than always giving the commonest answer")
    elif effect.kept < RUINED_BELOW:
        kept = f"one keeps {max(effect.kept, 0):.0%} of the accuracy above chance"
        yield Reason(f"the random edits are ruined too: {kept}, so a smaller edit is needed")
    yield from _of_the_erasure(evidence, least)
    if effect and ((scored := _excess(effect, "loss")).items < LEAST_ITEMS or len(scored.clusters) < LEAST_CLUSTERS):
        yield Reason(f"too few rows: {LEAST_ITEMS} scored items from {LEAST_CLUSTERS} sentences are needed", True)


def _of_the_erasure(evidence: Evidence, least: Least) -> Iterator[Reason]:
    erasure, gain = evidence.erasure, evidence.erasure.gain
    if gain.high < least.gain and evidence.given:
        yield Reason("a probe finds next to nothing beyond what the strata explain")
    elif gain.high < least.gain:
        rows = _about((gain.n or 0) * max(LEAST_MINORITY / max(erasure.minority, 1), 2))
        yield Reason(f"too few rows: the fresh probe finds nothing, but might with {rows} held-back rows", True)
    elif not gain.low > 0 or np.isnan(erasure.residual):
        growth = np.nan_to_num(((gain.high - gain.low) / 2 / max(gain.value, least.gain / 2)) ** 2)
        rows = _about((gain.n or 0) * 2 * max(growth, 1))
        yield Reason(
            f"too few rows: it is open whether a probe beats the class prior, and {rows} held-back rows would tell",
            True,
        )
    elif not erasure.residual < VERIFIED_BELOW:
        rows = _about((gain.n or 0) * 2 * erasure.residual / VERIFIED_BELOW)
        cure = _CURES.get(evidence.eraser, "more rounds, or LEACE, may remove the rest" if evidence.stand_in else "")
        yield Reason(
            f"the erasure is incomplete: a fresh probe keeps {erasure.residual:.0f}% of its gain, and "
            + (cure or f"a corpus that holds back {rows} rows may mend that"),
            mendable=not cure,
        )
    elif not erasure.converged or erasure.residual < FAILED_BELOW:
        fault = "did far worse than the prior" if erasure.converged else "did not converge"
        rows = _about((gain.n or 0) * 2)
        yield Reason(f"the erasure is unverified: a fresh probe {fault}, and {rows} held-back rows may mend that", True)


def open_questions(evidence: Evidence, effect: Effect, tests: dict[str, Tests], least: Least) -> Iterator[Reason]:
    """Yield the reasons why an erasure falls short of "used", or why it is not "no evidence of use" either."""
    large = {
        scale: size
        for scale, size in least.effects.items()
        if min(effect.excess[scale][name].value for name in DECIDING) > size
    }
    if not large:
        yield from _doubts_of_holding(evidence)
        if not is_small(effect, least):
            wide = {scale: size for scale, size in least.effects.items() if not _excess(effect, scale).high < size}
            sizes = [(_growth(_excess(effect, scale), size, 1.96), scale) for scale, size in wide.items()]
            growth, scale = max(sizes)
            excess = _excess(effect, scale)
            said = f"the damage beyond the random edits may be up to {_amount(excess.high, scale)}"
            yield Reason(f"{said}, and {_cure(excess, growth)}", True)
        return
    yield from _of_specificity(evidence, effect, tests, large)
    if all(tests[scale].controls > LEVEL for scale in large):
        contrasts = {scale: weakest(effect, scale, size) for scale, size in large.items()}
        if not (
            above := {scale: contrast for scale, (_, contrast) in contrasts.items() if contrast.value > large[scale]}
        ):
            cure = "let your eraser keep the mean" if evidence.eraser == "own" else "set the eraser's `keep_mean`"
            yield Reason(f"moving the mean vector alone does as much damage: {cure}")
            return
        needed = float(-ndtri(LEVEL / next(iter(tests.values())).family))
        growth, scale = min((_growth(contrast, large[scale], needed), scale) for scale, contrast in above.items())
        amount = _amount(above[scale].value, scale)
        said = f"the damage beyond the controls, {amount}, is not clearly above the least effect"
        yield Reason(f"{said}, and {_cure(above[scale], growth)}", True)
    elif all(test.p > LEVEL for test in tests.values()) and any(test.placebos <= LEVEL for test in tests.values()):
        yield Reason(
            "it exceeds the random edits on one scale and the placebos on the other, and more items may decide", True
        )


def _doubts_of_holding(evidence: Evidence) -> Iterator[Reason]:
    transfer = evidence.erasure.transfer
    if evidence.partly_read:
        yield Reason(
            "only the tokens that are read are edited, and the others, such as the chat template's, may still pass "
            "the property on: to edit all, give the conversations as `rendered` texts, with `rows: piece`"
        )
    elif evidence.pooled:
        yield Reason(
            "only the pooled vector is known to be erased, and single tokens may still pass the property on: "
            "fit the eraser with `rows: piece`, or erase a classifier's vector after its last block"
        )
    if transfer >= HOLDS_BELOW and evidence.erasure.residual < VERIFIED_BELOW:
        cure = "fit it on text of the same kind" + ", with `fit_at`" * bool(evidence.key.get("position"))
        yield Reason(
            f"the erasure does not hold on the scored text, where a fresh probe keeps {transfer:.0f}% of its gain: "
            f"{cure}"
        )
    elif not FAILED_BELOW <= transfer < HOLDS_BELOW and evidence.erasure.residual < VERIFIED_BELOW:
        strata = f", labelled with {evidence.given}," if evidence.given else ""
        yield Reason(
            f"it is open whether the erasure holds on the scored text, since that test needs enough rows{strata} "
            "from which a fresh probe clearly reads the property before the edit",
            True,
        )


def _of_specificity(
    evidence: Evidence, effect: Effect, tests: dict[str, Tests], large: dict[str, float]
) -> Iterator[Reason]:
    by = " (tested with LEACE at the same site)" * evidence.stand_in
    assert effect.placebos
    deals, strata = len(effect.placebos["loss"]) - 1, effect.within_strata
    alone = {scale: placebo_p(effect.placebos[scale], size) for scale, size in large.items()}
    if not (standing := [scale for scale, p in alone.items() if p <= LEVEL]):
        count = round(min(alone.values()) * (deals + 1)) - 1
        said = f"not specific to this property{by}: {count} of {deals} placebos do about as much damage, or more"
        advice = ", as is usual where the model sees the word, so try `views: [masked]`"
        yield Reason(said + advice * evidence.sees_the_word)
    elif strata and all(placebo_p(strata[scale], large[scale]) > LEVEL for scale in standing):
        yield Reason(
            f"it cannot be told apart from {evidence.rival}, which goes with it: within those strata the damage{by} "
            f"does not stand out from the placebos'. `given: {evidence.rival}` asks whether there is any"
        )
    elif all(tests[scale].placebos > LEVEL for scale in large):
        more = f"{MOST_PLACEBOS} `placebos` or " * (deals < MOST_PLACEBOS)
        yield Reason(
            f"the damage stands out from its {deals} placebos{by}, but not after correction for the other comparisons, "
            f"and {more}fewer cells may decide",
            True,
        )


def _growth(contrast: Contrast, least: float, errors: float) -> float:
    """Return the factor by which the variance must shrink for the data to decide.

    The least effect must then lie `errors` standard errors from the estimate.
    """
    gap = max(abs(contrast.value - least), 1e-12)
    # Where no answer changes, the bound falls with the number of items, and not with its root.
    return max(((errors + POWER) * contrast.error / gap) ** 2, (contrast.high - contrast.value) / gap, 1.5)


def _cure(contrast: Contrast, growth: float) -> str:
    if not growth < HOPELESS:
        return "it lies too near the least effect for more items to decide"
    goal, wanted = contrast.error**2 / growth, []
    short_of_draws = contrast.between_draws > goal / 2
    if not (short_of_draws and contrast.between_items <= goal / 2):
        room = goal - min(contrast.between_draws, goal / 2)
        times, units = contrast.between_items / room if room else growth, len(contrast.clusters)
        spread = f" from {_about(units * times)} sentences or groups" * (units < contrast.items)
        wanted.append(f"{_about(contrast.items * times)} scored items{spread}")
    if short_of_draws:
        if (draws := contrast.draws * contrast.between_draws / (goal / 2)) > REPEATS:
            return f"the random edits differ too much for {REPEATS} `draws` to decide"
        wanted.append(f"{_about(draws)} `draws`")
    return f"{' and '.join(wanted)} would decide"


def of_use(evidence: Evidence, scales: Sequence[str], p: float) -> str:
    assert evidence.effect and evidence.effect.placebos
    effect, deals = evidence.effect, len(evidence.effect.placebos["loss"]) - 1
    amounts = " and ".join(
        _amount(min(effect.excess[scale][name].value for name in DECIDING), scale) for scale in scales
    )
    reason = f"the damage exceeds both random edits' by {amounts}"
    reason += ", and that of LEACE at the same site" if evidence.stand_in else ", and"
    reason += f" stands out from {deals} placebos"
    reason += f", also within the strata of {evidence.rival}" if evidence.rival else ""
    reason += f" (corrected p = {p:.2g})"
    if evidence.inseparable:
        others = ", ".join(evidence.inseparable[:NAMED_AT_MOST])
        if (unnamed := len(evidence.inseparable) - NAMED_AT_MOST) > 0:
            others += f", and {unnamed} more"
        reason += f"; this is one finding with {others}, from which it cannot be told apart"
    return reason


def of_no_use(effect: Effect, least: Least) -> str:
    bounds = " and ".join(_amount(max(_excess(effect, scale).high, 0), scale) for scale in least.effects)
    return f"the erasure holds on the scored text, and the damage beyond the random edits is at most {bounds}"
