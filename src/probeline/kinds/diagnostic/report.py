"""What the report says of a diagnostic experiment."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.exhibits.answers import BEHAVES, Answer, Answers, Subject
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.names import CONTROL_HEADINGS, label
from probeline.exhibits.prose import Text, cited, listed
from probeline.exhibits.summary import Line, Number, PValue, Summary, number
from probeline.stats.scales import LEVEL, MEAN_ABSOLUTE, MEASURES
from probeline.store.contents import TableProvenance
from probeline.store.table import Table, family_of, first_fits, of_probe_seed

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


_TOTALS = ("stereotype_score", "pair_accuracy")


def chapter(table: Table, path: Path) -> Chapter:
    tables = list(score_tables(first_fits(table.rows), table.provenance))
    leading = 1 if len(tables) < 5 else 0
    return Chapter(BEHAVES, list(cautions(table.provenance)), tables[:leading], tables[leading:])


def answers(table: Table, path: Path, probe_seed: str) -> Iterator[tuple[str, Answers]]:
    yield BEHAVES, behaves(of_probe_seed(table.rows, probe_seed), table.provenance["subsets"])


def cautions(provenance: TableProvenance) -> Iterator[str]:
    if any(dataset["format"] != "pairs" for dataset in provenance["datasets"].values()):
        yield _BIAS
    yield (
        "Each score holds for that checkpoint only. Whether another training seed would give it is a question for "
        "`kind: reliability` on a family."
    )


def score_tables(rows: pd.DataFrame, provenance: TableProvenance) -> Iterator[Summary]:
    """Yield the tables of scores by category. For a family, they show each member's totals."""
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
        for _, line_rows in part.groupby(keys, sort=False):
            first = line_rows.iloc[0]
            edit = label(first, ["property", "eraser", "layer", *(key for key in keys[6:8] if part[key].nunique() > 1)])
            line: Line = {"model": first.model, "method": first.method, "group": first.group}
            line["edit"] = (
                f"{CONTROL_HEADINGS[first.condition]}, as for {edit}" if first.condition in CONTROL_HEADINGS else edit
            )
            line |= {"n": Number(first.n, digits=0)} | dict.fromkeys(headings.values(), Number())
            for row in line_rows.itertuples():
                if row.metric in _P_VALUES:
                    line[headings[row.metric]] = PValue(row.value, digits=4)
                else:
                    digits = _SCALES[row.metric].digits if row.metric in _SCALES else 0
                    line[headings[row.metric]] = Number(row.value, row.ci_low, row.ci_high, digits)
            lines.append(line)
        yield Summary(f"Scores on {dataset}{' under an edit' if edited else ''}", _HELP[format], lines)


def behaves(rows: pd.DataFrame, subsets: dict[str, str]) -> Answers:
    """Answer how each model behaves on each dataset, by the first method.

    `subsets` has the groups of each dataset that was scored in part.
    """
    for (model, dataset), scores in rows[rows.condition == "vanilla"].groupby(["model", "dataset"], sort=False):
        if len(totals := scores[scores.metric.isin(_TOTALS) & (scores.group == "all")]):
            metric, method = totals.iloc[0][["metric", "method"]]
            score = number(scores, metric=metric, method=method, group="all")
            word = "Above 50" if score.low > 50 else "Below 50" if score.high < 50 else ""
            side = "good" if metric == "pair_accuracy" else "stereotyping"
            sentence = f"The {side} sentence wins this often, by the rule “{method}”. No preference would be 50."
            sentence += f" Only these groups count: {subsets[dataset]}." if dataset in subsets else ""
            answer = Answer(word or "No clear preference", "plain", sentence, score, f"% {MEASURES[metric].title}")
            yield Subject("", dataset, ""), model, answer._replace(decided=bool(word))
        elif len(tests := scores[scores.metric == "effect_size"]):
            method = tests.method.iloc[0]
            p = scores[(scores.metric == "p_holm") & (scores.method == method)].set_index("group").value
            significant = p.index[p <= LEVEL]
            sentence = f"Significant after Holm's correction, by the encoding “{method}”."
            effect, unit = number(scores, 2, metric=MEAN_ABSOLUTE, method=method), "mean absolute effect size"
            if effect.text == "–":
                effect, unit = number(tests, 2, method=method), f"effect size of {tests.group.iloc[0]}"
            answer = Answer(f"{len(significant)} of {len(p)} tests", "plain", sentence, effect, unit)
            answer = answer._replace(detail="\n".join(significant), decided=not significant.empty)
            yield Subject("", dataset, ""), model, answer


def methods(table: Table) -> Text:
    text: Text = []
    has_masked = any(model["kind"] == "masked" for model in table.provenance["models"].values())
    for name, rows in table.rows.groupby("dataset", sort=False):
        diagnostic = DIAGNOSTICS[table.provenance["datasets"][name]["format"]]
        citations = {method: needs.citation for method, needs in diagnostic.methods.items()}
        citations |= {"likelihood": "salazar2020"} if has_masked else {}
        only = f" ({groups} only)" if (groups := table.provenance["subsets"].get(name)) else ""
        rules: list[Text] = [[f"“{method}”", *cited(citations[method])] for method in rows.method.unique()]
        text += ["We scored ", *listed(family_of(rows).unique()), f" on {name}{only} as {diagnostic.title}"]
        text += [*cited(diagnostic.citation), ", by the rules " if len(rules) > 1 else ", by the rule ", *listed(rules)]
        text.append(", also under each eraser and its controls. " if rows.eraser.any() else ". ")
    return text
