"""Several models under one probe: by layer, over checkpoints, and over the size of their training set."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from probeline.exhibits.names import label, shown
from probeline.exhibits.panels import Placed, by_series, draw_line, finish_y, layer_axis, layer_order, panels
from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.style import SERIES, Drawing, Marking, Sheet, Size, add_legend, markings
from probeline.kinds.probe.figures.layers import KEYS, baselines_of, draw_baselines
from probeline.kinds.probe.figures.steps import log_axis
from probeline.kinds.shared.probed import main_scores
from probeline.store.contents import TableProvenance

MOST_LAYERS = 5
_KEYS = [key for key in KEYS if key != "model"]


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    return main_scores(rows[rows.condition == "probe"])


def _finish(figure: Sheet, placed: Placed, rows: pd.DataFrame, size: Size) -> None:
    given = main_scores(rows[rows.condition.isin(["majority", "next_word", "skyline", "published"])])
    for axes, part in placed:
        draw_baselines(axes, baselines_of(given, part.iloc[0]))
    finish_y(placed, size, lambda part: METRICS[part.metric.iloc[0]].axis)
    add_legend(figure, size.font)


def by_layer(rows: pd.DataFrame, size: Size) -> Drawing | None:
    looks = markings("model", everyone := rows.model.unique()[: len(SERIES)])
    if (scores := by_series(_scores(rows[rows.model.isin(everyone)]))).model.nunique() < 2:
        return None
    figure, placed = panels(scores, [*_KEYS, "site"], size)
    for axes, part in placed:
        places = layer_axis(axes, part.layer)
        for model, model_rows in part.groupby("model", sort=False):
            draw_line(axes, model_rows.layer.map(places), model_rows, looks[str(model)])
        axes.set_xlabel("layer")
    _finish(figure, placed, rows, size)
    first = f"the first {len(SERIES)} models" if rows.model.nunique() > len(SERIES) else "each model"
    caption = (
        f"The same probe on {first}. Bands are 95% intervals over scored sentences, for each layer alone; they do not "
        f"cover the models' training seeds. Baselines are those on the rows of {shown('model', scores.model.iloc[0])}."
    )
    return Drawing(figure, caption, scores.drop(columns="site"))


def _along(scores: pd.DataFrame, keys: list[str], rows: pd.DataFrame, size: Size) -> tuple[Sheet, Placed]:
    """Draw the first seed's scores over `x`, with one line for each of a few layers. `rows` have the baselines."""
    scores = scores[scores.seed == scores.groupby(keys).seed.transform("first")]
    figure, placed = panels(scores, [*keys, *_KEYS], size)
    layers = layer_order(scores.layer)
    layers = [layers[place] for place in sorted({*np.linspace(0, len(layers) - 1, MOST_LAYERS).round().astype(int)})]
    for axes, part in placed:
        for layer, shade, (_, marker) in zip(layers, np.linspace(0.85, 0, len(layers)), SERIES, strict=False):
            if len(layer_rows := part[part.layer == layer]):
                look = Marking(label({"layer": layer}, ["layer"]), to_hex(colormaps["viridis"](shade)), marker)
                draw_line(axes, layer_rows.x, layer_rows, look)
        axes.grid(axis="y")
    _finish(figure, placed, rows, size)
    return figure, placed


_ONE_RUN = "Of a family, the first seed is shown. Bands are 95% intervals over scored sentences, not over seeds."


def checkpoints(rows: pd.DataFrame, size: Size) -> Drawing | None:
    scores = _scores(rows)
    if (scores := scores[scores.groupby("family").checkpoint.transform("nunique") > 1]).empty:
        return None
    places = scores.groupby("family").checkpoint.transform(lambda column: pd.factorize(column)[0])
    figure, placed = _along(scores.assign(x=places.astype(int)), ["family"], rows, size)
    for axes, part in placed:
        names = part.checkpoint.unique()
        step = -(-len(names) // 6)
        axes.set_xticks(range(0, len(names), step), names[::step])
        axes.set_xlabel("checkpoint")
    return Drawing(figure, f"The probe over the model's training; checkpoints are evenly spaced. {_ONE_RUN}", scores)


def training_size(rows: pd.DataFrame, size: Size, provenance: TableProvenance) -> Drawing | None:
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
    names = scores.groupby("recipe").model.transform(
        lambda models: " to ".join(shown("model", name) for name in models.iloc[[0, -1]])
    )
    figure, placed = _along(scores.assign(models=names), ["models"], rows, size)
    for axes, part in placed:
        log_axis(axes)
        axes.set_xticks(part.x.unique())
        axes.set_xlabel("sentences that the model was trained on")
    return Drawing(figure, f"The probe on models that trained equally long on more and more text. {_ONE_RUN}", scores)
