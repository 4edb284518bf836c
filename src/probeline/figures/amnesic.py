"""The effect of an erasure on word prediction, beside its controls."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.figures.style import CONDITIONS, Drawing, add_legend, whiskers, wrapped

_METRICS = {"lm_accuracy": "word prediction accuracy (%)", "kl": "KL from the original (nats)"}


def draw(rows: pd.DataFrame, width: float, font_size: float) -> Iterator[Drawing]:
    rows = rows[rows.metric.isin([*_METRICS, "rank"])]
    for (model, dataset, split, view), part in rows.groupby(["model", "dataset", "split", "view"], sort=False):
        erasures = part[(part.metric == "rank") & (part.condition == "amnesic")]
        figure = Figure(figsize=(width, 0.62 * len(erasures) + 1.3), layout="constrained")
        panels = figure.subplots(1, len(_METRICS), sharey=True)
        for axes, (metric, label) in zip(panels, _METRICS.items(), strict=True):
            _panel(axes, part[part.metric == metric], erasures)
            axes.set_xlabel(wrapped(label, width / 2.6, font_size))
        names = [
            "\n".join(
                wrapped(line, width / 4, font_size) for line in (one.property, f"{one.method}, rank {one.value:.0f}")
            )
            for one in erasures.itertuples()
        ]
        panels[0].set_yticks(range(len(names)), names)
        panels[0].set(ylim=(len(names) - 0.5, -0.5), xlim=(0, 100))
        panels[1].set_xlim(left=0)
        figure.suptitle(wrapped(f"{model} on {dataset} ({split}, {view})", width, font_size * 1.2))
        add_legend(figure, font_size)
        caption = (
            f"Word prediction by {model} on {dataset} ({split} split, {view} view) after erasing a property at "
            "the head. An erasure is evidence of use only if it hurts more than both random edits: one removes "
            "as many directions, the other moves the rows as far. Whiskers are 95% intervals over sentences "
            "and, for the random edits, over their draws."
        )
        yield Drawing(("amnesic", model, dataset, view), figure, caption)


def _panel(axes: Axes, rows: pd.DataFrame, erasures: pd.DataFrame) -> None:
    conditions = list(rows[rows.condition != "vanilla"].condition.unique())
    height = 0.78 / len(conditions)
    for place, erasure in enumerate(erasures.itertuples()):
        own = rows[rows.property == erasure.property]
        for order, condition in enumerate(conditions):
            bar, look = (
                own[(own.method == erasure.method) & (own.condition == condition)],
                CONDITIONS[condition],
            )
            y = place + (order - (len(conditions) - 1) / 2) * height
            axes.barh(
                y,
                bar.value,
                height,
                xerr=whiskers(bar),
                color=look.colour,
                label=look.label,
                error_kw={"lw": 0.8},
            )
        for vanilla in own[(own.condition == "vanilla") & (own.metric != "kl")].itertuples():
            look, span = CONDITIONS["vanilla"], (place - 0.46, place + 0.46)
            axes.plot([vanilla.value] * 2, span, color=look.colour, ls="--", lw=1, label=look.label)
            axes.fill_betweenx(span, vanilla.ci_low, vanilla.ci_high, color=look.colour, alpha=0.15, lw=0)
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)
