"""A behaviour over INLP's rounds, and over the erased layer."""

from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from probeline.erasers.settings import DECIDING
from probeline.exhibits.names import shown
from probeline.exhibits.panels import CELL, by_series, draw_line, finish_y, layer_axis, panels
from probeline.exhibits.prose import capital, span
from probeline.exhibits.style import Drawing, Size, add_legend, mark_chance, marking
from probeline.kinds.amnesic.erased import Erased


def rounds(erased: Erased, size: Size, curves: Sequence[str] = ("random", "control_task", "probe")) -> Drawing | None:
    rows, names = erased.rows[(erased.rows.step != "") & (erased.rows.group == "all")], erased.behaviour
    behaviour = rows[(rows.metric == names.accuracy) & rows.condition.isin(["amnesic", *curves])]
    if behaviour.empty:
        return None
    probes = rows[(rows.metric == "classifier_accuracy") & ("probe" in curves)]
    figure, placed = panels(behaviour, [*CELL, "layer", "position"], size)
    for axes, part in placed:
        start, look = part[part.step == "0"].iloc[0], marking("vanilla")
        axes.axhline(start.value, color=look.colour, ls="--", lw=1, label=look.label)
        for condition, curve in part.groupby("condition", sort=False):
            draw_line(axes, curve.step.astype(int), curve, str(condition))
        same = ["model", "property", "view", "method", "layer"]
        classifier_rows = probes[
            (probes[same] == start[same]).all(axis=1) & (probes.dataset == (start.train_dataset or start.dataset))
        ]
        if len(classifier_rows):
            draw_line(axes, classifier_rows.step.astype(int), classifier_rows, "classifier")
        if names.chance:
            mark_chance(axes, names.chance, "y")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="rounds", ylim=(0, 102))
        axes.grid(axis="y")
    finish_y(placed, size, "accuracy (%)" if len(probes) else f"{names.description} accuracy (%)")
    add_legend(figure, size.font)
    caption = (
        f"{capital(names.description)} accuracy as INLP removes one classifier after another. A round removes more "
        "directions the more classes there are; a control has the eraser's rank at each point. Bands are 95% intervals."
    )
    if len(probes):
        caption += " The classifier's line is how well the property can still be predicted, on dev."
    return Drawing(figure, caption, rows[rows.index.isin([*behaviour.index, *probes.index])])


def layers(erased: Erased, size: Size) -> Drawing | None:
    rows, title = erased.rows, erased.behaviour.description
    rows = rows[(rows.metric == "excess_drop") & (rows.group == "all") & rows.condition.isin([*DECIDING, "placebo"])]
    if (rows := by_series(rows[~rows.layer.str.contains("+", regex=False)])).empty:
        return None
    (figure, placed), edited = panels(rows, [*CELL, "site", "position"], size), shown("condition", "amnesic")
    for axes, part in placed:
        places = layer_axis(axes, part.layer)
        mark_chance(axes, 0, "y", "")
        for condition, curve in part.groupby("condition", sort=False):
            draw_line(axes, curve.layer.map(places), curve, str(condition))
        axes.set_xlabel(f"{edited} layer")
    finish_y(placed, size, f"control minus {edited} accuracy (points)")
    add_legend(figure, size.font)
    caption = (
        f"The {title} accuracy that the edit at each layer costs beyond each control there. Bands are 95% "
        "intervals over sentences and draws, for each layer alone."
    )
    ranks = erased.rows[
        (erased.rows.metric == "rank") & (erased.rows.condition == "amnesic") & (erased.rows.step == "")
    ]
    caption += f" The edits have rank {span(ranks.value)}."
    return Drawing(figure, caption, rows.drop(columns="site"))
