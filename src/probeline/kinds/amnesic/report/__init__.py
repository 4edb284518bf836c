"""What the report says of an amnesic experiment."""

from collections.abc import Iterator
from pathlib import Path

from probeline.exhibits.answers import ENCODED, IS_USED, Answers
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.prose import Cite, Text, cited, described, listed
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.excerpt import Excerpt
from probeline.kinds.amnesic.report.tables import erasure_table, example_table, report_tables
from probeline.kinds.amnesic.report.use import encoded_before_erasure, used
from probeline.kinds.shared.encoded import encoded
from probeline.kinds.shared.probe_summaries import probe_tables
from probeline.kinds.shared.prose import layers_in_words, rows_in_words, scope_in_words, what_is_shown
from probeline.settings.method import Own
from probeline.store.table import Table, first_fits, of_probe_seed, read_examples, read_verdicts

_CAUTION = (
    "Damage beyond the controls shows that the behaviour depends on directions that covary with the property. The "
    "property that goes with it most, among those that the corpus labels on at least half of its rows, is told apart "
    "from it where it can be; others are not."
)
_NO_BEHAVIOUR = "No behaviour was measured, so nothing here shows whether the network uses a property."
_NO_PROPERTY = (
    "No property is named, so there are no placebos and no verdict. Most directions that a model reads do more damage "
    "than random ones, whatever they stand for."
)


def chapter(table: Table, path: Path) -> Chapter:
    experiment, rows = AmnesicExperiment.of(table.provenance), first_fits(table.rows)
    shown, probes = what_is_shown(table.provenance, experiment), list(probe_tables(table.rows, experiment))
    excerpt = Excerpt(rows, first_fits(read_verdicts(path)), experiment.behaviour)
    if not experiment.has_behaviour:
        return Chapter("Can it be erased?", [_NO_BEHAVIOUR, *shown], [erasure_table(excerpt)], probes)
    verdicts, accuracy, specificity, *others = report_tables(excerpt)
    question, caution = (
        ("Is it used?", _CAUTION) if experiment.properties else ("What does the direction do?", _NO_PROPERTY)
    )
    examples = example_table(first_fits(read_examples(path)))
    return Chapter(question, [caution, *shown], [verdicts, accuracy, specificity], [examples, *others, *probes])


def answers(table: Table, path: Path, probe_seed: str) -> Iterator[tuple[str, Answers]]:
    experiment, rows = AmnesicExperiment.of(table.provenance), of_probe_seed(table.rows, probe_seed)
    yield ENCODED, encoded(rows, experiment.rows)
    yield ENCODED, encoded_before_erasure(rows)
    yield IS_USED, used(rows, of_probe_seed(read_verdicts(path), probe_seed), experiment.behaviour)


def methods(table: Table) -> Text:
    experiment = AmnesicExperiment.of(table.provenance)
    erasers = listed(described(experiment.erasers, {*table.rows.method}))
    strata = f", within the strata of {experiment.given}" * bool(experiment.given)
    places = (
        f", at {', '.join(positions)}"
        if (positions := [position for position in table.rows.position.unique() if position])
        else ""
    )
    text: Text = [
        "We edited ",
        *scope_in_words(table),
        f" at {layers_in_words(table)} ({rows_in_words(table, experiment)}{strata}{places}) with ",
    ]
    text += [*erasers, ". "]
    if erases := (table.rows.split == "held_back").any():
        share = f"{experiment.held_back:.0%} of the training sentences"
        text.append(f"Erasures were tested with fresh linear probes on {share}, which were held back. ")
    if not experiment.has_behaviour:
        return text
    elsewhere = f" on {experiment.apply_to}" * bool(experiment.apply_to)
    text += [f"The effect on {experiment.behaviour.description} loss and accuracy{elsewhere}"]
    text += cited(None if isinstance(experiment.behaviour, Own) else "elazar2021")
    text.append(
        f" was compared with at least {experiment.draws} draws each of a random edit of equal rank and one of equal "
        "displacement. "
    )
    return text + (_rule_of_use(table) if erases else [])


def _rule_of_use(table: Table) -> Text:
    rows, experiment = table.rows, AmnesicExperiment.of(table.provenance)
    start = f"A property counts as used if its erasure is verified and exceeds both by {experiment.least_effect:g} nats"
    if (deals := rows.n[rows.metric == "largest_damage"]).empty:  # The table was written by release 0.1.0.
        return [f"{start}, at the 5% level after Holm's correction. "]
    by = " (for an iterative eraser, with LEACE in its place)" * any(
        fit["stand_in"] for fit in table.provenance["fits"].values()
    )
    strata = ", also within the strata of a correlated property" * bool(
        rows.condition.str.endswith("within_strata").any()
    )
    return [
        f"{start} or {experiment.least_drop:g} points of accuracy, and by as much stands out from the erasure of "
        f"{deals.iloc[0]:.0f} meaningless properties of the same shape{by}{strata}, at the 5% level after a step-down "
        "correction over all erasures",
        Cite("westfall1993"),
        ". ",
    ]
