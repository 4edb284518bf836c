"""P-values that allow for all of an experiment's comparisons, however much those have in common."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from probeline.seeds import generator
from probeline.stats.intervals import Contrast
from probeline.stats.scales import LEVEL

SIMULATIONS = 9999
QUIET = 0.25  # of the least effect: a spread among placebos that is not worth standardising


class Statistics(NamedTuple):
    """Of one kind of test: a value for each comparison, and joint draws of them under the null, as (draws, tests)."""

    observed: np.ndarray
    null: np.ndarray

    def p_values(self, family: np.ndarray) -> np.ndarray:
        """Against the largest of each draw, over the comparisons that `family` marks."""
        largest = np.sort(self.null[:, family].max(axis=1))
        return (1 + len(largest) - np.searchsorted(largest, self.observed)) / (1 + len(largest))


def step_down(kinds: Sequence[Statistics]) -> np.ndarray:
    """Westfall and Young's (1993) p-values, as (kinds, tests), where a comparison must pass every kind of test.

    It leaves the family only once it has passed them all. Otherwise each kind would spend the whole level on the
    comparisons that are null for it.
    """
    family = np.ones(len(kinds[0].observed), bool)
    p, earlier = np.ones((len(kinds), len(family))), 0.0
    while family.any():
        p[:, family] = np.array([kind.p_values(family) for kind in kinds])[:, family].clip(min=earlier)
        if not (passed := family & (p.max(axis=0) <= LEVEL)).any():
            break
        family, earlier = family & ~passed, p[:, passed].max()
    return p


def beyond_controls(tests: Sequence[tuple[Hashable, Contrast, float]], seed: int) -> Statistics:
    """That each contrast is no more than its least effect. Each comes with the text that it was scored on.

    Contrasts on one text are resampled together: every sentence gets one normal weight in all of them.
    """
    shifts = pd.concat(
        [pd.concat({text: pd.Series(test.shifts, test.clusters)}) for text, test, _ in tests], axis=1, ignore_index=True
    )
    matrix = shifts.fillna(0).to_numpy()
    covariance = matrix.T @ matrix + np.diag([test.between_draws for _, test, _ in tests])
    deviations = np.sqrt(covariance.diagonal()).clip(min=1e-150)
    variances, axes = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    null = (
        generator(seed, "correction").standard_normal((SIMULATIONS, len(tests))) * np.sqrt(variances.clip(0)) @ axes.T
    )
    alone = np.array([test.p_above(least) for _, test, least in tests])
    return Statistics(-ndtri(alone), null)


def _standardised(damages: np.ndarray, least: float) -> np.ndarray:
    """Over all values, the property's included, which keeps the test exact."""
    values = np.r_[damages[0] - least, damages[1:]]
    return (values - values.mean()) / (np.hypot(values.std(ddof=1), QUIET * least) or 1)


def beyond_placebos(tests: Sequence[tuple[Sequence[np.ndarray], float]]) -> Statistics:
    """Each test has its least effect, and one or more `damages` that must all stand out.

    So the property counts where it is weakest, and each placebo where it is strongest.
    """
    values = [np.array([_standardised(damage, least) for damage in damages]) for damages, least in tests]
    observed, null = zip(*((rows[:, 0].min(), rows[:, 1:].max(axis=0)) for rows in values), strict=True)
    return Statistics(np.array(observed), np.array(null).T)
