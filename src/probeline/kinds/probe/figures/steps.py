"""A probe's score against its training rows, its units and its complexity."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from probeline.exhibits.panels import draw_line, finish_y, panels
from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.style import Drawing, Size, add_legend, marking, whiskers
from probeline.kinds.probe.figures.layers import KEYS, baselines_of, draw_baselines
from probeline.kinds.shared.probed import FIT, MAIN, at_best, main_scores

_COMPLEXITIES = {"memorisation": "accuracy on shuffled labels (%)", "nuclear_norm": "nuclear norm"}


def log_axis(axes: Axes, base: int = 10) -> None:
    axes.set_xscale("log", base=base)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _mark_majority(axes: Axes, table: pd.DataFrame, part: pd.DataFrame) -> None:
    draw_baselines(axes, baselines_of(main_scores(table[table.condition == "majority"]), part.iloc[0]))


def _curves(rows: pd.DataFrame, table: pd.DataFrame, size: Size, label: str, base: int, caption: str) -> Drawing | None:
    if rows.empty:
        return None
    figure, placed = panels(rows, [*KEYS, "layer"], size)
    for axes, part in placed:
        for condition, curve in part.groupby("condition", sort=False):
            draw_line(axes, curve.step.astype(int), curve, str(condition))
        log_axis(axes, base)
        _mark_majority(axes, table, part)
        axes.set_xlabel(label)
        axes.grid(axis="y")
    finish_y(placed, size, lambda part: METRICS[part.metric.iloc[0]].axis)
    add_legend(figure, size.font)
    return Drawing(figure, caption, rows)


def learning_curve(rows: pd.DataFrame, size: Size) -> Drawing | None:
    caption = (
        "The score of probes that are fitted on a growing sample of the training sentences, and tuned on all of dev. "
        "Bands are 95% intervals over scored sentences, for this one sample."
    )
    return _curves(at_best(rows[rows.measure == "learning_curve"], rows), rows, size, "training rows", 10, caption)


def units(rows: pd.DataFrame, size: Size) -> Drawing | None:
    caption = (
        "Accuracy from the k units that forward selection picks, and from k random ones. Their distance shows how far "
        "the property is concentrated in a few units. Bands are 95% intervals over sentences and draws."
    )
    unit_rows = rows[(rows.step != "") & (rows.measure == "") & rows.metric.isin(MAIN)]
    return _curves(at_best(unit_rows, rows), rows, size, "units", 2, caption)


def pareto(rows: pd.DataFrame, size: Size) -> Drawing | None:
    pareto_rows, rung = at_best(rows[rows.measure == "pareto"], rows), [*FIT, "condition", "step"]
    if pareto_rows.empty:
        return None
    points = pareto_rows[pareto_rows.metric == "accuracy"].drop(columns="versus")
    for metric, on in (("complexity", rung), ("on_frontier", [*rung, "versus"])):
        points = points.merge(
            pareto_rows.loc[pareto_rows.metric == metric, [*rung, "versus", "value"]].rename(columns={"value": metric}),
            on=on,
        )
    points = points.assign(by="by " + points.versus.str.replace("_", " "))
    figure, placed = panels(points, [*KEYS, "layer", "by"], size)
    for axes, part in placed:
        for condition, curve in part.groupby("condition", sort=False):
            look, front = marking(str(condition)), curve[curve.on_frontier == 1].sort_values("complexity")
            style = {"color": look.colour, "marker": look.marker, "ms": 3.5}
            axes.errorbar(curve.complexity, curve.value, whiskers(curve), ls="", mfc="white", lw=0.8, **style)  # type: ignore[arg-type]
            axes.step(front.complexity, front.value, where="post", lw=1.2, label=look.label, zorder=3, **style)  # type: ignore[arg-type]
        if (name := part.versus.iloc[0]) != "memorisation" and part.complexity.min() > 0:
            log_axis(axes, 10 if name == "nuclear_norm" else 2)
        _mark_majority(axes, rows, part)
        axes.set_xlabel(_COMPLEXITIES.get(name, name))
        axes.grid(axis="y")
    finish_y(placed, size, "accuracy (%)")
    add_legend(figure, size.font)
    caption = (
        "Accuracy against a probe's complexity. The line joins the frontier on dev: the probes that no simpler one "
        "matches. Hollow dots are the others. A property is easy to read where the line is high on the left."
    )
    return Drawing(figure, caption, pareto_rows)
