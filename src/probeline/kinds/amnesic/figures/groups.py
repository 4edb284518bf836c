"""A behaviour for each label, and a classifier's gaps between groups."""

from typing import Any

import numpy as np
import pandas as pd

from probeline.exhibits.panels import CELL, panels
from probeline.exhibits.style import CONDITIONS, Drawing, Size, add_legend, whiskers, wrapped
from probeline.exhibits.summary import capital
from probeline.kinds.amnesic.excerpt import Excerpt

MOST = 12


def _dots(excerpt: Excerpt, size: Size, metric: str, label: str, caption: str) -> Drawing | None:
    rows = excerpt.rows
    rows = rows[(rows.metric == metric) & (rows.group != "all") & (rows.step == "")]
    shown = [name for name in ("vanilla", "random_matched", "placebo", "amnesic") if (rows.condition == name).any()]
    if (edited := rows[rows.condition.isin(shown[1:])]).empty:
        return None
    lines = min(edited.groupby("property").group.nunique().max(), MOST)
    names = {group: wrapped(group.replace("_", " "), 1.4, size.font) for group in rows.group.unique()}
    tallest = max(name.count("\n") + 1 for name in names.values())
    figure, placed = panels(edited, [*CELL, "layer", "position"], size, 0.9 + 0.2 * lines * tallest, most_columns=2)
    for axes, part in placed:
        same = [key for key in (*CELL, "layer", "position") if key != "method"]
        vanilla = rows[(rows.condition == "vanilla") & (rows[same] == part[same].iloc[0]).all(axis=1)]
        groups = list(vanilla.sort_values("n", ascending=False, kind="stable").group[:MOST])
        panel_rows = pd.concat([vanilla, part])
        for shift, condition in zip(np.linspace(-0.27, 0.27, len(shown)), shown, strict=True):
            points, look = (
                panel_rows[panel_rows.condition == condition].set_index("group").reindex(groups),
                CONDITIONS[condition],
            )
            style: dict[str, Any] = {"color": look.colour, "marker": look.marker, "ms": 3, "ls": "", "elinewidth": 0.7}
            axes.errorbar(
                points.value, np.arange(len(groups)) + shift, xerr=whiskers(points), label=look.label, **style
            )
        axes.set_yticks(range(len(groups)), [names[group] for group in groups])
        axes.set(ylim=(len(groups) - 0.5, -0.5), xlabel=label)
        axes.grid(axis="x")
    add_legend(figure, size.font)
    return Drawing(figure, f"{caption} Whiskers are 95% intervals.", rows)


def labels(excerpt: Excerpt, size: Size) -> Drawing | None:
    behaviour = excerpt.behaviour
    caption = f"{capital(behaviour.description)} accuracy for each label, the most frequent first (at most {MOST})."
    return _dots(excerpt, size, behaviour.accuracy, "accuracy (%)", caption)


def gaps(excerpt: Excerpt, size: Size) -> Drawing | None:
    caption = "For each group and class: the group's true-positive rate minus that of the other groups."
    return _dots(excerpt, size, "tpr_gap", "gap (points)", caption)
