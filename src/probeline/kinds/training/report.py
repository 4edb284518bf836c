"""What the report says of a training experiment."""

from collections.abc import Iterator

import pandas as pd

from probeline.exhibits.answers import Answered
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.exhibits.prose import Cite, Text, joined
from probeline.exhibits.summary import Line, Number, Summary, number
from probeline.kinds.shared.prose import caps_in_words
from probeline.kinds.training.config import ADVERSARIAL, PLACEBO, PLAIN, PROBES, UNSCORED
from probeline.kinds.training.convergence import RULE

ONE_PLACEBO = (
    "One placebo gives a comparison, not a verdict: another placebo or another seed would give other numbers, and the "
    "intervals cover only the choice of scored texts."
)


def chapter(excerpt: Excerpt) -> Chapter:
    rows, scored = excerpt.rows, _scored(excerpt.rows)
    statements = [*_on_curves(rows), *_on_control_data(excerpt), *_on_removal(scored[scored.model.isin(excerpt.drawn)])]
    return Chapter(
        "What did the training do?", statements, [_recovery(scored), _behaviour(scored), _convergence(rows)], []
    )


def answers(excerpt: Excerpt) -> Iterator[Answered]:
    """A training experiment gives no verdict."""
    return iter(())


def caps(excerpt: Excerpt) -> Iterator[str]:
    return caps_in_words(excerpt.provenance, _scored(excerpt.rows))


def methods(excerpt: Excerpt) -> Text:
    text: Text = [f"We followed each training by its loss on the held-out texts. {RULE} "]
    if len(_scored(excerpt.rows)):
        text += [
            "Each model with an adversary was trained twice more from the same seed: with no reversed gradient, and "
            "against one placebo, a meaningless property with the same classes and shares. After training, we fitted a "
            "fresh linear probe and a fresh MLP probe to the vectors that the adversary read",
            Cite("elazar2018"),
            ", and compared the three models' answers on the same texts",
            Cite("feder2021"),
            ". ",
        ]
    return text


def _scored(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows.split.isin(UNSCORED)]


def _with_interval(value: Number) -> str:
    return f"{value.text} ({value.interval})" if value.interval else value.text


def _on_curves(rows: pd.DataFrame) -> Iterator[str]:
    runs = rows[rows.metric == "flattened"]
    names = [
        shown("model", run.model) + f" ({shown('condition', run.condition)})" * bool(run.property)
        for run in runs[runs.value == 0].itertuples()
    ]
    if names:
        yield (
            f"The held-out loss has not flattened for {joined(names)}. What is found in such a model holds for this "
            "point of its training, and may not hold for a converged one."
        )
    elif len(runs):
        yield "The held-out loss of every training has flattened."


def _on_control_data(excerpt: Excerpt) -> Iterator[str]:
    models = excerpt.provenance["models"].items()
    for family, training in {
        model["config"]["family"] or name: model["config"]["train"] for name, model in models
    }.items():
        for property, label in training["only"].items() if training.get("rows") == "sentence" else ():
            yield (
                f"Every text that {shown('model', family)} was trained on has the label '{label}' for "
                f"{shown('property', property)}, so that label told it nothing about its task."
            )


def _on_removal(scored: pd.DataFrame) -> Iterator[str]:
    for (model, removed), rows in scored.groupby(["model", "property"], sort=False):
        rows = rows[rows.group == "all"]
        adversary, linear, mlp = (
            _with_interval(number(rows, metric="accuracy", condition=ADVERSARIAL, method=method))
            for method in ("adversary", *PROBES)
        )
        real, placebo = (
            _with_interval(number(rows, metric="accuracy_drop", method="classifier", condition=condition, versus=PLAIN))
            for condition in (ADVERSARIAL, PLACEBO)
        )
        yield (
            f"After {shown('model', str(model))} is trained against {shown('property', str(removed))}, its adversary "
            f"reads that property with an accuracy of {adversary}, a fresh linear probe with {linear} and a fresh MLP "
            f"probe with {mlp}. The commonest label has {number(rows, metric='commonest_scored_label').text}%. The "
            f"task's accuracy drops by {real} points, and by {placebo} after training against a placebo."
        )
    if len(scored):
        yield ONE_PLACEBO


def _runs(rows: pd.DataFrame) -> Iterator[tuple[Line, pd.DataFrame]]:
    """Each training, with the cells that name it."""
    for (model, condition), run in rows[rows.condition != ""].groupby(["model", "condition"], sort=False):
        yield {"model": str(model), "condition": str(condition)}, run[run.group == "all"]


def _convergence(rows: pd.DataFrame) -> Summary:
    lines: list[Line] = []
    for line, run in _runs(rows[rows.split.isin(UNSCORED)]):
        last = str(run.step[run.metric == "held_out_loss"].iloc[-1]) if (run.metric == "held_out_loss").any() else ""
        lines.append(
            line
            | {
                "training texts": number(run, 0, metric="training_texts"),
                "first loss": number(run, 3, metric="held_out_loss", step="0"),
                "last loss": number(run, 3, metric="held_out_loss", step=last),
                "late change": number(run, 3, metric="late_change"),
                "accuracy": number(run, metric="accuracy", method="classifier", step=last),
                "adversary": number(run, metric="accuracy", method="adversary", step=last),
                "placebo's adversary": number(run, metric="accuracy", method="placebo_adversary", step=last),
                "flattened": "yes" if number(run, metric="flattened").value == 1 else "no",
            }
        )
    help = f"Losses in nats and last accuracies in per cent, on training texts that were held out. {RULE}"
    return Summary("convergence", "The held-out curves", help, lines, findings=("flattened",))


def _recovery(scored: pd.DataFrame) -> Summary:
    lines: list[Line] = [
        line
        | {
            "property": run.property.iloc[0],
            "commonest label": number(scored, metric="commonest_scored_label", model=str(line["model"])),
            "adversary": number(run, metric="accuracy", method="adversary"),
            "fresh linear": number(run, metric="accuracy", method="linear"),
            "fresh MLP": number(run, metric="accuracy", method="mlp"),
            "MLP − adversary": number(run, metric="gain_over_adversary", method="mlp"),
            "MLP's drop": number(run, metric="accuracy_drop", method="mlp"),
        }
        for line, run in _runs(scored)
    ]
    help = (
        "Accuracy on the property in per cent, on the same scored texts. The drop is from the plain model. An "
        "adversary that fails does not show that the property is gone. A probe that succeeds shows that it is not."
    )
    return Summary("recovery", "What can still be read", help, lines)


def _behaviour(scored: pd.DataFrame) -> Summary:
    lines: list[Line] = [
        line
        | {
            "accuracy": number(run, metric="task_accuracy"),
            "loss": number(run, 3, metric="task_loss"),
            "drop": number(run, metric="accuracy_drop", method="classifier", versus=PLAIN),
            "damage": number(run, 3, metric="damage", versus=PLAIN),
            "changed answers": number(run, metric="changed_answers", versus=PLAIN),
            "drop beyond the placebo": number(run, metric="accuracy_drop", method="classifier", versus=PLACEBO),
        }
        for line, run in _runs(scored)
    ]
    help = (
        "The model's own task. The drop in points, the damage in nats and the per cent of changed answers are against "
        f"the plain model. {ONE_PLACEBO}"
    )
    return Summary("behaviour", "What the removal costs", help, lines)
