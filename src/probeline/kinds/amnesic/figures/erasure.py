"""What a fresh probe finds before and after each erasure."""

import pandas as pd

from probeline.exhibits.panels import draw_line, finish_y, layer_axis, panels
from probeline.exhibits.style import Drawing, Size, add_legend

_CONDITIONS = {"before": "probe", "after": "amnesic", "prior": "majority"}


def fresh_probes(rows: pd.DataFrame, size: Size) -> Drawing | None:
    """Draw the fresh probes' scores by layer."""
    metrics = {
        f"probe_{score}_{view}": condition for view, condition in _CONDITIONS.items() for score in ("accuracy", "r2")
    }
    if (rows := rows[rows.metric.isin(metrics) & (rows.split == "held_back")]).empty:
        return None
    figure, placed = panels(rows, ["property", "model", "dataset", "split", "view", "method", "position"], size)
    for axes, part in placed:
        places = layer_axis(axes, part.layer)
        for metric, curve in part.groupby("metric", sort=False):
            draw_line(axes, curve.layer.map(places), curve, metrics[metric])
        axes.set(xlabel="layer", ylim=(min(0, part.value.min() - 2), 102))
    finish_y(placed, size, lambda part: "R² (%)" if "r2" in part.metric.iloc[0] else "accuracy (%)")
    add_legend(figure, size.font)
    caption = (
        "A fresh linear probe on training sentences that the eraser never saw, before the erasure and after it. A "
        "whole erasure brings it down to the majority baseline. Bands are 95% intervals over sentences."
    )
    return Drawing(figure, caption, rows)
