"""From the evidence on each erasure to a verdict (docs/amnesic.md)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from probeline.config.behaviours import ABSENT, INCONCLUSIVE, LEVEL, UNUSED, USED
from probeline.stats import Bootstrap, Estimate, holm

VERIFIED_BELOW = 10.0  # the residual, in per cent
FAILED_BELOW = -50.0  # a probe that far behind the class prior has broken down, and proves nothing
RUINED_BELOW = 0.25  # the share of the accuracy above chance that a control keeps
LEAST_CLUSTERS = 10
LEAST_ITEMS = 50
LEAST_MINORITY = 100  # held-back rows outside the commonest class, to say that a property is absent


class Erasure(NamedTuple):
    """What the fresh probes found. All are in per cent."""

    gain: Estimate
    """Before erasure, as a share of the class prior's loss."""
    residual: float
    transfer: float
    """The residual on the scored split; NaN where it is unknown."""
    converged: bool = True
    minority: int = LEAST_MINORITY
    """The held-back rows outside the commonest class."""


class Effect(NamedTuple):
    """The eraser against the controls that decide."""

    excess: float
    """The smaller of the differences in damage."""
    p: float
    """That the eraser is no worse, by the least effect, than one more draw of either control."""
    kept: float
    """The share of the accuracy above chance that the worse control keeps; NaN if there is none to keep."""
    enough: bool = True
    by_mean: bool = False
    """Whether moving the mean vector alone may do as much damage."""


class Evidence(NamedTuple):
    key: dict[str, str]
    erasure: Erasure
    effect: Effect | None
    """None where the edit cannot reach the output."""
    associated: Sequence[str] = ()
    given: str | None = None
    decoded: bool = False
    """Whether the probe on all training rows clearly beats the majority baseline."""
    pooled: bool = False
    """Whether the erasure was tested on a text's pooled vector, while later blocks read every token."""


def compare(
    bootstrap: Bootstrap, erased: np.ndarray, controls: Sequence[np.ndarray], least_effect: float, kept: float = 1
) -> Effect:
    """`erased` holds each item's loss, and each of `controls` the same as (draws, items)."""
    differences = [erased - control for control in controls]
    # Both must be exceeded, so the larger p-value holds with no further correction.
    p = max(bootstrap.exceeds(difference, least_effect) for difference in differences)
    enough = bootstrap.clusters >= LEAST_CLUSTERS and erased.size >= LEAST_ITEMS
    return Effect(min(float(difference.mean()) for difference in differences), p, kept, enough)


def judge(evidence: Sequence[Evidence], least_effect: float, least_gain: float) -> list[dict[str, Any]]:
    """A line for each eraser at each site, then one with no `method` for what the site's erasers say together."""
    tested = {place: one.effect.p for place, one in enumerate(evidence) if one.effect}
    adjusted = dict(zip(tested, holm(np.array(list(tested.values()))), strict=True))
    sites = defaultdict(list)
    for place, one in enumerate(evidence):
        p = adjusted.get(place, np.nan)
        verdict, reason = _verdict(one, p, least_effect, least_gain)
        reason += f" (within the strata of {one.given})" if one.given else ""
        line = one.key | {"verdict": verdict, "reason": reason, "warning": _warning(one, verdict), "p_value": p}
        sites[tuple((one.key | {"method": ""}).items())].append(line)
    return [line for key, own in sites.items() for line in (*own, dict(key) | _together(own))]


def _verdict(evidence: Evidence, p: float, least_effect: float, least_gain: float) -> tuple[str, str]:
    erasure, effect = evidence.erasure, evidence.effect
    if erasure.gain.high < least_gain and evidence.given:
        return INCONCLUSIVE, "a probe finds next to nothing beyond what the strata explain"
    if erasure.gain.high < least_gain:
        if erasure.minority < LEAST_MINORITY or evidence.decoded:
            return INCONCLUSIVE, "too few rows: the fresh probe finds nothing, but might with more held-back data"
        return ABSENT, f"a linear probe removes at most {max(erasure.gain.high, 0):.1f}% of the class prior's loss"
    if not erasure.gain.low > 0 or np.isnan(erasure.residual):
        return INCONCLUSIVE, "too few rows: it is open whether a probe beats the class prior"
    if not erasure.residual < VERIFIED_BELOW:
        return INCONCLUSIVE, f"erasure incomplete: a fresh probe keeps {erasure.residual:.0f}% of its gain"
    if not erasure.converged or erasure.residual < FAILED_BELOW:
        return INCONCLUSIVE, "erasure unverified: a fresh probe did not converge, or did far worse than the prior"
    if effect is None:
        return INCONCLUSIVE, "the edit cannot reach the output"
    if not effect.enough:
        return INCONCLUSIVE, f"too few rows: {LEAST_ITEMS} scored items from {LEAST_CLUSTERS} sentences are needed"
    if np.isnan(effect.kept):
        return INCONCLUSIVE, "the unedited model does no better than always giving the commonest answer"
    if effect.kept < RUINED_BELOW:
        return INCONCLUSIVE, f"controls ruined too: one keeps {max(effect.kept, 0):.0%} of the accuracy above chance"
    if p <= LEVEL and effect.by_mean:
        return INCONCLUSIVE, "moving the mean vector alone does as much damage: set the eraser's `keep_mean`"
    if p <= LEVEL:
        return USED, f"the damage exceeds both controls' by {effect.excess:.2f} nats or more"
    if effect.excess > least_effect:
        return INCONCLUSIVE, f"too few rows or draws: an excess damage of {effect.excess:.3f} nats is not significant"
    return UNUSED, f"the excess damage, {effect.excess:z.3f} nats, is within the least effect of {least_effect:g}"


def _warning(evidence: Evidence, verdict: str) -> str:
    transfer = evidence.erasure.transfer
    hurts = verdict == USED or (verdict == INCONCLUSIVE and evidence.effect and evidence.effect.p <= LEVEL)
    if hurts and evidence.associated:
        return f"the damage may come from a correlated property: {', '.join(evidence.associated)}. See `given`."
    if verdict == UNUSED and evidence.pooled:
        return "only the pooled vector is known to be erased: single tokens may pass the property on to later blocks."
    if verdict == UNUSED and np.isnan(transfer):
        return "the erasure could not be tested on the scored text, and may not transfer to it."
    if verdict == UNUSED and transfer >= VERIFIED_BELOW:
        return f"the erasure transfers poorly: on the scored split a fresh probe keeps {transfer:.0f}% of its gain."
    return ""


def _together(lines: list[dict[str, Any]]) -> dict[str, Any]:
    """An eraser that is inconclusive does not speak against one that is not."""
    decided = [line for line in lines if line["verdict"] != INCONCLUSIVE]
    if len({line["verdict"] for line in decided}) > 1:
        said = "; ".join(f"{line['method']} says '{line['verdict']}'" for line in decided)
        return {"verdict": INCONCLUSIVE, "reason": f"erasers disagree: {said}", "warning": "", "p_value": np.nan}
    return {
        "verdict": (decided or lines)[0]["verdict"],
        "reason": "; ".join(f"{line['method']}: {line['reason']}" for line in lines),
        "warning": next((line["warning"] for line in decided or lines if line["warning"]), ""),
        "p_value": np.nan,
    }
