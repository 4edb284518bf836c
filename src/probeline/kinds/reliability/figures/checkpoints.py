"""A family over its training: each seed's path, and which runs resemble each other."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from probeline.exhibits.names import shown
from probeline.exhibits.panels import same_scale
from probeline.exhibits.style import SERIES, Drawing, Sheet, Size, add_legend, mark_chance, wrapped
from probeline.kinds.reliability.spread import Spread
from probeline.stats.scales import MEASURES
from probeline.store.measures import QUANTITY
from probeline.store.table import first_fits

MOST_PANELS = 6
_WHOLE = [column for column in QUANTITY if column != "checkpoint"]


def _grid(names: list[str], title: str, size: Size, height: float) -> tuple[Sheet, list[Axes]]:
    columns = min(len(names), 2)
    lines = -(-len(names) // columns)
    figure = Sheet(size, lines * height * (0.7 if size.is_narrow and columns > 1 else 0.9), title)
    panels = [figure.add_subplot(lines, columns, place + 1) for place in range(len(names))]
    for axes, name in zip(panels, names, strict=True):
        axes.set_title(wrapped(name, size.width / columns - 0.4, size.font))
    return figure, panels


def _parts(rows: pd.DataFrame, quantities: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Choose the quantities that get a panel, and return each with its rows.

    One quantity of each measure and dataset comes first. Within such a turn, those with the most runs come first.
    """
    parts = list(quantities[[*_WHOLE, "name"]].merge(rows, on=_WHOLE).groupby("name", sort=False))
    kinds = pd.Series([f"{part.measure.iloc[0]} {part.dataset.iloc[0]}" for _, part in parts], dtype=str)
    turns = kinds.groupby(kinds).cumcount()
    order = sorted(range(len(parts)), key=lambda place: (turns[place], -len(parts[place][1])))
    return [parts[place] for place in order[:MOST_PANELS]]


def paths(rows: pd.DataFrame, size: Size, spread: Spread) -> Drawing | None:
    family, rows = shown("model", rows.model.iloc[0]), first_fits(rows[rows.metric == "score"])
    rows = rows[rows.groupby(_WHOLE).checkpoint.transform("nunique") > 1]
    losses = rows[rows.measure == "held_out_loss"][:1]
    quantities = pd.concat(
        [losses.assign(name=list(map(spread.describe, losses.to_dict("records")))), spread.headlines]
    )
    if not (parts := _parts(rows, quantities)):
        return None
    figure, panels = _grid([name for name, _ in parts], f"The training of {family}", size, 2.1)
    order, seeds = list(dict.fromkeys(parts[0][1].checkpoint)), list(dict.fromkeys(rows.seed))
    for axes, (_, part) in zip(panels, parts, strict=True):
        for seed, (colour, marker) in zip(seeds, cycle(SERIES if len(seeds) <= len(SERIES) else SERIES[:1])):
            path, name = part[part.seed == seed], f"seed {seed}" if 1 < len(seeds) <= len(SERIES) else "one seed"
            axes.plot(path.checkpoint.map(order.index), path.value, c=colour, marker=marker, ms=3, lw=1, label=name)
        if (neutral := MEASURES[part.measure.iloc[0]].neutral) is not None:
            mark_chance(axes, neutral, "y", "chance or no effect")
        step = -(-len(order) // 6)
        axes.set_xticks(range(0, len(order), step), order[::step])
        axes.set_xlabel("checkpoint")
        axes.grid(axis="y")
    same_scale([(axes, part) for axes, (_, part) in zip(panels, parts, strict=True)], by="measure")
    add_legend(figure, size.font)
    caption = f"Each line is one seed; checkpoints are evenly spaced. At most {MOST_PANELS} results are shown."
    return Drawing(figure, caption, rows)


def resemblance(pairs: pd.DataFrame, size: Size, spread: Spread) -> Drawing | None:
    family, parts = shown("model", pairs.model.iloc[0]), _parts(pairs, spread.headlines)
    if not (parts := [(name, part_pairs) for name, part_pairs in parts if part_pairs.kappa.notna().any()]):
        return None
    figure, panels = _grid([name for name, _ in parts], f"Which runs of {family} agree on single items", size, 2.2)
    least = min(0.5, *(part.kappa.min() for _, part in parts))
    for axes, (_, part) in zip(panels, parts, strict=True):
        runs = part.drop_duplicates(["seed", "checkpoint"])
        kappa = np.where(np.eye(len(runs)), np.nan, part.kappa.to_numpy(float).reshape(len(runs), -1))
        image = axes.imshow(kappa, cmap="viridis", aspect="auto", vmin=least, vmax=1)
        by = "seed" if runs.seed.nunique() > 1 else "checkpoint"
        places = pd.Series(range(len(runs))).groupby(runs[by].to_numpy(), sort=False)
        centres = places.mean().iloc[:: -(-places.ngroups // (10 if by == "seed" else 4))]
        for axis, line in ((axes.xaxis, axes.axvline), (axes.yaxis, axes.axhline)):
            axis.set_ticks(centres, centres.index)
            axis.set_label_text(by)
            for edge in places.min().iloc[1:]:
                line(edge - 0.5, color="white", lw=0.8)
    figure.colorbar(image, ax=panels, shrink=0.7, label="kappa")
    caption = (
        "Agreement beyond chance between each two runs, ordered by seed and within it by checkpoint. Bright blocks on "
        "the diagonal mean that runs cluster by seed; bright stripes across the blocks, by training step. At most "
        f"{MOST_PANELS} results are shown."
    )
    return Drawing(figure, caption, pairs)
