"""Grids of numbers: erased layer by probed layer, and layer by position."""

from typing import Any

import pandas as pd
from matplotlib.colors import Normalize

from probeline.erasers.settings import DECIDING
from probeline.exhibits.grids import cell_font, draw_grid
from probeline.exhibits.head_map import COUNTING, draw_heads, of_heads
from probeline.exhibits.names import shown
from probeline.exhibits.panels import CELL, layer_order, panels
from probeline.exhibits.style import Drawing, Size, wrapped
from probeline.kinds.amnesic.erased import Erased
from probeline.kinds.shared.verdicts import INCONCLUSIVE, USED

MOST_GROUPS = 8
_MARKS = {USED: "*", INCONCLUSIVE: "?"}


def recovery(erased: Erased, size: Size) -> Drawing | None:
    rows = erased.rows[erased.rows.probed_layer != ""]
    if (edited := rows[rows.condition == "amnesic"]).empty:
        return None
    height = 0.5 + 0.024 * size.font * (edited.layer.nunique() + 1)
    figure, placed = panels(edited, [*CELL, "position"], size, height, most_columns=3 - size.is_narrow)
    for axes, part in placed:
        same = ["model", "dataset", "train_dataset", "property", "view"]
        vanilla = rows[(rows.condition == "vanilla") & (rows[same] == part[same].iloc[0]).all(axis=1)]
        grid = pd.concat([vanilla.assign(layer="none"), part]).pivot(
            index="layer", columns="probed_layer", values="value"
        )
        grid = grid.reindex(index=["none", *layer_order(part.layer)], columns=layer_order(vanilla.probed_layer))
        room = cell_font(axes, grid.shape[1], 3, size)
        draw_grid(axes, grid, "Blues", Normalize(0, 100), lambda value, *_: f"{value:z.0f}", room)
        axes.set(xlabel="probed layer", ylabel="erased layer")
    caption = (
        "How far later layers recover an erased property: a fresh linear probe's accuracy in per cent (R² for a "
        "continuous property), cross-fitted within the scored rows. The top row has no erasure."
    )
    return Drawing(figure, caption, rows)


def positions(erased: Erased, size: Size) -> Drawing | None:
    rows = erased.rows
    rows = rows[(rows.metric == "excess_damage") & rows.condition.isin([*DECIDING, "placebo"]) & (rows.position != "")]
    if rows.empty:
        return None
    rows = rows if rows.group.nunique() <= MOST_GROUPS + 1 else rows[rows.group == "all"]
    layers, places = layer_order(rows.layer)[::-1], list(rows.position.unique())
    figure, placed = panels(rows, [*CELL, "group"], size, 0.9 + 0.2 * len(layers), most_columns=3 - size.is_narrow)
    verdicts = erased.verdicts
    for axes, part in placed:
        said = verdicts[(verdicts[CELL] == part[CELL].iloc[0]).all(axis=1) & (part.group.iloc[0] == "all")]
        marks = {(line.layer, line.position): _MARKS.get(line.verdict, "") for line in said.itertuples()}
        grid = part.pivot_table("value", "layer", "position", "min").reindex(index=layers, columns=places)
        limit = max(float(rows.value[rows.method == part.method.iloc[0]].abs().max()), 1e-3)

        def text(value: float, *site: str, marks: dict[tuple[Any, ...], str] = marks) -> str:
            return f"{value:z.2f}".replace("-", "−") + marks.get(site, "")

        draw_grid(axes, grid, "RdBu_r", Normalize(-limit, limit), text, cell_font(axes, len(places), 5, size))
        names = [wrapped(shown("position", place), 1.2, size.font) for place in places]
        axes.set_xticks(range(len(places)), names, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_ylabel("edited layer")
    caption = (
        "The damage, in nats, that the edit at each layer and position does beyond the most harmful of its "
        "controls, each averaged over its draws. A star marks the verdict 'used', and a question mark 'inconclusive'; "
        "verdicts are drawn for all items together. A blank cell cannot reach the output."
    )
    return Drawing(figure, caption, rows)


def head_map(erased: Erased, size: Size) -> Drawing | None:
    rows = erased.rows[(erased.rows.metric == "excess_damage") & (erased.rows.group == "all")]
    if (heads := of_heads(rows[rows.condition.isin([*DECIDING, "placebo"])])).empty:
        return None
    limit = max(float(heads.value.abs().max()), 1e-3)
    figure = draw_heads(heads, [*CELL, "position"], size, "excess damage (nats)", "RdBu_r", Normalize(-limit, limit))
    caption = (
        "The damage that the edit of each attention head does beyond the most harmful of its controls, each averaged "
        f"over its draws. {COUNTING} The verdicts say which of these count as use."
    )
    return Drawing(figure, caption, rows.loc[heads.index])
