"""A behaviour for each label, and a classifier's gaps between groups."""

from typing import Any

import numpy as np
import pandas as pd

from probeline.exhibits.names import shown
from probeline.exhibits.panels import CELL, panels, same_scale
from probeline.exhibits.prose import capital
from probeline.exhibits.style import Drawing, Size, add_legend, mark_chance, marking, whiskers, wrapped
from probeline.kinds.amnesic.erased import Erased

MOST = 12


def _dots(erased: Erased, size: Size, metric: str, label: str, caption: str, neutral: float | None) -> Drawing | None:
    rows = erased.rows
    rows = rows[(rows.metric == metric) & (rows.group != "all") & (rows.step == "")]
    conditions = [
        name for name in ("vanilla", "random_matched", "placebo", "amnesic") if (rows.condition == name).any()
    ]
    if (edited := rows[rows.condition.isin([name for name in conditions if name != "vanilla"])]).empty:
        return None
    lines = min(edited.groupby("property").group.nunique().max(), MOST)
    names = {group: wrapped(shown("group", group), 1.4, size.font) for group in rows.group.unique()}
    tallest = max(name.count("\n") + 1 for name in names.values())
    figure, placed = panels(
        edited, [*CELL, "layer", "position"], size, 0.45 + 0.028 * size.font * lines * tallest, most_columns=2
    )
    for axes, part in placed:
        same = [key for key in (*CELL, "layer", "position") if key != "method"]
        vanilla = rows[(rows.condition == "vanilla") & (rows[same] == part[same].iloc[0]).all(axis=1)]
        groups = list(part.sort_values("n", ascending=False, kind="stable").group.unique()[:MOST])
        panel_rows = pd.concat([vanilla, part])
        for shift, condition in zip(np.linspace(-0.27, 0.27, len(conditions)), conditions, strict=True):
            points, look = (
                panel_rows[panel_rows.condition == condition].set_index("group").reindex(groups),
                marking(condition),
            )
            style: dict[str, Any] = {"color": look.colour, "marker": look.marker, "ms": 3, "ls": "", "elinewidth": 0.7}
            axes.errorbar(
                points.value, np.arange(len(groups)) + shift, xerr=whiskers(points), label=look.label, **style
            )
        axes.set_yticks(range(len(groups)), [names[group] for group in groups])
        axes.set(ylim=(len(groups) - 0.5, -0.5), xlabel=label)
        axes.grid(axis="x")
        if neutral is not None:
            mark_chance(axes, neutral, "x", "chance" if neutral else "no gap")
    same_scale(placed, "x")
    add_legend(figure, size.font)
    return Drawing(figure, f"{caption} Whiskers are 95% intervals.", rows)


def labels(erased: Erased, size: Size) -> Drawing | None:
    behaviour = erased.behaviour
    caption = f"{capital(behaviour.description)} accuracy for up to {MOST} labels, the most frequent first."
    return _dots(erased, size, behaviour.accuracy, "accuracy (%)", caption, behaviour.chance)


def gaps(erased: Erased, size: Size) -> Drawing | None:
    caption = "For each group and class: the group's true-positive rate minus that of the other groups."
    return _dots(erased, size, "tpr_gap", "gap (points)", caption, 0)
