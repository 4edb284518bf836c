"""A number for each attention head, as a map of blocks by heads."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from probeline.exhibits.panels import panels
from probeline.exhibits.style import Sheet, Size, wrapped
from probeline.sites import Site, is_site

COUNTING = "Blocks and heads are counted from 1, and a blank cell was not measured."


def of_heads(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of attention heads, and add their `block`, `head_number` and `site`."""
    sites = {layer: Site.parse(layer) for layer in rows.layer.unique() if is_site(layer) and Site.parse(layer).head}
    rows = rows[rows.layer.isin(sites)]
    found = [sites[layer] for layer in rows.layer]
    return rows.assign(
        block=[site.block for site in found],
        head_number=[site.head for site in found],
        site=[site.series for site in found],
    )


def draw_heads(rows: pd.DataFrame, keys: Sequence[str], size: Size, name: str, colours: str, scale: Normalize) -> Sheet:
    """Draw a panel for each combination of `keys`. Of several values for one head, the lowest is shown."""
    blocks, heads = (range(rows[column].min(), rows[column].max() + 1) for column in ("block", "head_number"))
    figure, placed = panels(rows, [*keys, "site"], size, min(max(0.8 + 0.09 * len(heads), 1.6), 3), most_columns=2)
    for axes, part in placed:
        grid = part.pivot_table("value", "head_number", "block", "min").reindex(index=heads, columns=blocks)
        edges = (np.arange(numbers.start, numbers.stop + 1) - 0.5 for numbers in (blocks, heads))
        cells = axes.pcolormesh(*edges, grid.to_numpy(float), cmap=colours, norm=scale)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.set(xlabel="block", ylabel="head")
    figure.colorbar(cells, ax=figure.axes, label=wrapped(name, 1.5, size.font), aspect=12 * -(-len(placed) // 2))
    return figure
