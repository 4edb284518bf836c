"""A behaviour over INLP's rounds, and over the erased layer."""

from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from probeline.erasers.settings import DECIDING
from probeline.exhibits.panels import CELL, draw_line, label_first_column, layer_axis, panels
from probeline.exhibits.style import CONDITIONS, Drawing, Size, add_legend
from probeline.exhibits.summary import capital
from probeline.kinds.amnesic.excerpt import Excerpt


def rounds(excerpt: Excerpt, size: Size, curves: Sequence[str] = ("random", "control_task", "probe")) -> Drawing | None:
    rows, names = excerpt.rows[(excerpt.rows.step != "") & (excerpt.rows.group == "all")], excerpt.behaviour
    behaviour = rows[(rows.metric == names.accuracy) & rows.condition.isin(["amnesic", *curves])]
    if behaviour.empty:
        return None
    probes = rows[(rows.metric == "classifier_accuracy") & ("probe" in curves)]
    figure, placed = panels(behaviour, [*CELL, "layer", "position"], size)
    for axes, part in placed:
        start, look = part[part.step == "0"].iloc[0], CONDITIONS["vanilla"]
        axes.axhline(start.value, color=look.colour, ls="--", lw=1, label=look.label)
        for condition, curve in part.groupby("condition", sort=False):
            draw_line(axes, curve.step.astype(int), curve, condition)
        same = ["model", "property", "view", "method", "layer"]
        classifier_rows = probes[
            (probes[same] == start[same]).all(axis=1) & (probes.dataset == (start.train_dataset or start.dataset))
        ]
        if len(classifier_rows):
            draw_line(axes, classifier_rows.step.astype(int), classifier_rows, "classifier")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="rounds", ylim=(0, 102))
        axes.grid(axis="y")
    label_first_column(placed, "accuracy (%)" if len(probes) else f"{names.description} accuracy (%)", size)
    add_legend(figure, size.font)
    caption = (
        f"{capital(names.description)} accuracy as INLP removes one classifier after another. A round removes more "
        "directions the more classes there are; a control has the eraser's rank at each point. Bands are 95% intervals."
    )
    if len(probes):
        caption += " The classifier's line is how well the property can still be predicted, on dev."
    return Drawing(figure, caption, rows[rows.index.isin([*behaviour.index, *probes.index])])


def layers(excerpt: Excerpt, size: Size) -> Drawing | None:
    rows, title = excerpt.rows, excerpt.behaviour.description
    rows = rows[(rows.metric == "excess_drop") & (rows.group == "all") & rows.condition.isin([*DECIDING, "placebo"])]
    if (rows := rows[~rows.layer.str.contains("+", regex=False)]).empty:
        return None
    figure, placed = panels(rows, [*CELL, "position"], size)
    for axes, part in placed:
        places = layer_axis(axes, part.layer)
        axes.axhline(0, color=CONDITIONS["vanilla"].colour, lw=0.8)
        for condition, curve in part.groupby("condition", sort=False):
            draw_line(axes, curve.layer.map(places), curve, condition)
        axes.set_xlabel("erased layer")
    label_first_column(placed, "control minus erased accuracy (points)", size)
    add_legend(figure, size.font)
    caption = (
        f"The {title} accuracy that erasure at each layer costs beyond each control there. Panels have their own "
        "scales, and the rank removed differs between layers. Bands are 95% intervals over sentences and draws."
    )
    return Drawing(figure, caption, rows)
