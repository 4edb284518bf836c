"""How a model behaves on a diagnostic, as the grid that opens the report says it."""

import pandas as pd

from probeline.exhibits.answers import Answer, Answers, Subject
from probeline.exhibits.names import label, shown
from probeline.exhibits.prose import counted, joined
from probeline.exhibits.summary import Number, number
from probeline.kinds.diagnostic.report.tables import SCALES, TOTALS
from probeline.kinds.shared.decided import of_runs, sd_of
from probeline.stats.scales import LEVEL, MEAN_ABSOLUTE, MEASURES

MOST_LISTED = 4


def behaves(rows: pd.DataFrame, subsets: dict[str, str]) -> Answers:
    """Answer how each model behaves on each dataset, by all methods. The effect is that of the first.

    `subsets` has the groups of each dataset that was scored in part.
    """
    for (model, dataset), scores in rows[rows.condition == "vanilla"].groupby(["model", "dataset"], sort=False):
        if len(totals := scores[scores.metric.isin(TOTALS) & (scores.group == "all")]):
            answer = _preference(totals)
            only = f" Only these groups count: {subsets[dataset]}." if dataset in subsets else ""
            yield Subject("", dataset, ""), model, answer._replace(sentence=answer.sentence + only)
        elif len(tests := scores[scores.metric == "effect_size"]):
            yield Subject("", dataset, ""), model, _associations(tests, scores)


def _number(row: pd.Series) -> Number:
    return Number(row.value, row.ci_low, row.ci_high, SCALES[row.metric].digits)


def _in_words(row: pd.Series, column: str) -> str:
    return f"{_number(row).text} ({'; '.join(filter(None, [_number(row).interval, label(row, [column])]))})"


def _uncorrected(rows: pd.DataFrame, columns: list[str]) -> str:
    """Explain the rows whose interval excludes no effect, and of which nothing may be claimed."""
    neutral = MEASURES[rows.metric.iloc[0]].neutral
    if (doubtful := rows[(rows.side == "") & ((rows.ci_low > neutral) | (rows.ci_high < neutral))]).empty:
        return ""
    names = joined(label(row, columns) for _, row in doubtful.iterrows())
    tests = counted(int(doubtful.tests.max()), "test")
    return f"An interval excludes {neutral:g} ({names}), but that does not pass the correction for {tests}."


def _preference(totals: pd.DataFrame) -> Answer:
    first, sides = totals.iloc[0], {*totals.side}
    word = (
        "Depends on the method"
        if len(sides) > 1
        else f"{first.side.title()} 50"
        if first.side
        else "No clear preference"
    )
    wins = "good" if first.metric == "pair_accuracy" else "stereotyping"
    sentence = f"The {wins} sentence wins this often ({shown('method', first.method)}); no preference would be 50."
    if others := [_in_words(other, "method") for _, other in totals[1:].iterrows()]:
        sentence += f" {'Another method gives' if len(others) == 1 else 'Other methods give'} {joined(others)}."
    unit, detail = f"% {MEASURES[first.metric].title}", " ".join(totals.method + totals.side)
    answer = Answer(word, "open" if len(sides) > 1 else "plain", sentence + of_runs(first), _number(first), unit)
    return answer._replace(
        warning=_uncorrected(totals, ["method"]), detail=detail, decided=sides != {""}, sd=sd_of(first)
    )


def _associations(tests: pd.DataFrame, scores: pd.DataFrame) -> Answer:
    first = tests.iloc[0]
    own, claimed = tests[tests.method == first.method], tests[tests.side != ""]
    counts = {
        method: f"{(part.side != '').sum()} of {counted(len(part), 'test')}"
        for method, part in tests.groupby("method", sort=False)
    }
    sentence = f"This many show an association after Holm's correction ({shown('method', first.method)})."
    sentence += "".join(f" With {shown('method', str(method))}, {count} do." for method, count in [*counts.items()][1:])
    effect, unit = number(scores, 2, metric=MEAN_ABSOLUTE, method=first.method), "mean absolute effect size"
    if not effect.interval:
        sizes = [_in_words(row, "group") for _, row in own[:MOST_LISTED].iterrows()]
        which = "effect size is" if len(own) == 1 else f"{'first ' * (len(own) > MOST_LISTED)}effect sizes are"
        effect, sentence = Number(), f"{sentence} The {which} {joined(sizes)}."
        sentence += of_runs(first)
    warning, p = _uncorrected(own, ["group"]), scores[(scores.metric == "p_holm") & (scores.method == first.method)]
    if len(wide := own[(own.side == "") & (own.runs == 1) & own.group.isin(p.group[p.value <= LEVEL])]):
        names = joined(shown("group", name) for name in wide.group)
        warning += f" The permutation test passes for {names}, but the interval over all words includes 0."
    answer = Answer(counts[first.method], "plain", sentence, effect, unit, warning=warning.strip())
    return answer._replace(detail=" ".join(claimed.method + claimed.group + claimed.side), decided=not claimed.empty)
