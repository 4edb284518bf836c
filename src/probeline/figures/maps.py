"""Grids of numbers: erased layer by probed layer, and layer by position."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from probeline.config.experiments import DECIDING
from probeline.figures.panels import CELL, layer_order, panels
from probeline.figures.style import Drawing, Size, wrapped
from probeline.store.excerpt import Excerpt

MOST_GROUPS = 8


def _grid(
    axes: Axes, grid: pd.DataFrame, colours: str, scale: Normalize, text: Callable[..., str], room: float
) -> None:
    """`text(value, row, column)` is written into each cell, in at most `room` points."""
    palette, values = colormaps[colours], grid.to_numpy(float)
    axes.imshow(values, cmap=palette, norm=scale, aspect="auto")
    for row, column in np.argwhere(~np.isnan(values)):
        dark = np.dot(palette(scale(values[row, column]))[:3], [0.3, 0.59, 0.11]) < 0.5
        label = text(values[row, column], grid.index[row], grid.columns[column])
        axes.text(column, row, label, ha="center", va="center", size=room, color="white" if dark else "black")
    axes.set_xticks(range(grid.shape[1]), grid.columns)
    axes.set_yticks(range(grid.shape[0]), grid.index)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _font(axes: Axes, columns: int, characters: int, size: Size) -> float:
    spec = axes.get_subplotspec()
    inches = size.width / (spec.get_gridspec().ncols if spec else 1) - 0.8
    return min(size.font * 0.9, inches * 72 / columns / (0.65 * characters))


def recovery(excerpt: Excerpt, size: Size) -> Drawing | None:
    rows = excerpt.rows[excerpt.rows.probed_layer != ""]
    if (erased := rows[rows.condition == "amnesic"]).empty:
        return None
    height = 0.9 + 0.24 * (erased.layer.nunique() + 1)
    figure, placed = panels(erased, [*CELL, "position"], size, height)
    for axes, part in placed:
        same = ["model", "dataset", "train_dataset", "property", "view"]
        vanilla = rows[(rows.condition == "vanilla") & (rows[same] == part[same].iloc[0]).all(axis=1)]
        grid = pd.concat([vanilla.assign(layer="none"), part]).pivot(
            index="layer", columns="probed_layer", values="value"
        )
        grid = grid.reindex(index=["none", *layer_order(part.layer)], columns=layer_order(vanilla.probed_layer))
        room = _font(axes, grid.shape[1], 3, size)
        _grid(axes, grid, "Blues", Normalize(0, 100), lambda value, *_: f"{value:z.0f}", room)
        axes.set(xlabel="probed layer", ylabel="erased layer")
    caption = (
        "How far later layers recover an erased property: a fresh linear probe's accuracy in per cent (R² for a "
        "continuous property), cross-fitted within the scored rows. The top row has no erasure."
    )
    return Drawing(figure, caption, rows)


def positions(excerpt: Excerpt, size: Size) -> Drawing | None:
    rows = excerpt.rows
    rows = rows[(rows.metric == "excess_damage") & rows.condition.isin(DECIDING) & (rows.position != "")]
    if rows.empty:
        return None
    rows = rows if rows.group.nunique() <= MOST_GROUPS + 1 else rows[rows.group == "all"]
    layers, places = layer_order(rows.layer)[::-1], list(rows.position.unique())
    named = rows.assign(group=rows.group.str.replace("_", " ").replace("all", "all items"))
    figure, placed = panels(named, [*CELL, "group"], size, 1.3 + 0.2 * len(layers))
    used = excerpt.verdicts[excerpt.verdicts.verdict == "used"]
    for axes, part in placed:
        own = used[(used[CELL] == part[CELL].iloc[0]).all(axis=1) & (part.group.iloc[0] == "all items")]
        starred = set(zip(own.layer, own.position, strict=True))
        grid = part.pivot_table("value", "layer", "position", "min").reindex(index=layers, columns=places)
        limit = max(float(rows.value[rows.method == part.method.iloc[0]].abs().max()), 1e-3)

        def text(value: float, *site: str, starred: set[tuple[str, str]] = starred) -> str:
            return f"{value:z.2f}".replace("-", "−") + "*" * (site in starred)

        _grid(axes, grid, "RdBu_r", Normalize(-limit, limit), text, _font(axes, len(places), 5, size))
        names = [wrapped(place, 1.2, size.font) for place in places]
        axes.set_xticks(range(len(places)), names, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_ylabel("edited layer")
    caption = (
        "The damage, in nats, that the edit at each layer and position does beyond the more harmful of the two "
        "random controls. A star marks the verdict 'used', which is drawn for all items together. A blank cell "
        "cannot reach the output."
    )
    return Drawing(figure, caption, rows)
