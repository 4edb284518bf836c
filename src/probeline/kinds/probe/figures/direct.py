"""The figure of a measure that needs no probe: each of its metrics by layer, or by its steps."""

import pandas as pd
from matplotlib.ticker import MaxNLocator

from probeline.exhibits.names import shown
from probeline.exhibits.panels import by_series, draw_line, finish_y, layer_axis, panels
from probeline.exhibits.style import Drawing, Marking, Size, add_legend, marking, markings
from probeline.exhibits.summary import alike
from probeline.kinds.probe.direct import Direct
from probeline.kinds.probe.figures.layers import draw_baselines
from probeline.kinds.probe.figures.steps import log_axis
from probeline.kinds.shared.probed import SUBJECT
from probeline.measures.direct import OfRows


def curves(rows: pd.DataFrame, size: Size, measures: list[OfRows]) -> Drawing | None:
    first = measures[0]
    if (lines := by_series(rows[(rows.layer != "") & ((rows.step != "") == bool(first.step_title))])).empty:
        return None
    order = lines.metric.map([*first.metrics].index)
    lines = lines.assign(what=lines.metric.map(lambda name: first.metrics[name].title), order=order)
    lines = lines.assign(series=[_series(row, len(measures) > 1) for row in lines.itertuples()])
    # The first two colours are those of the model and of its random twin, which a line with no series takes.
    looks = markings("method", [*["", " "] * bool((lines.series == "").any()), *lines.series])
    keys = [*SUBJECT, "site", *["layer"] * bool(first.step_title), "what"]
    figure, placed = panels(lines.sort_values("order", kind="stable"), keys, size)
    for axes, part in placed:
        if first.step_title:
            x = part.step.astype(float)
            log_axis(axes)
            axes.grid(axis="y")
        else:
            x = part.layer.map(layer_axis(axes, part.layer))
        for (series, condition), curve in part.groupby(["series", "condition"], sort=False):
            look = looks[series] if series else marking(condition)
            if not series and condition == "probe":
                look = look._replace(label="the model")
            elif series and condition != "probe":
                look = Marking(f"{series}, {shown('condition', condition)}", look.colour, look.marker)
            draw_line(axes, x[curve.index], curve, look, dashed=bool(series) and condition != "probe")
        baselines = alike(rows[rows.layer == ""], part.iloc[0], [*SUBJECT, "metric"])
        draw_baselines(axes, baselines.drop_duplicates(["condition", "value"]))
        axes.ticklabel_format(axis="y", useOffset=False)
        if not first.metrics[part.metric.iloc[0]].digits:
            axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.set_xlabel(first.step_title or "layer")
    finish_y(placed, size, lambda part: first.metrics[part.metric.iloc[0]].axis)
    add_legend(figure, size.font)
    bands = " Bands are 95% intervals over the scored text." * bool(lines.ci_low.notna().any())
    return Drawing(figure, Direct(measures, rows).help + bands, rows)


def _series(row: pd.Series, names_measure: bool) -> str:
    return ", ".join(filter(None, [shown("method", row.measure) * names_measure, row.versus]))
