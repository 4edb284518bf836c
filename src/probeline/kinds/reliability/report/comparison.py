"""Families side by side: one table, and for each line of the grid whether they differ."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from probeline.exhibits.answers import Answer, Answered, Subject
from probeline.exhibits.names import label, shown, telling_apart
from probeline.exhibits.prose import capital, joined
from probeline.exhibits.summary import Line, Number, PValue, Summary
from probeline.kinds.reliability.findings import Finding, differences, results_of
from probeline.kinds.reliability.spread import Spread
from probeline.kinds.shared.families import RULE_OF_CLAIMS
from probeline.stats.scales import CHANGE, MEASURES

MOST_LISTED = 4
_HEADINGS = ("measure", "result", "difference")  # which a family's name must not replace
Difference = tuple[Finding, Number]


def families_table(spread: Spread) -> Summary:
    results, lines = results_of(spread, with_loss=True), list[Line]()
    for quantity in results.to_dict("records"):
        result = Finding(spread, quantity)
        line: Line = {"measure": result.scale.title, "result": quantity["name"]}
        for family in spread.compared or spread.families:
            mean = result.mean_of(family)
            line[family + " " * (family in _HEADINGS)] = mean if np.isnan(mean.sd) else mean.without_interval()
        if spread.compared:
            other = spread.compared[1]
            line["difference"] = result.difference(other)
            line["p, Holm"] = PValue(result.value("p_holm", other), digits=3)
            line["Multi-Bootstrap"] = result.number("difference_multi_bootstrap", versus=other)
            line["runs in the other order (%)"] = result.number("order_flips", 0, other)
        lines.append(line)
    order = [MEASURES[measure].title for measure in results.measure.unique()]
    lines.sort(key=lambda line: order.index(str(line["measure"])))
    title = (
        "Results by family"
        if not spread.compared
        else " against ".join(shown("model", name) for name in spread.compared)
    )
    return Summary(
        "families",
        title,
        _help(spread, results),
        lines,
        advice=("Multi-Bootstrap", "runs in the other order (%)"),
        models=spread.families,
    )


def _help(spread: Spread, results: pd.DataFrame) -> str:
    means = spread.final[spread.final.metric == "mean"].groupby("model", sort=False).n.max()
    seeds = {family: int(means[family]) for family in spread.compared or spread.families}
    several = {family: count for family, count in seeds.items() if count > 1}
    counts = joined(f"{count} seeds of {shown('model', family)}" for family, count in several.items())
    if len({*several.values()}) == 1:
        counts = f"{max(several.values())} seeds"
    help = f"Mean ± SD over {counts}. " * bool(several)
    help += "A model with one seed stands for that checkpoint only. " * (len(several) < len(seeds))
    if spread.compared:
        first, second = (shown("model", name) for name in spread.compared)
        help += f"The difference is {first} minus {second}; its interval covers seeds and items, and is not corrected. "
        help += f"A star marks a claimed difference. {RULE_OF_CLAIMS} "
    return (help + "".join(f"{remark}. " for remark in spread.remarks(results))).strip()


def _by_subject(spread: Spread) -> dict[tuple[Subject, str, str], list[Difference]]:
    """The differences that answer one question: by the line of the grid, the measure and the experiment."""
    found: dict[tuple[Subject, str, str], list[Difference]] = {}
    for finding, difference in differences(spread, results_of(spread)):
        quantity = finding.quantity
        if quantity["measure"] != "selectivity" and not quantity["measure"].endswith(CHANGE):
            elsewhere = quantity["dataset"] if quantity["train_dataset"] and quantity["condition"] == "probe" else ""
            subject = Subject(
                quantity["property"], quantity["train_dataset"] or quantity["dataset"], quantity["view"], elsewhere
            )
            found.setdefault((subject, quantity["measure"], quantity["experiment"]), []).append((finding, difference))
    return found


def _answer(spread: Spread, found: Sequence[Difference]) -> Answer:
    assert spread.compared
    first, second = (shown("model", name) for name in spread.compared)
    higher = [first if gap.value > 0 else second for _, gap in found if gap.is_claimed]
    by_method: dict[tuple[str, ...], list[Number]] = {}
    for finding, gap in found:
        by_method.setdefault(tuple(finding.quantity[key] for key in ("group", "layer", "position")), []).append(gap)
    opposed = any(min(gaps).value < 0 < max(gaps).value for gaps in by_method.values())
    split = any(len({gap.is_claimed for gap in gaps}) > 1 for gaps in by_method.values())
    if not higher:
        word, tone = "No difference shown", "plain"
    elif opposed or split:
        word, tone = "Depends on the method", "open"
    elif len({*higher}) > 1:
        word, tone = "Higher for each, in part", "open"
    else:
        word, tone = (
            f"Higher for {higher[0]}" + f", in {len(higher)} of {len(found)}" * (len(higher) < len(found)),
            "yes",
        )
    varying = telling_apart(
        pd.DataFrame(finding.quantity for finding, _ in found), ["group", "method", "layer", "position"]
    )
    ordered = sorted(found, key=lambda pair: not pair[1].is_claimed)
    said = [_in_words(gap, label(finding.quantity, varying)) for finding, gap in ordered[:MOST_LISTED]]
    said += [f"{len(found) - MOST_LISTED} more"] * (len(found) > MOST_LISTED)
    warning = "The methods disagree on which is higher. " * opposed
    if any(not gap.is_claimed and (gap.low > 0 or gap.high < 0) for _, gap in found):
        warning += "An interval that excludes 0 is no claim unless its test passes Holm's correction."
    sentence = f"The difference, {first} minus {second}, is {joined(said)}."
    return Answer(word, tone, sentence, warning=warning.strip(), decided=bool(higher))


def _in_words(gap: Number, name: str) -> str:
    remarks = "; ".join(filter(None, [gap.interval, name, "claimed" * gap.is_claimed]))
    return "+" * bool(gap.value > 0) + gap._replace(is_claimed=False).text + f" ({remarks})" * bool(remarks)


def compared_answers(spread: Spread) -> Iterator[Answered]:
    column = " minus ".join(shown("model", name) for name in spread.compared or [])
    for (subject, measure, _), found in _by_subject(spread).items():
        yield Answered(f"Does the {MEASURES[measure].title} differ?", [(subject, column, _answer(spread, found))])


def findings(spread: Spread) -> Iterator[str]:
    """One statement for each question that the comparison answers."""
    for (subject, measure, _), found in _by_subject(spread).items():
        answer, property = _answer(spread, found), shown("property", subject.property)
        about = MEASURES[measure].title + f" for {property}" * bool(property)
        about += f" on {shown('dataset', found[0][0].quantity['dataset'])}"
        yield f"{capital(about)}: {answer.word[0].lower()}{answer.word[1:]}. {answer.sentence} {answer.warning}".strip()
