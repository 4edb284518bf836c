"""P-values that allow for all of an experiment's comparisons, however much those have in common."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from probeline.seeds import generator
from probeline.stats import Contrast

SIMULATIONS = 9999
QUIET = 0.25  # of the least effect: a spread among placebos that is not worth standardising


def step_down(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Westfall and Young's (1993) p-values of (tests,) statistics, from joint draws of them as (draws, tests)."""
    order = np.argsort(observed, kind="stable")
    largest = np.maximum.accumulate(null[:, order], axis=1)
    p, adjusted = (1 + (largest >= observed[order]).sum(axis=0)) / (1 + len(null)), np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p[::-1])[::-1]
    return adjusted


def beyond_controls(tests: Sequence[tuple[Hashable, Contrast, float]], seed: int) -> np.ndarray:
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
    return np.maximum(step_down(-ndtri(alone), null), alone)


def placebo_p(damages: np.ndarray, least: float) -> float:
    """That the first of `damages`, less the least effect, is one more of the placebos' that follow it."""
    return float((1 + (damages[1:] >= damages[0] - least).sum()) / len(damages))


def beyond_placebos(tests: Sequence[tuple[np.ndarray, float]]) -> np.ndarray:
    """The same for many `damages` with their least effects, against the largest placebo of each deal.

    Each cell is standardised over all its values, the property's included, which keeps the test exact.
    """
    standardised = []
    for damages, least in tests:
        values = np.r_[damages[0] - least, damages[1:]]
        standardised.append((values - values.mean()) / (np.hypot(values.std(ddof=1), QUIET * least) or 1))
    observed, *null = np.array(standardised).T
    return step_down(observed, np.array(null))
