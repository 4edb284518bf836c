"""Values with their intervals, one line for each thing, in panels that each have a scale of their own."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.exhibits.names import label
from probeline.exhibits.style import SERIES, Marking, Size, add_legend, whiskers, wrapped
from probeline.stats.scales import MEASURES

MOST_LINES = 50  # in a panel


def varying(rows: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """For each row, a label: what it is about, and the `columns` in which the rows differ (or else the first)."""
    named = [column for column in ("group", "property", "eraser", "layer") if not rows[column].isin(["", "all"]).all()]
    shown = [column for column in columns if rows[column].nunique() > 1 or column in named] or columns[:1]
    return pd.Series([label(row, shown) for row in rows.to_dict("records")], rows.index, str)


def name_lines(axes: Axes, names: Sequence[str], size: Size, share: float = 0.36) -> None:
    axes.set_yticks(range(len(names)), [wrapped(name, size.width * share, size.font) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def lines_height(names: Sequence[str], size: Size, series: int = 1, share: float = 0.36) -> float:
    """Return the height of the lines, in inches."""
    tallest = max(wrapped(name, size.width * share, size.font).count("\n") + 1 for name in names)
    return len(names) * max(size.font / 72 * (1.2 * tallest + 0.5), 0.075 * series + 0.07)


def forest(
    rows: pd.DataFrame, title: str, size: Size, looks: Mapping[str, Marking] | None = None, zero: bool = False
) -> Figure:
    """`rows` also have a `panel`, a `line` and a `series`; those that are `faint` are drawn as small dots.

    A panel shows one `measure`, or with `zero` a difference in it. A `band` column shades that much around zero.
    """
    series = list(dict.fromkeys(rows.series))
    looks = looks or {name: Marking(name, *style) for name, style in zip(series, cycle(SERIES))}
    parts = [
        (name, panel_rows, list(dict.fromkeys(panel_rows.line)))
        for name, panel_rows in rows.groupby("panel", sort=False)
    ]
    heights = [
        lines_height(lines[:MOST_LINES], size, panel_rows.series.nunique()) + 0.1 for _, panel_rows, lines in parts
    ]
    figure = Figure(figsize=(size.width, sum(heights) + 0.5 * len(parts) + 0.7), layout="constrained")
    figure.suptitle(wrapped(title, size.width, size.font * 1.2))
    panels = figure.subplots(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (name, panel_rows, lines) in zip(panels, parts, strict=True):
        more = f" (the first {MOST_LINES} of {len(lines)})" if len(lines) > MOST_LINES else ""
        places = {line: place for place, line in enumerate(lines[:MOST_LINES])}
        _points(axes, panel_rows[panel_rows.line.isin(places)].assign(y=panel_rows.line.map(places)), looks)
        if (neutral := 0 if zero else MEASURES[panel_rows.measure.iloc[0]].neutral) is not None:
            axes.axvline(neutral, color="#666666", lw=0.8, ls="--")
        name_lines(axes, list(places), size)
        axes.set_xlabel(wrapped(name + more, size.width * 0.62, size.font))
    if any(look.label for look in looks.values()):
        add_legend(figure, size.font)
    return figure


def _points(axes: Axes, rows: pd.DataFrame, looks: Mapping[str, Marking]) -> None:
    present = [name for name in looks if (rows.series == name).any()]
    if "band" in rows and len(bands := rows.dropna(subset="band").drop_duplicates("y")):
        axes.barh(bands.y, 2 * bands.band, 0.85, -bands.band, color="#e0e0e0", label="one SD between unedited seeds")
        axes.use_sticky_edges = False
    for shift, name in zip(
        (np.arange(len(present)) - (len(present) - 1) / 2) * 0.75 / len(present), present, strict=True
    ):
        points, look = rows[rows.series == name], looks[name]
        faint = points.get("faint", pd.Series(False, points.index))
        style: dict[str, Any] = {"color": look.colour, "ls": ""}
        dots, points = points[faint], points[~faint]
        axes.plot(
            dots.value, dots.y + shift, marker="|", ms=6, alpha=0.7, label=None if len(points) else look.label, **style
        )
        if len(points):
            style |= {"marker": look.marker, "ms": 3.5, "elinewidth": 0.8, "label": look.label or None}
            axes.errorbar(points.value, points.y + shift, xerr=whiskers(points), **style)
