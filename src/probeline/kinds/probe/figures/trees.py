"""A predicted tree against the gold one, and attention heads as parsers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from probeline.exhibits.names import label, title
from probeline.exhibits.panels import layer_order
from probeline.exhibits.style import CONDITIONS, Drawing, Sheet, Size, add_legend
from probeline.kinds.probe.figures.probes import draw_dots
from probeline.kinds.shared.probed import SUBJECT, at_best, read_items
from probeline.store.table import Table

MOST_RELATIONS = 14
SHOWN_WORDS = 11
_LOOKS = {"gold": "#333333", "predicted, right": CONDITIONS["probe"][0], "predicted, wrong": "#D55E00"}


def example(rows: pd.DataFrame, size: Size, tables: Mapping[Path, Table]) -> Drawing | None:
    """Draw a typical sentence's predicted and gold trees. `rows` belong to one model, dataset and view."""
    if (best := at_best(rows[(rows.metric == "uuas") & (rows.condition == "probe")], rows)).empty:
        return None
    key = best.iloc[0][["model", "dataset", "property", "view", "probe_seed"]].to_dict()
    cells = [
        (path, cell)
        for path, table in tables.items()
        for cell in table.provenance["cells"]
        if key.items() <= cell.items()
    ]
    files = {
        fit.method: (fit.layer, read_items(path, cell, kind))
        for fit in best.itertuples()
        for path, cell in cells
        if (kind := f"{fit.method} trees") in cell["items"]
    }
    if not files:  # shared tables have no words
        return None
    layer, words = next(iter(files.values()))
    sentence = _typical(words, f"probe:{layer}", set.intersection(*({*items.sentence} for _, items in files.values())))
    figure = Sheet(size, (0.8 + 0.14 * size.width) * len(files), title(best.iloc[0], SUBJECT))
    for place, (method, (layer, words)) in enumerate(files.items(), 1):
        axes = figure.add_subplot(len(files), 1, place)
        axes.set_title(label({"method": method, "layer": layer}, ["method", "layer"]), loc="left")
        _draw_tree(axes, words[words.sentence == sentence], f"probe:{layer}", size)
    add_legend(figure, size.font)
    caption = (
        "Gold edges above the words and predicted ones below, without direction and punctuation. Among the sentences "
        f"nearest to {SHOWN_WORDS} words, this one has the median score under the first method."
    )
    return Drawing(figure, caption, best)


def _edges(words: pd.DataFrame, column: str) -> set[tuple[int, int]]:
    kept = set(words.word[words.head_without_punctuation >= -1])
    pairs = zip(words.word, words[column], strict=True)
    return {(min(pair), max(pair)) for pair in pairs if kept.issuperset(pair)}


def _typical(words: pd.DataFrame, column: str, shared: set[int]) -> int:
    sizes = words[words.sentence.isin(shared)].groupby("sentence").size()
    near = (sizes - SHOWN_WORDS).abs().sort_values(kind="stable").index[:9]

    def score(sentence: int) -> float:
        gold, said = (_edges(words[words.sentence == sentence], name) for name in ("head_without_punctuation", column))
        return len(gold & said) / max(len(gold), 1)

    return sorted(near, key=score)[len(near) // 2]


def _draw_tree(axes: Axes, words: pd.DataFrame, column: str, size: Size) -> None:
    widths = words.form.str.len().clip(upper=20).to_numpy() + 2.0
    x, font = widths.cumsum() - widths / 2, min(size.font, size.width * 115 / widths.sum())
    for place, form in zip(x, words.form, strict=True):
        axes.text(place, 0, form[:20], ha="center", va="center", size=font)
    gold, said, turn = _edges(words, "head_without_punctuation"), _edges(words, column), np.linspace(0, np.pi, 40)
    longest = max((right - left for left, right in gold | said), default=1)
    for (name, colour), edges in zip(_LOOKS.items(), (gold, said & gold, said - gold), strict=True):
        for left, right in sorted(edges):
            y = (0.18 + 0.8 * ((right - left) / longest) ** 0.7 * np.sin(turn)) * (1 if name == "gold" else -1)
            along = (x[left] + x[right]) / 2 + (x[right] - x[left]) / 2 * np.cos(turn)
            axes.plot(along, y, color=colour, lw=1.1, ls="--" if "wrong" in name else "-", label=name)
    axes.set(xlim=(0, widths.sum()), ylim=(-1.05, 1.05))
    axes.set_axis_off()


def heads(rows: pd.DataFrame, size: Size) -> Drawing | None:
    if (each := rows[rows.metric == "head_uas"]).empty:
        return None
    first = each.iloc[0]
    each, relations = (
        rows[(rows.method == first.method) & (rows.metric == metric)] for metric in ("head_uas", "relation_uas")
    )
    grid = each.assign(head=each.position.astype(int)).pivot(index="layer", columns="head", values="value")
    grid = grid.reindex(layer_order(each.layer))
    figure = Sheet(size, 3.4, title(first, SUBJECT))
    left = figure.add_subplot(1, 1 + (len(relations) > 0), 1)
    image = left.imshow(grid.to_numpy(float), cmap="viridis", aspect="auto", origin="lower")
    figure.colorbar(image, ax=left, location="top", label="UAS of each head (%)")
    for axis, names in ((left.xaxis, grid.columns), (left.yaxis, grid.index)):
        step = -(-len(names) // 12)
        axis.set_ticks(range(0, len(names), step), names[::step])
    left.set(xlabel="head", ylabel="layer")
    if len(relations):
        chosen = relations[relations.condition == "probe"].nlargest(MOST_RELATIONS, "n")
        names = {
            row.group: f"{row.group} ({row.layer}-{row.position.partition(',')[0]})" for row in chosen.itertuples()
        }
        shown, right = pd.concat([relations[relations.group == name] for name in names]), figure.add_subplot(1, 2, 2)
        draw_dots(right, shown, shown.group.map(names), size, 0.3)
        right.set(xlabel="UAS of the best head (%)", xlim=(0, 100))
        add_legend(figure, size.font)
    caption = (
        "How often a head's strongest link of a word is to its gold head, in the direction that is better on dev. For "
        "the commonest relations: the head (layer-head) that is best on dev, beside the best fixed distance. A head "
        "that tracks one relation is no parser."
    )
    return Drawing(figure, caption, pd.concat([each, relations]))
