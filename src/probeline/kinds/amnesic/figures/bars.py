"""The effect of each erasure on the behaviour, beside its controls."""

import pandas as pd
from matplotlib.axes import Axes

from probeline.exhibits.names import label, telling_apart, title
from probeline.exhibits.prose import capital
from probeline.exhibits.style import (
    CONDITIONS,
    Drawing,
    Sheet,
    Size,
    add_legend,
    mark_chance,
    marking,
    part_of_figure,
    whiskers,
    wrapped,
)
from probeline.kinds.amnesic.erased import Erased

_SITE = ["property", "model", "dataset", "train_dataset", "split", "view", "layer", "position"]


def bars(erased: Erased, size: Size) -> Drawing | None:
    """Draw each erasure beside its controls, on the two scales of the verdict."""
    behaviour, rows = erased.behaviour, erased.rows
    metrics = {behaviour.accuracy: f"{behaviour.description} accuracy (%)", "damage": "rise in loss (nats)"}
    worst = dict(zip(metrics, ("lowest_accuracy", "largest_damage"), strict=True))
    rows = rows[rows.metric.isin([*metrics, "rank", *worst.values()]) & (rows.group == "all") & (rows.step == "")]
    rows = rows[rows.condition.isin(CONDITIONS)]
    if (erasures := rows[(rows.metric == "rank") & (rows.condition == "amnesic")]).empty:
        return None
    conditions = [condition for condition in CONDITIONS if condition != "vanilla" and condition in set(rows.condition)]
    varying = telling_apart(erasures, [*_SITE, "method"])
    heading = title(erasures.iloc[0], [key for key in (*_SITE, "method") if key not in varying])
    each = 0.12 + 0.012 * size.font * len(conditions)
    places, parts = part_of_figure(range(len(erasures)), [each + 0.05] * len(erasures), size)
    figure, erasures = Sheet(size, each * len(places) + 0.55, heading, parts), erasures.iloc[places]
    panels = figure.subplots(1, len(metrics), sharey=True)
    for axes, (metric, name) in zip(panels, metrics.items(), strict=True):
        _panel(axes, rows[rows.metric == metric], rows[rows.metric == worst[metric]], erasures, conditions)
        axes.set_xlabel(wrapped(name, size.width / 2.6, size.font))
    if behaviour.chance:
        mark_chance(panels[0], behaviour.chance, "x")
    names = [
        f"{wrapped(label(erasure, varying), size.width / 4, size.font)}\nrank {erasure['value']:.0f}".strip()
        for erasure in erasures.to_dict("records")
    ]
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set(ylim=(len(names) - 0.5, -0.5), xlim=(0, 100))
    panels[1].locator_params(axis="x", nbins=2 if size.is_narrow else 4)
    panels[1].ticklabel_format(axis="x", style="plain")
    add_legend(figure, size.font)
    if erasures.property.any():
        meaning = "An erasure is evidence of use only if, on one of these scales, it hurts more than two random edits"
    else:
        meaning = "The directions are tested against no property, and are only compared with two random edits"
    caption = (
        f"{capital(behaviour.description)} accuracy after each edit, and the rise in loss. {meaning}: one removes as "
        "many directions, the other moves the rows as far. Whiskers are 95% intervals over sentences and, for the "
        "controls, their draws."
    )
    if (rows.metric == "lowest_accuracy").any():
        caption += " On that scale it must also stand out from the placebos, which erase meaningless properties."
    return Drawing(figure, caption, rows)


def _panel(axes: Axes, rows: pd.DataFrame, worst: pd.DataFrame, erasures: pd.DataFrame, conditions: list[str]) -> None:
    height = 0.78 / len(conditions)
    for place, (_, erasure) in enumerate(erasures.iterrows()):
        site_rows = rows[(rows[_SITE] == erasure[_SITE]).all(axis=1)]
        for order, condition in enumerate(conditions):
            bar, look = (
                site_rows[(site_rows.method == erasure.method) & (site_rows.condition == condition)],
                marking(condition),
            )
            y = place + (order - (len(conditions) - 1) / 2) * height
            if len(bar):
                axes.barh(
                    y, bar.value, height, xerr=whiskers(bar), color=look.colour, label=look.label, error_kw={"lw": 0.8}
                )
            placebo = worst[(worst[[*_SITE, "method"]] == erasure[[*_SITE, "method"]]).all(axis=1)]
            for value in placebo.value[placebo.condition == condition]:
                axes.plot(value, y, ">", color="black", mfc="white", ms=4, mew=0.7, label="worst placebo")
        for vanilla in site_rows[site_rows.condition == "vanilla"].itertuples():
            look, span = marking("vanilla"), (place - 0.46, place + 0.46)
            axes.plot([vanilla.value] * 2, span, color=look.colour, ls="--", lw=1, label=look.label)
            axes.fill_betweenx(span, vanilla.ci_low, vanilla.ci_high, color=look.colour, alpha=0.15, lw=0)
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)
