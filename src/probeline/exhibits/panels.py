"""A figure with one panel for each combination of some key columns."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.exhibits.names import KEY_FORMS
from probeline.exhibits.style import CONDITIONS, Size, wrapped

CELL = ["model", "dataset", "train_dataset", "property", "view", "method"]


def panels(
    rows: pd.DataFrame, keys: Sequence[str], size: Size, height: float = 2.0, most_columns: int = 3
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """What all panels share is the figure's title, and the rest their own."""
    parts = [part for _, part in rows.groupby(list(keys), sort=False)]
    columns = min(len(parts), 1 if size.is_narrow else 2 if len(parts) == 4 else most_columns)
    lines = -(-len(parts) // columns)
    figure = Figure(figsize=(size.width, height * lines + 0.8), layout="constrained")
    varying = [key for key in keys if rows[key].nunique() > 1]

    def title(part: pd.DataFrame, keys: Sequence[str]) -> str:
        return ", ".join(KEY_FORMS.get(key, "{}").format(part[key].iloc[0]) for key in keys if part[key].iloc[0])

    figure.suptitle(wrapped(title(rows, [key for key in keys if key not in varying]), size.width, size.font * 1.2))
    placed = [(figure.add_subplot(lines, columns, place + 1), part) for place, part in enumerate(parts)]
    for axes, part in placed:
        axes.set_title(wrapped(title(part, varying), size.width / columns - 0.3, size.font))
    return figure, placed


def label_first_column(placed: list[tuple[Axes, pd.DataFrame]], label: str, size: Size) -> None:
    for axes, _ in placed:
        if (spec := axes.get_subplotspec()) and spec.is_first_col():
            axes.set_ylabel(wrapped(label, 1.7, size.font))


def layer_order(layers: pd.Series) -> list[str]:
    """Order the layers from the bottom up."""
    return sorted(set(layers), key=lambda layer: (not layer.isdigit(), int(layer) if layer.isdigit() else 0, layer))


def draw_line(axes: Axes, x: pd.Series, rows: pd.DataFrame, condition: str) -> None:
    """A condition's values over `x`, in their band."""
    look, rows = CONDITIONS[condition], rows.assign(x=x).sort_values("x")
    axes.plot(rows.x, rows.value, color=look.colour, marker=look.marker, ms=3, lw=1.2, label=look.label)
    axes.fill_between(rows.x, rows.ci_low, rows.ci_high, color=look.colour, alpha=0.2, lw=0)
    if len(rows) == 1:
        axes.vlines(rows.x, rows.ci_low, rows.ci_high, color=look.colour, lw=1)


def layer_axis(axes: Axes, layers: pd.Series) -> dict[str, float]:
    """Label the x axis, and give each layer's place on it."""
    names = layer_order(layers)
    numbers = [int(layer) for layer in names if layer != "head"]
    step = max(-(-(max(numbers, default=0) - min(numbers, default=0)) // 6), 1)
    places = {str(number): float(number) for number in numbers} | {"head": max(numbers, default=0) + 1.25 * step}
    ticks = [layer for layer in names if layer == "head" or len(names) <= 7 or int(layer) % step == 0] or names
    axes.set_xticks([places[layer] for layer in ticks], ticks)
    axes.grid(axis="y")
    return places
