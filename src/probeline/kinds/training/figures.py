"""A training's held-out curves, and what an adversary removed."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.forest import forest
from probeline.exhibits.names import shown, title
from probeline.exhibits.panels import finish_y, panels
from probeline.exhibits.plots import Plot
from probeline.exhibits.style import Drawing, Size, add_legend, mark_chance, marking, markings
from probeline.kinds.training.config import HELD_OUT, PLAIN, UNSCORED
from probeline.kinds.training.convergence import RULE
from probeline.store.contents import LEARNERS


def plots(excerpt: Excerpt) -> Iterator[Plot]:
    rows = excerpt.rows[excerpt.rows.model.isin(excerpt.drawn)]
    curves = rows[rows.split == HELD_OUT]
    yield Plot("removal", _removal, rows[~rows.split.isin(UNSCORED)], ["model"], joins=False)
    yield Plot("curves", _curves, curves[curves.metric.isin(["held_out_loss", "flattened"])])
    yield Plot("adversaries", _adversaries, curves[curves.method.isin(LEARNERS[1:])], ["model"])


def _draw_curve(axes: Axes, points: pd.DataFrame, named: bool = True, style: str = "-") -> None:
    look, steps = marking(points.condition.iloc[0]), points.step.astype(int)
    name = look.label if named else None
    axes.plot(steps, points.value, color=look.colour, marker=look.marker, ms=2.5, lw=1.1, ls=style, label=name)
    axes.set_xlabel("training step")
    axes.grid(visible=True, axis="y")


def _curves(rows: pd.DataFrame, size: Size) -> Drawing | None:
    if not (rows.metric == "held_out_loss").any():
        return None
    figure, placed = panels(rows, ["model", "dataset"], size)
    for axes, part in placed:
        for _, run in part.groupby("condition", sort=False):
            is_flat = run.value[run.metric == "flattened"].all()
            _draw_curve(axes, points := run[run.step != ""], rows.condition.nunique() > 1, "-" if is_flat else ":")
        last = points.step.astype(int).max()
        axes.axvspan(last / 2, last, color="#f0f0f0", lw=0, zorder=0, label="second half")
    figure.title = ": ".join(filter(None, ["The held-out loss", figure.title]))
    finish_y(placed, size, "held-out loss (nats)")
    add_legend(figure, size.font)
    caption = f"The loss on training texts that were held out. {RULE} A dotted curve has not flattened."
    return Drawing(figure, caption, rows)


def _adversaries(rows: pd.DataFrame, size: Size) -> Drawing:
    figure, placed = panels(rows, ["property", "model", "dataset", "method"], size, most_columns=2)
    for axes, part in placed:
        for _, run in part[part.step != ""].groupby("condition", sort=False):
            _draw_curve(axes, run)
        mark_chance(axes, part.value[part.step == ""].iloc[0], "y", "commonest label")
    finish_y(placed, size, "held-out accuracy (%)")
    add_legend(figure, size.font)
    caption = (
        "Every training has an adversary for the property and one for its placebo. The model is trained against at "
        "most one of them, and the other only listens."
    )
    return Drawing(figure, caption, rows)


def _removal(rows: pd.DataFrame, size: Size) -> Drawing | None:
    read, task = rows[rows.metric == "accuracy"], rows[(rows.metric == "task_accuracy")]
    if read.empty or task.empty:
        return None
    removed = shown("property", read.property.iloc[0])
    lines = [f"{'fresh ' * (method != 'adversary')}{shown('method', method)}" for method in read.method]
    groups = ["all texts" if group == "all" else f"{removed}: {shown('group', group)}" for group in task.group]
    drawn = pd.concat(
        [
            read.assign(line=lines, panel=f"accuracy on {removed} (%)", measure="accuracy"),
            task.assign(line=groups, panel="accuracy on the model's task (%)", measure="accuracy"),
        ]
    )
    heading = title(read.iloc[0], ["property", "model", "dataset", "layer"])
    figure = forest(
        drawn.assign(series=drawn.condition), heading, size, markings("condition", [PLAIN, *drawn.condition])
    )
    for commonest in rows.value[rows.metric == "commonest_scored_label"]:
        mark_chance(figure.axes[0], commonest, "x", "commonest label")
    caption = (
        "The same training without removal, against the property, and against one placebo. The dashed line is the "
        "share of the commonest label. All texts include those with no label of the property. Whiskers are 95% "
        "intervals over scored texts, not over seeds or placebos."
    )
    return Drawing(figure, caption, pd.concat([read, task]))
