"""The runs that are added at a site once its first results are in. Their rules are fixed: no setting changes them."""

from collections.abc import Sequence

import numpy as np

from probeline.erasers.settings import DECIDING
from probeline.kinds.amnesic.steps.conditions import EditedRun
from probeline.kinds.amnesic.verdict.evidence import damages, harms, placebo_p
from probeline.kinds.amnesic.verdict.thresholds import LEAST_EFFECTS
from probeline.stats.intervals import Bootstrap
from probeline.stats.scales import LEVEL

MOST_DOUBLINGS = 2
NEAR = 4  # standard errors


def add_draws(trials: Sequence[EditedRun], targets: np.ndarray, bootstrap: Bootstrap, first: int, seed: int) -> None:
    """Double a random control's draws if its excess is near the least effect and the draws cause most of its variance.

    `trials` are the runs at one site, and each control began with `first` draws.
    """
    finals = {trial.condition: trial for trial in trials if not trial.step}
    erased = harms(finals["amnesic"].scores, targets)
    for trial in (finals[name] for name in DECIDING if name in finals):
        count, control = len(trial.draws), harms(trial.scores, targets)
        excesses = {scale: bootstrap.contrast(erased[scale] - control[scale]) for scale in erased}
        if count < first * 2**MOST_DOUBLINGS and any(
            excess.between_draws > excess.between_items
            and abs(excess.value - LEAST_EFFECTS[scale]) < NEAR * excess.error
            for scale, excess in excesses.items()
        ):
            trial.draws += trial.site.eraser.drawn(trial.condition, range(count, 2 * count), seed)


def within_strata(trials: Sequence[EditedRun], targets: np.ndarray) -> list[EditedRun]:
    """Return the runs of the erasure within a rival property's strata, and of its placebos.

    Only a site whose verdict could be "used" needs them.
    """
    finals = {trial.condition: trial.scores for trial in trials if not trial.step}
    if "placebo" not in finals:
        return []
    found, site = damages(finals["amnesic"], finals["placebo"], targets), trials[0].site
    if min(placebo_p(values, 0) for values in found.values()) > LEVEL:
        return []
    conditions = {name: site.eraser.stored(name) for name in ("within_strata", "within_strata_placebo")}
    return [EditedRun(site, name, edits) for name, edits in conditions.items() if edits]
