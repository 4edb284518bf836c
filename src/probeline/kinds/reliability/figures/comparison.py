"""Families on one axis, and the differences between two of them."""

import pandas as pd

from probeline.exhibits.forest import axis_of, forest
from probeline.exhibits.names import shown, title
from probeline.exhibits.prose import joined
from probeline.exhibits.style import SERIES, Drawing, Marking, Size, markings
from probeline.exhibits.summary import shared_by
from probeline.kinds.reliability.findings import differences as differences_of
from probeline.kinds.reliability.findings import results_of
from probeline.kinds.reliability.spread import RESULT, Spread, names_of_results
from probeline.kinds.shared.families import RULE_OF_CLAIMS


def _remarks(spread: Spread, rows: pd.DataFrame) -> str:
    return "".join(f" {remark}." for remark in spread.remarks(rows))


def _results(spread: Spread) -> tuple[pd.DataFrame, str]:
    """The results that are drawn, and words for what they all share, which their names leave out."""
    if (results := results_of(spread)).empty:
        return results, ""
    shared = list(shared_by(results, ["property", "dataset", "train_dataset", "view"]))
    if len(results.drop_duplicates(["name"])) < 2 or not (subject := title(results.iloc[0], shared)):
        return results, ""
    return results.assign(name=names_of_results(results, without=shared)), f": {subject}"


def families(rows: pd.DataFrame, size: Size, spread: Spread) -> Drawing | None:
    """Draw each family's seeds and their mean."""
    names, (results, subject) = spread.compared or spread.families[: len(SERIES)], _results(spread)
    if len(names) < 2 or results.empty:
        return None
    claimed = {
        finding.quantity["name"] + finding.quantity["measure"]
        for finding, gap in differences_of(spread, results)
        if gap.is_claimed
    }
    results = results.assign(
        line=results.name.where(~(results.name + results.measure).isin(claimed), results.name + "*")
    )
    rows = results[[*RESULT, "line"]].merge(rows[rows.model.isin(names) & rows.metric.isin(["score", "mean"])])
    rows = rows[(rows.metric == "mean") | (rows.groupby([*RESULT, "model"]).metric.transform("size") > 2)]
    looks = markings("model", [name for name in spread.families if name in names])
    drawn = rows.assign(panel=rows.measure.map(axis_of), series=rows.model, faint=rows.metric == "score")
    caption = (
        "Each tick is one run. The marker is their mean, with its 95% interval over seeds and items."
        if drawn.faint.any()
        else "Whiskers are 95% intervals over items, for these checkpoints only."
    )
    if spread.compared:
        caption += " A star marks a claimed difference." if claimed else " None of these differences is claimed."
        caption += f" {RULE_OF_CLAIMS}"
    figure = forest(drawn, joined(look.label for look in looks.values()) + subject, size, looks)
    return Drawing(figure, caption + _remarks(spread, rows), rows)


def differences(rows: pd.DataFrame, size: Size, spread: Spread) -> Drawing | None:
    results, subject = _results(spread)
    if not (found := list(differences_of(spread, results))):
        return None
    assert spread.compared
    rows = pd.concat(
        finding.rows("difference").assign(line=finding.quantity["name"], hollow=not gap.is_claimed)
        for finding, gap in found
    )
    drawn = rows.assign(panel=[axis_of(measure, difference=True) for measure in rows.measure], series="")
    caption = (
        "The difference between the two means, with its 95% interval over seeds and items, which is not corrected. A "
        f"filled marker is a claimed difference, and a hollow one is not. {RULE_OF_CLAIMS}"
    )
    heading = " minus ".join(shown("model", name) for name in spread.compared) + subject
    figure = forest(drawn.reset_index(drop=True), heading, size, {"": Marking("", *SERIES[0])}, zero=True)
    return Drawing(figure, caption + _remarks(spread, rows), rows)
