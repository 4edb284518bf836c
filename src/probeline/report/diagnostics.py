"""The short tables and the cautions of a diagnostic experiment."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from probeline.config.measures import MEAN_ABSOLUTE, MEASURES
from probeline.report.amnesic import CONTROLS
from probeline.report.summary import Line, Number, PValue, Summary
from probeline.store.spread import label

_BIAS = (
    "These tests measure stereotypes imperfectly (Blodgett et al. 2021). A score near 50, or an effect size near 0, "
    "does not show that a model is fair."
)
_HELP = {
    "crows_pairs": "The per cent of pairs in which the more stereotyping sentence wins. Intervals are over pairs.",
    "stereoset": "In per cent, averaged over targets. Intervals resample items within them: for these targets only.",
    "seat": "Intervals and the one-sided p-value resample words with their templates; Holm's is corrected over the "
    "tests. The p-value over sentences is the published kind, and rejects far too often. n counts words. "
    "The line “all” has the mean absolute effect size, and its n counts tests. Noise alone makes that positive, so "
    "read its lower bound.",
    "pairs": "The per cent of pairs in which the good sentence wins. Intervals are over pairs.",
}
_P_VALUES = {"p_value": "p", "p_holm": "p, Holm", "p_value_sentences": "p over sentences"}
_SCALES = MEASURES | {MEAN_ABSOLUTE: MEASURES["effect_size"]._replace(title="mean absolute effect size")}


def cautions(provenance: dict[str, Any]) -> Iterator[str]:
    if any(dataset["format"] != "pairs" for dataset in provenance["datasets"].values()):
        yield _BIAS
    yield (
        "Each score holds for that checkpoint only. Whether another training seed would give it is a question for "
        "`kind: reliability` on a family."
    )


def score_tables(rows: pd.DataFrame, provenance: dict[str, Any]) -> Iterator[Summary]:
    """By category; for a family, each member's totals."""
    rows = rows[rows.metric.isin([*_SCALES, *_P_VALUES, "ties"])]
    for (dataset, edited), part in rows.groupby(["dataset", rows.condition != "vanilla"], sort=False):
        format = provenance["datasets"][dataset]["format"]
        part = part[(part.family == "") | (part.group == "all") | (format == "seat")]
        keys = ["model", "method", "group", "property", "eraser", "layer", "view", "train_dataset", "condition"]
        headings = {
            metric: _SCALES[metric].title if metric in _SCALES else _P_VALUES.get(metric, metric)
            for metric in part.metric
        }
        lines: list[Line] = []
        for _, own in part.groupby(keys, sort=False):
            first = own.iloc[0]
            edit = label(first, ["property", "eraser", "layer", *(key for key in keys[6:8] if part[key].nunique() > 1)])
            line: Line = {"model": first.model, "method": first.method, "group": first.group}
            line["edit"] = f"{CONTROLS[first.condition]}, as for {edit}" if first.condition in CONTROLS else edit
            line |= {"n": Number(first.n, digits=0)} | dict.fromkeys(headings.values(), Number())
            for row in own.itertuples():
                if row.metric in _P_VALUES:
                    line[headings[row.metric]] = PValue(row.value, digits=4)
                else:
                    digits = _SCALES[row.metric].digits if row.metric in _SCALES else 0
                    line[headings[row.metric]] = Number(row.value, row.ci_low, row.ci_high, digits)
            lines.append(line)
        yield Summary(f"Scores on {dataset}{' under an edit' if edited else ''}", _HELP[format], lines)
