"""Probe accuracy by layer, with its baselines."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.figures.style import CONDITIONS, Drawing, add_legend, wrapped


def draw(rows: pd.DataFrame, width: float, font_size: float) -> Iterator[Drawing]:
    accuracy = rows[(rows.metric == "accuracy") & (rows.group == "all")]
    for (model, dataset, split, view), part in accuracy.groupby(["model", "dataset", "split", "view"], sort=False):
        panels = list(part[part.method != ""].groupby(["property", "method"], sort=False))
        columns = min(len(panels), 1 if width < 4.5 else 2 if len(panels) == 4 else 3)
        lines = -(-len(panels) // columns)
        figure = Figure(figsize=(width, 2.3 * lines + 0.7), layout="constrained")
        for place, ((property, method), curves) in enumerate(panels):
            axes = figure.add_subplot(lines, columns, place + 1)
            _panel(axes, curves, part[(part.property == property) & (part.method == "")])
            title = property if part.method.nunique() == 2 else f"{property}, {method}"
            axes.set_title(wrapped(title, width / columns - 0.5, font_size))
            if place % columns == 0:
                axes.set_ylabel("accuracy (%)")
        figure.suptitle(wrapped(f"{model} on {dataset} ({split}, {view})", width, font_size * 1.2))
        add_legend(figure, font_size)
        caption = (
            f"Probe accuracy by layer for {model} on {dataset} ({split} split, {view} view); layer 0 is the "
            "embeddings. Word identity is what memorising the training words gives, and random weights what the "
            "untrained architecture gives. The control task gives each word type a random label: the further the "
            "probe is above it, the less its score can be memorised words. Bands are 95% intervals over sentences."
        )
        yield Drawing(("accuracy", model, dataset, view), figure, caption)


def _panel(axes: Axes, curves: pd.DataFrame, baselines: pd.DataFrame) -> None:
    layers = list(curves.layer.unique())
    numbers = [int(layer) for layer in layers if layer != "head"]
    step = max(-(-(max(numbers, default=0) - min(numbers, default=0)) // 6), 1)
    places = {str(number): number for number in numbers} | {"head": max(numbers, default=0) + 1.25 * step}
    for condition, curve in curves.groupby("condition", sort=False):
        look, x = CONDITIONS[condition], curve.layer.map(places)
        axes.plot(x, curve.value, color=look.colour, marker=look.marker, ms=3, lw=1.2, label=look.label)
        axes.fill_between(x, curve.ci_low, curve.ci_high, color=look.colour, alpha=0.2, lw=0)
        if len(curve) == 1:
            axes.vlines(x, curve.ci_low, curve.ci_high, color=look.colour, lw=1)
    for baseline in baselines.itertuples():
        look, dashes = CONDITIONS[baseline.condition], ":" if baseline.condition == "majority" else "--"
        axes.axhline(baseline.value, color=look.colour, ls=dashes, lw=1.1, label=look.label)
        axes.axhspan(baseline.ci_low, baseline.ci_high, color=look.colour, alpha=0.12, lw=0)
    ticks = [layer for layer in layers if layer == "head" or len(layers) <= 7 or int(layer) % step == 0] or layers
    axes.set_xticks([places[layer] for layer in ticks], ticks)
    axes.set(xlabel="layer", ylim=(0, 102))
    axes.grid(axis="y")
