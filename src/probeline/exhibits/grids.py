"""A grid of coloured cells with their numbers."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from probeline.exhibits.style import Size


def draw_grid(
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


def cell_font(axes: Axes, columns: int, characters: int, size: Size) -> float:
    spec = axes.get_subplotspec()
    inches = size.width / (spec.get_gridspec().ncols if spec else 1) - 0.8
    return min(size.font * 0.9, inches * 72 / columns / (0.65 * characters))
