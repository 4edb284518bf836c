"""Values with their intervals, one line for each thing, in a panel for each quantity."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from probeline.exhibits.panels import same_scale
from probeline.exhibits.style import Marking, Sheet, Size, add_legend, mark_chance, part_of_figure, whiskers, wrapped
from probeline.stats.scales import MEASURES

NAMES = 0.38  # the share of the figure's width that the lines' names may take


def name_lines(axes: Axes, names: Sequence[str], size: Size, share: float = NAMES) -> None:
    axes.set_yticks(range(len(names)), [wrapped(name, size.width * share, size.font) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def line_height(names: Sequence[str], size: Size, series: int = 1, share: float = NAMES) -> float:
    """Return the height of one line, in inches."""
    tallest = max(wrapped(name, size.width * share, size.font).count("\n") + 1 for name in names)
    each = 0.11 if len(names) <= 12 else 0.085
    return max(size.font / 72 * (1.2 * tallest + 0.5), each * (series + 0.5))


def axis_of(measure: str, difference: bool = False) -> str:
    """The name of a measure's axis, with its unit."""
    scale = MEASURES[measure]
    in_points = difference or (scale.limits[0] == -100)
    unit = ("points" if in_points else "%") if scale.is_percent else _UNITS.get(measure, "")
    return "difference in " * difference + scale.title + f" ({unit})" * bool(unit)


_UNITS = {"excess_damage": "nats", "held_out_loss": "nats", "conditional_information": "bits"}


class _Panel(NamedTuple):
    name: str
    rows: pd.DataFrame
    lines: list[str]
    inside: float
    """The height of its lines, in inches."""
    axis: float
    """That of its ticks and its name."""

    @property
    def height(self) -> float:
        return self.inside + self.axis


def _panels(rows: pd.DataFrame, size: Size) -> Iterator[_Panel]:
    """A panel with more lines than a figure has room for is cut into several."""
    for title, part in rows.groupby("panel", sort=False):
        lines, name = list(dict.fromkeys(part.line)), wrapped(str(title), size.width * (1 - NAMES), size.font)
        axis = 0.2 + size.font / 72 * (2.5 + 1.2 * name.count("\n"))
        each = line_height(lines, size, part.groupby("line").series.nunique().max())
        most = int(min(max((size.room - axis) / each, 1), len(lines)))
        for some in (lines[start : start + most] for start in range(0, len(lines), most)):
            yield _Panel(name, part[part.line.isin(some)], some, each * len(some), axis)


def forest(rows: pd.DataFrame, title: str, size: Size, looks: Mapping[str, Marking], zero: bool = False) -> Sheet:
    """`rows` also have a `panel`, a `line` and a `series`; those that are `faint` are drawn as ticks.

    A panel shows one `measure`, or with `zero` a difference in it. A `band` column shades that much around zero, and
    a marker is hollow where a `hollow` column says so.
    """
    parts = list(_panels(rows, size))
    parts, count = part_of_figure(parts, [part.height for part in parts], size)
    figure = Sheet(size, sum(part.height for part in parts) + 0.05, title, count)
    ratios = [part.inside for part in parts]
    placed = list(zip(figure.subplots(len(parts), squeeze=False, height_ratios=ratios)[:, 0], parts, strict=True))
    for axes, part in placed:
        _points(axes, part.rows.assign(y=part.rows.line.map(part.lines.index)), looks)
        if (neutral := 0 if zero else MEASURES[part.rows.measure.iloc[0]].neutral) is not None:
            mark_chance(axes, neutral, "x", "chance" if neutral else "no difference" if zero else "no effect")
        name_lines(axes, part.lines, size)
        axes.set_xlabel(part.name)
    same_scale([(axes, part.rows) for axes, part in placed], "x", "measure")
    _one_name_for_chance([axes for axes, _ in placed])
    add_legend(figure, size.font)
    return figure


def _one_name_for_chance(panels: Sequence[Axes]) -> None:
    marks = [line for axes in panels for line in axes.lines if line.get_label() in ("chance", "no effect")]
    name = " or ".join(sorted({str(line.get_label()) for line in marks}))
    for line in marks:
        line.set_label(name)


def _points(axes: Axes, rows: pd.DataFrame, looks: Mapping[str, Marking]) -> None:
    if "band" in rows and len(bands := rows.dropna(subset="band").drop_duplicates("y")):
        axes.barh(bands.y, 2 * bands.band, 0.85, -bands.band, color="#e0e0e0", label="one SD between unedited seeds")
        axes.use_sticky_edges = False
    # The series of one line stand side by side.
    order = rows.series.map(list(looks).index).groupby(rows.y.to_numpy())
    rank, count = order.rank(method="dense").to_numpy(), order.transform("nunique").to_numpy()
    rows = rows.assign(y=rows.y + (rank - (count + 1) / 2) * 0.7 / count)
    rows = rows.assign(**{column: np.False_ for column in ("faint", "hollow") if column not in rows})
    for name, look in looks.items():
        ticks, points = (rows[(rows.series == name) & (rows.faint == faint)] for faint in (True, False))
        style: dict[str, Any] = {"color": look.colour, "ls": ""}
        if len(ticks):
            named = None if len(points) else look.label or None
            axes.plot(ticks.value, ticks.y, marker="|", ms=6, mew=0.8, alpha=0.8, label=named, **style)
        if len(points):
            style |= {"marker": look.marker, "ms": 3.5}
            axes.errorbar(
                points.value, points.y, xerr=whiskers(points), elinewidth=0.8, label=look.label or None, **style
            )
            axes.plot(points.value[points.hollow], points.y[points.hollow], mfc="white", zorder=3, **style)
