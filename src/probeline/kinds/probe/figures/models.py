"""Several models under one probe: by layer, over checkpoints, and over the size of their training set."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probeline.exhibits.panels import layer_axis, layer_order, panels
from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.style import SERIES, Drawing, Size, add_legend
from probeline.kinds.probe.figures.layers import draw_baselines
from probeline.kinds.probe.figures.steps import log_axis
from probeline.kinds.shared.probed import main_scores
from probeline.store.contents import TableProvenance
from probeline.store.table import drawn_models

MOST_LAYERS = 5
_KEYS = ["dataset", "split", "view", "property", "method"]


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    return main_scores(rows[rows.condition == "probe"])


def _line(axes: Axes, rows: pd.DataFrame, name: str, colour: Any, marker: str) -> None:
    axes.plot(rows.x, rows.value, color=colour, marker=marker, ms=3, lw=1.2, label=name)
    axes.fill_between(rows.x, rows.ci_low, rows.ci_high, color=colour, alpha=0.15, lw=0)
    if len(rows) == 1:
        axes.vlines(rows.x, rows.ci_low, rows.ci_high, color=colour, lw=1)
    axes.set_ylabel(METRICS[rows.metric.iloc[0]].axis)


def by_layer(rows: pd.DataFrame, provenance: TableProvenance, size: Size) -> Drawing | None:
    names = drawn_models(provenance)[: len(SERIES)]
    if (scores := _scores(rows[rows.model.isin(names)])).model.nunique() < 2:
        return None
    figure, placed = panels(scores, _KEYS, size, 2.5)
    given = main_scores(rows[rows.condition.isin(["majority", "skyline", "published"]) & (rows.model == names[0])])
    for axes, part in placed:
        places = layer_axis(axes, part.layer)
        for model, model_rows in part.groupby("model", sort=False):
            _line(axes, model_rows.assign(x=model_rows.layer.map(places)), model, *SERIES[names.index(model)])
        draw_baselines(axes, given[(given.property == part.property.iloc[0]) & (given.value > part.value.min() - 15)])
        axes.set_xlabel("layer")
    add_legend(figure, size.font)
    caption = (
        f"The same probe on each of at most {len(SERIES)} models. Bands are 95% intervals over scored sentences; they "
        "do not cover the models' training seeds. Baselines far below all lines are left out."
    )
    return Drawing(figure, caption, scores)


def _along(scores: pd.DataFrame, keys: list[str], size: Size) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Draw the first seed's scores over `x`, with one line for each of a few layers."""
    scores = scores[scores.seed == scores.groupby(keys).seed.transform("first")]
    figure, placed = panels(scores, [*keys, *_KEYS], size, 2.3)
    layers = layer_order(scores.layer)
    layers = [layers[place] for place in sorted({*np.linspace(0, len(layers) - 1, MOST_LAYERS).round().astype(int)})]
    for axes, part in placed:
        for layer, shade, (_, marker) in zip(layers, np.linspace(0.85, 0, len(layers)), SERIES, strict=False):
            if len(layer_rows := part[part.layer == layer].sort_values("x")):
                _line(axes, layer_rows, f"layer {layer}", colormaps["viridis"](shade), marker)
        axes.grid(axis="y")
    add_legend(figure, size.font)
    return figure, placed


_ONE_RUN = "Of a family, the first seed is shown. Bands are 95% intervals over scored sentences, not over seeds."


def checkpoints(rows: pd.DataFrame, size: Size) -> Drawing | None:
    scores = _scores(rows)
    if (scores := scores[scores.groupby("family").checkpoint.transform("nunique") > 1]).empty:
        return None
    places = scores.groupby("family").checkpoint.transform(lambda column: pd.factorize(column)[0])
    figure, placed = _along(scores.assign(x=places.astype(int)), ["family"], size)
    for axes, part in placed:
        names = part.checkpoint.unique()
        step = -(-len(names) // 6)
        axes.set_xticks(range(0, len(names), step), names[::step])
        axes.set_xlabel("checkpoint")
    return Drawing(figure, f"The probe over the model's training; checkpoints are evenly spaced. {_ONE_RUN}", scores)


def training_size(rows: pd.DataFrame, provenance: TableProvenance, size: Size) -> Drawing | None:
    """Draw the scores of models whose configs differ in `train.sentences` alone."""
    sized = {}
    for name, model in provenance["models"].items():
        config, training = model["config"], model["config"].get("train") or {}
        if training.get("sentences") and config["checkpoint"] in ("", str(training["steps"])):
            sized[name] = training["sentences"], str([config["path"], training | {"sentences": None}])
    about = pd.DataFrame(list(sized.values()), list(sized), ["x", "recipe"])
    scores = _scores(rows).merge(
        about[about.groupby("recipe").x.transform("nunique") > 1], left_on="model", right_index=True
    )
    if scores.empty:
        return None
    names = scores.groupby("recipe").model.transform(lambda models: f"{models.iloc[0]} to {models.iloc[-1]}")
    figure, placed = _along(scores.assign(models=names), ["models"], size)
    for axes, part in placed:
        log_axis(axes)
        axes.set_xticks(part.x.unique())
        axes.set_xlabel("sentences that the model was trained on")
    return Drawing(figure, f"The probe on models that trained equally long on more and more text. {_ONE_RUN}", scores)
