"""The effect of each erasure on the behaviour, beside its controls."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.exhibits.style import CONDITIONS, Drawing, Size, add_legend, whiskers, wrapped
from probeline.exhibits.summary import capital
from probeline.kinds.amnesic.excerpt import Excerpt

_SITE = ["property", "train_dataset", "layer", "position"]


def bars(excerpt: Excerpt, size: Size) -> Drawing | None:
    """Draw each erasure beside its controls. `excerpt` holds the rows of one model, scored dataset and view."""
    behaviour, rows = excerpt.behaviour, excerpt.rows
    metrics = {
        behaviour.accuracy: f"{behaviour.description} accuracy (%)",
        "damage": "rise in loss (nats)",
    }  # These are the two scales of the verdict.
    worst = dict(zip(metrics, ("lowest_accuracy", "largest_damage"), strict=True))
    rows = rows[rows.metric.isin([*metrics, "rank", *worst.values()]) & (rows.group == "all") & (rows.step == "")]
    rows = rows[rows.condition.isin(CONDITIONS)]
    if (erasures := rows[(rows.metric == "rank") & (rows.condition == "amnesic")]).empty:
        return None
    conditions = [condition for condition in CONDITIONS if condition != "vanilla" and condition in set(rows.condition)]
    height = (0.3 + 0.11 * len(conditions)) * len(erasures) + 1.2 + 0.08 * len(conditions)
    figure = Figure(figsize=(size.width, height), layout="constrained")
    panels = figure.subplots(1, len(metrics), sharey=True)
    for axes, (metric, label) in zip(panels, metrics.items(), strict=True):
        _panel(axes, rows[rows.metric == metric], rows[rows.metric == worst[metric]], erasures, conditions)
        axes.set_xlabel(wrapped(label, size.width / 2.6, size.font))
    labels = []
    for erasure in erasures.itertuples():
        where = [f"from {erasure.train_dataset}"] if erasure.train_dataset else []
        where += [f"layer {erasure.layer}"] if set(erasures.layer) != {"head"} else []
        lines = (
            ", ".join(filter(None, [erasure.property, *where, erasure.position])),
            f"{erasure.method}, rank {erasure.value:.0f}",
        )
        labels.append("\n".join(wrapped(line.replace("+", " + "), size.width / 4, size.font) for line in lines))
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set(ylim=(len(labels) - 0.5, -0.5), xlim=(0, 100))
    panels[1].locator_params(axis="x", nbins=2 if size.is_narrow else 4)
    panels[1].ticklabel_format(axis="x", scilimits=(-2, 4))
    title = "{model}, {dataset}, {split}, {view}".format(**erasures.iloc[0])
    figure.suptitle(wrapped(title, size.width, size.font * 1.2))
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
                CONDITIONS[condition],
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
            look, span = CONDITIONS["vanilla"], (place - 0.46, place + 0.46)
            axes.plot([vanilla.value] * 2, span, color=look.colour, ls="--", lw=1, label=look.label)
            axes.fill_betweenx(span, vanilla.ci_low, vanilla.ci_high, color=look.colour, alpha=0.15, lw=0)
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)
