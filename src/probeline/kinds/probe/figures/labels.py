"""Each label's F1, beside the labels that the probe mistakes it for."""

import pandas as pd
from matplotlib.colors import Normalize

from probeline.exhibits.grids import draw_grid
from probeline.exhibits.names import shown, title
from probeline.exhibits.style import Drawing, Sheet, Size, marking, whiskers
from probeline.kinds.probe.figures.layers import KEYS

MOST_LABELS = 20
_OTHERS = "(others)"


def confusion(rows: pd.DataFrame, size: Size) -> Drawing | None:
    """Draw each label's F1 and the confusion matrix. `rows` belong to one cell."""
    counts = rows[(rows.metric == "confusion") & (rows.condition == "probe")]
    if counts.empty:
        return None
    first = counts.iloc[0]
    rows = rows[(rows.method == first.method) & (rows.layer == first.layer) & (rows.condition == "probe")]
    scores = rows[rows.metric == "f1"].sort_values("n", ascending=False, kind="stable")[:MOST_LABELS]
    counts, names = rows[(rows.metric == "confusion") & rows.group.isin(scores.group)], list(scores.group)
    said = counts.versus.where(counts.versus.isin(names), _OTHERS)
    grid = (100 * counts.value / counts.n).groupby([counts.group, said]).sum().unstack()
    grid = grid.reindex(index=names, columns=names + [_OTHERS] * (_OTHERS in grid)).fillna(0)
    figure = Sheet(size, 1.2 + 0.021 * size.font * len(names), title(first, [*KEYS, "layer"]))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[1, 3.2])
    font = min(size.font * 0.9, size.width * 26 / grid.shape[1])
    draw_grid(right, grid, "Blues", Normalize(0, 100), lambda value, *_: f"{value:.0f}" if value >= 1 else "", font)
    right.set_xticks(
        range(grid.shape[1]),
        [shown("group", name)[:24] for name in grid.columns],
        rotation=90 if size.is_narrow else 60,
        va="center" if size.is_narrow else "top",
        ha="right",
        rotation_mode="anchor",
    )
    right.set_xlabel("predicted label (% of the row)")
    left.barh(
        range(len(names)), scores.value, color=marking("probe").colour, xerr=whiskers(scores), error_kw={"lw": 0.8}
    )
    left.set_yticks(
        range(len(names)), [f"{shown('group', name)[:24]} ({n:,.0f})" for name, n in zip(names, scores.n, strict=True)]
    )
    left.set(xlabel="F1 (%)", xlim=(0, 100))
    caption = (
        f"The first probe at its best layer, on at most {MOST_LABELS} of the commonest labels, with their scored rows "
        "in brackets. A label with under 10 rows has no interval."
    )
    return Drawing(figure, caption, pd.concat([scores, counts]))
