"""Probe accuracy by layer, with its baselines."""

import pandas as pd

from probeline.figures.panels import draw_line, label_first_column, layer_axis, panels
from probeline.figures.style import CONDITIONS, Drawing, Size, add_legend


def draw(rows: pd.DataFrame, size: Size) -> Drawing:
    """`rows` are those of one model, dataset and view."""
    accuracy = rows[(rows.metric == "accuracy") & (rows.group == "all")]
    keys = ["model", "dataset", "split", "view", "property", "method"]
    figure, placed = panels(accuracy[accuracy.method != ""], keys, size, height=2.3)
    for axes, curves in placed:
        places = layer_axis(axes, curves.layer)
        for condition, curve in curves.groupby("condition", sort=False):
            draw_line(axes, curve.layer.map(places), curve, condition)
        for baseline in accuracy[(accuracy.property == curves.property.iloc[0]) & (accuracy.method == "")].itertuples():
            look, dashes = CONDITIONS[baseline.condition], ":" if baseline.condition == "majority" else "--"
            axes.axhline(baseline.value, color=look.colour, ls=dashes, lw=1.1, label=look.label)
            axes.axhspan(baseline.ci_low, baseline.ci_high, color=look.colour, alpha=0.12, lw=0)
        axes.set(xlabel="layer", ylim=(0, 102))
    label_first_column(placed, "accuracy (%)", size)
    add_legend(figure, size.font)
    caption = (
        "Probe accuracy by layer; layer 0 is the embeddings. Word identity is what memorising the training words "
        "gives, and random weights what the untrained architecture gives. The control task gives each word type a "
        "random label: the further the probe is above it, the less its score can be memorised words. Bands are 95% "
        "intervals over sentences."
    )
    return Drawing(figure, caption, accuracy)
