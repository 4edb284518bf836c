"""A classifier's true-positive rates by group, and the gaps between groups (De-Arteaga et al. 2019)."""

import numpy as np

from probeline.kinds.shared.cell import Cell
from probeline.stats.intervals import Bootstrap, Estimate


def gap_terms(correct: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Values whose mean is the rate `inside` minus the rate outside, and which resample as that difference does."""
    rates = [correct[:, side].mean(axis=1, keepdims=True) for side in (inside, ~inside)]
    deviations = np.where(inside, (correct - rates[0]) / inside.mean(), (rates[1] - correct) / (~inside).mean())
    return rates[0] - rates[1] + deviations


def add_gaps(
    cell: Cell,
    correct: np.ndarray,
    before: np.ndarray | None,
    items: dict[str, np.ndarray],
    groups: dict[str, np.ndarray],
    classes: list[str],
    key: dict[str, str],
) -> None:
    """Add each group's true-positive rate and gap for each class.

    `correct` is in per cent and has the shape (draws, items). `before` is the same without the edit.
    """
    gaps = []
    for number, name in enumerate(classes if groups else []):
        in_class = (items["target"] == number) & np.any(list(groups.values()), axis=0)
        for group, members in groups.items():
            if not (inside := members[in_class]).any():
                continue
            at, rates = key | {"group": f"{group}: {name}"}, correct[:, in_class]
            rate = Bootstrap(items["cluster"][in_class & members], cell.seed).mean(rates[:, inside], 0, 100)
            cell.add("tpr", rate, **at)
            if not inside.all():
                bootstrap, terms = Bootstrap(items["cluster"][in_class], cell.seed), gap_terms(rates, inside)
                cell.add("tpr_gap", bootstrap.mean(terms, -100, 100), **at)
                gaps.append(terms.mean(axis=1))
                if before is not None:
                    change = terms - gap_terms(before[:, in_class], inside)
                    # Even if no text changes its answer here, a further text might, so the interval needs limits.
                    limits = () if change.any() else (-100, 100)
                    cell.add("tpr_gap_change", bootstrap.mean(change, *limits), **at)
    if gaps:
        cell.add("tpr_gap_rms", Estimate(float(np.sqrt(np.square(gaps).mean(axis=0)).mean())), **key)
