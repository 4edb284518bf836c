"""Scores by layer with their baselines, and a learned mix of layers."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from probeline.exhibits.head_map import COUNTING, draw_heads, of_heads
from probeline.exhibits.names import shown
from probeline.exhibits.panels import by_series, draw_line, finish_y, layer_axis, panels, same_scale
from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.style import CONDITIONS, SERIES, Drawing, Size, add_legend, mark_chance, marking, whiskers
from probeline.exhibits.summary import alike
from probeline.kinds.shared.probed import MAIN, SUBJECT, whole
from probeline.measures.metric import Metric

KEYS = [*SUBJECT, "method"]
_DASHES = {"majority": ":", "next_word": ":", "length": "-.", "skyline": "-.", "published": "-."}
_CONTROLS = {
    "majority": "always gives the commonest training label, or the mean: it marks chance",
    "word_identity": "memorises the training words",
    "bag_of_words": "is a linear model of the words in the text",
    "length": "knows only the numbers of words and characters",
    "random_model": "is the probe on the untrained architecture",
    "control_task": "is the probe on a random label for each word type",
}


def by_layer(rows: pd.DataFrame, size: Size, metrics: Sequence[str]) -> Drawing | None:
    """Draw `metrics` by layer, with their baselines."""
    mixes = bool((rows.metric == "mix_weight").any())
    rows = whole(rows[rows.metric.isin(metrics)])
    rows = rows[rows.condition.isin(CONDITIONS)]
    if (curves := by_series(rows[rows.layer != ""])).empty or (
        curves.layer.nunique() == 1 and curves.method.nunique() > 3
    ):
        return None
    about = {name: METRICS.get(name, Metric(name, "", "")) for name in metrics if (curves.metric == name).any()}
    curves = curves.assign(what=curves.metric.map(lambda name: about[name].title if len(about) > 1 else ""))
    figure, placed = panels(curves, [*KEYS, "site", "what", "versus"], size, most_columns=2 if len(about) == 4 else 3)
    for axes, part in placed:
        places, first = layer_axis(axes, part.layer), part.iloc[0]
        for condition, curve in part.groupby("condition", sort=False):
            draw_line(axes, curve.layer.map(places), curve, str(condition))
        draw_baselines(axes, baselines_of(rows, first))
        if about[first.metric].unit == "bits":
            axes.axhline(0, color="#333333", lw=0.8)
        if first.metric == "auroc":
            mark_chance(axes, 50, "y")
        if first.metric == "r2":  # a control can be far below zero
            axes.set_ylim(bottom=max(axes.get_ylim()[0], min(-25, part.value[part.condition == "probe"].min() - 5)))
        elif about[first.metric].unit == "%" and first.metric != "false_positive_rate":
            axes.set_ylim(0, 102)
        axes.set_xlabel("layer")
    finish_y(placed, size, lambda part: about[part.metric.iloc[0]].axis)
    add_legend(figure, size.font)
    parts = [metric.meaning for metric in about.values() if metric.help]
    parts += [
        f"“{shown('condition', name, True)}” {text}."
        for name, text in _CONTROLS.items()
        if (rows.condition == name).any()
    ]
    parts += ["At each layer, a layer mix reads all layers up to that one."] * mixes
    if (rows.method.isin(rows.method[rows.metric == "uas"])).any() and "uuas" in about:
        parts.append("Attention is shown for each layer's best head on dev.")
    parts += ["Layer 0 is the embeddings."] * bool(((rows.layer_numbering == "") & (rows.layer == "0")).any())
    shown_rows = rows[(rows.layer == "") | rows.layer.isin(curves.layer)]
    return Drawing(
        figure, " ".join([*parts, "Bands are 95% intervals over sentences, for each layer alone."]), shown_rows
    )


def head_map(rows: pd.DataFrame, size: Size) -> Drawing | None:
    """Draw each head's AUROC where there are two classes, and otherwise its main score."""
    rows = whole(rows[rows.metric.isin([*MAIN, "auroc"]) & rows.condition.isin(["probe", "random_model"])])
    if (heads := of_heads(rows)).empty:
        return None
    has_auroc = (heads.metric == "auroc").groupby([heads[key] for key in KEYS]).transform("any")
    heads = heads[(heads.metric == "auroc") | ~has_auroc]
    metrics = [METRICS[name] for name in heads.metric.unique()]
    colours, scale = (
        ("RdBu", Normalize(0, 100)) if has_auroc.all() else ("viridis", Normalize(max(heads.value.min(), 0)))
    )
    scale.autoscale_None(heads.value.to_numpy())
    name = " or ".join(metric.axis for metric in metrics)
    figure = draw_heads(heads, [*KEYS, "condition"], size, name, colours, scale)
    caption = (
        f"The {' or '.join(metric.title for metric in metrics)} of a probe on each attention head's output, before "
        f"the output matrix. {COUNTING} The best of many heads looks better here than it is, so choose one on dev, as "
        "the table of best layers does. The figure's data have each head's interval."
    )
    return Drawing(figure, caption, rows.loc[heads.index])


def baselines_of(rows: pd.DataFrame, first: pd.Series) -> pd.DataFrame:
    """Of `rows`, the baselines that belong to the row `first`."""
    found = alike(rows[(rows.layer == "") & (rows.group == "all")], first, [*SUBJECT, "metric"])
    return found[found.method.isin(["", first.method]) & found.condition.isin(CONDITIONS)]


def draw_baselines(axes: Axes, rows: pd.DataFrame, axis: str = "y") -> None:
    line, band = (axes.axhline, axes.axhspan) if axis == "y" else (axes.axvline, axes.axvspan)
    for baseline in rows.itertuples():
        look, dashes = marking(baseline.condition), _DASHES.get(baseline.condition, "--")
        line(baseline.value, color=look.colour, ls=dashes, lw=1.1, label=look.label)
        if pd.notna(baseline.ci_low):
            band(baseline.ci_low, baseline.ci_high, color=look.colour, alpha=0.1, lw=0)


def mix(rows: pd.DataFrame, size: Size) -> Drawing | None:
    centres = {"mix_weight": "centre_of_gravity", "layer_gain": "expected_layer"}
    rows = rows[rows.metric.isin([*centres, *centres.values()]) & (rows.condition == "probe")]
    if (bars := rows[rows.layer != ""]).empty:
        return None
    titles = {"mix_weight": "weight in the mix (%)", "layer_gain": "gain from the layer (points)"}
    figure, placed = panels(bars.assign(what=bars.metric.map(titles)), [*KEYS, "what"], size, most_columns=2)
    for axes, part in placed:
        first, places = part.iloc[0], layer_axis(axes, bars.layer)
        errors = whiskers(part) if part.ci_low.notna().any() else None
        axes.bar(part.layer.map(places), part.value, color=marking("probe").colour, yerr=errors, error_kw={"lw": 0.8})
        for centre in alike(rows[rows.metric == centres[first.metric]], first, KEYS).itertuples():
            colour = SERIES[5 if first.metric == "mix_weight" else 1][0]
            axes.axvline(centre.value, color=colour, ls="--", lw=1.2, label=centre.metric.replace("_", " "))
        axes.set(xlabel="layer", xlim=(min(places.values()) - 0.7, max(map(places.__getitem__, bars.layer)) + 0.7))
    same_scale(placed)
    add_legend(figure, size.font)
    caption = (
        "The weights of the probe that mixes all layers, with their centre of gravity; and what each layer adds to a "
        "mix of those below it, with the expected layer, which is the mean layer weighted by those gains. Layers are "
        "much alike, so a small weight does not show that a layer lacks the property."
    )
    return Drawing(figure, caption, rows)
