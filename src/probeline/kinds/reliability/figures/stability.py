"""For each headline of a family: where its variance comes from, what flips, and what a claim would need."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.exhibits.forest import MOST_LINES, lines_height, name_lines
from probeline.exhibits.style import SERIES, Drawing, Size, add_legend, wrapped
from probeline.kinds.reliability.spread import Spread

NAMES = 0.42  # the share of the figure's width that the headlines' names take
_SOURCES = {
    "share_model_seed": "model's seed",
    "share_probe_seed": "probe's seed",
    "share_interaction": "runs × items",
    "share_items": "items",
}
_FLIPS = {
    "sign_flips": "sign",
    "significance_flips": "signifi-\ncance",
    "verdict_flips": "verdict",
    "rank_flips": "ranking",
}


def _table(rows: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Return a table with a line for each headline and a column for each metric that has a value."""
    metric_rows = rows[rows.metric.isin(metrics)]
    table = metric_rows.pivot_table("value", "name", "metric", "max", sort=False)
    return table[[metric for metric in metrics if metric in table]][:MOST_LINES]


def _panels(table: pd.DataFrame, count: int, title: str, size: Size) -> tuple[Figure, Sequence[Axes]]:
    height = lines_height(table.index, size, share=NAMES) + 1.1
    figure = Figure(figsize=(size.width, height), layout="constrained")
    figure.suptitle(wrapped(title, size.width, size.font * 1.2))
    panels = figure.subplots(1, count, sharey=True, squeeze=False)[0]
    for axes in panels:
        name_lines(axes, table.index, size, NAMES)
    return figure, list(panels)


def _bars(axes: Axes, values: pd.Series, form: str, size: Size) -> None:
    bars = axes.barh(range(len(values)), values, 0.6, color=SERIES[0][0])
    texts = ["" if pd.isna(value) else format(value, form) for value in values]
    axes.bar_label(bars, texts, padding=2, fontsize=size.font * 0.85)
    axes.grid(False)


def variance(spread: Spread, family: str, size: Size) -> Drawing | None:
    if (table := _table(rows := spread.leading(family), list(_SOURCES)).fillna(0)).empty:
        return None
    figure, (axes,) = _panels(table, 1, f"{family}: where the variance comes from", size)
    for (metric, name), (colour, _) in zip(_SOURCES.items(), SERIES, strict=False):
        if metric in table:
            left = table.cumsum(axis=1)[metric] - table[metric]
            axes.barh(range(len(table)), table[metric], 0.7, left, color=colour, label=name)
    axes.set(xlim=(0, 100), xlabel="share of the variance (%)")
    add_legend(figure, size.font)
    caption = (
        "The variance of one run's score on one sample of items. More seeds average out the seeds' parts, more items "
        "the items' part, and either one the runs' disagreement on single items. The table by category gives the 95% "
        "interval of the model seed's share, which is wide for few seeds."
    )
    return Drawing(figure, caption, rows[rows.metric.isin(_SOURCES)])


def flips(spread: Spread, family: str, size: Size) -> Drawing | None:
    rows = spread.leading(family)
    ranks = [
        spread.of(headline, "rank_flips", **changed).assign(name=headline["name"])
        for headline in spread.headlines[spread.headlines.model == family].to_dict("records")
        for changed in ({"group": "all"}, {"layer": ""}, {"property": ""})
    ]
    rows = pd.concat([rows, *ranks])
    if (table := _table(rows, [*_FLIPS, "kappa"])).empty:
        return None
    figure, panels = _panels(table, len(table.columns), f"{family}: what changes from run to run", size)
    for axes, metric in zip(panels, table, strict=True):
        _bars(axes, table[metric], ".2f" if metric == "kappa" else ".0f", size)
        axes.set(xlabel=_FLIPS.get(metric, "kappa"), xticks=[])
        axes.set_xlim((min(table[metric].min() * 4, 0), 1.8) if metric == "kappa" else (0, 150))
    caption = (
        "The per cent of pairs of runs that disagree on the sign, on whether the 95% interval excludes no effect, on "
        "the verdict, and on the order of two categories, layers or properties (the worst of those). Kappa is their "
        "agreement on single items beyond chance: 1 is perfect, and 0 is chance. A gap means that it does not apply."
    )
    return Drawing(figure, caption, rows[rows.metric.isin([*_FLIPS, "kappa"])])


def needs(spread: Spread, family: str, size: Size) -> Drawing | None:
    rows, names = spread.leading(family), {"seeds_needed": "seeds a family", "items_needed": "items"}
    stated = rows[rows.metric == "stated_difference"].set_index("name").value
    if (table := _table(rows, list(names))).empty:
        return None
    table.index = [f"{stated[name]:g} in {name}" for name in table.index]
    figure, panels = _panels(table, len(table.columns), f"{family}: what it takes to find a difference", size)
    for axes, metric in zip(panels, table, strict=True):
        axes.set(xscale="log", xlabel=names[metric], xlim=(1, (10 * table[metric].max()) ** 1.25))
        axes.set_xticks([])
        _bars(axes, table[metric], ",.0f", size)
        axes.minorticks_off()
    caption = (
        "To find the stated difference 80% of the time, at the 5% level: the seeds in each of two families "
        "on these items, and the items (rows for a probe, words for SEAT) that tell two single models apart. "
        "Bars are on a log scale."
    )
    return Drawing(figure, caption, rows[rows.metric.isin(names)])
