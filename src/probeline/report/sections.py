"""What the report shows of one experiment."""

import base64
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from probeline.report.amnesic import erasure_table, example_table, report_tables
from probeline.report.claims import claim_tables, statements
from probeline.report.diagnostics import cautions, score_tables
from probeline.report.probes import probe_tables
from probeline.report.reliability import category_tables
from probeline.report.summary import Summary
from probeline.store.excerpt import Excerpt
from probeline.store.records import read_json
from probeline.store.spread import Spread
from probeline.store.table import (
    Table,
    counted_models,
    drawn_models,
    first_fits,
    numbering_remark,
    read_examples,
    read_verdicts,
)

_QUESTIONS = {
    "probe": "Is it encoded?",
    "erasure": "Can it be erased?",
    "amnesic": "Is it used?",
    "diagnostic": "How does it behave?",
    "reliability": "Would it hold again?",
}
_CAUTIONS = {
    "probe": "A probe shows that a property can be read from a layer. It does not show that the model uses it.",
    "amnesic": "Damage beyond the controls shows that the behaviour depends on directions that covary with the "
    "property. The property that goes with it most, among those that the corpus labels on at least half of its "
    "rows, is told apart from it where it can be; others are not.",
}


PIXELS = 115  # on the page, for an inch of a figure


class Picture(NamedTuple):
    name: str
    caption: str
    png: str
    width: int
    height: int


class Section(NamedTuple):
    name: str
    question: str
    statements: list[str]
    verdicts: list[Summary]
    """The tables that come before the figures."""
    figures: list[Picture]
    summaries: list[Summary]
    notes: list[str]


def _pictures(folder: Path) -> Iterator[Picture]:
    drawn = read_json(folder / "captions.json", "figures")
    for name, caption in drawn["captions"].items():
        png = (folder / f"{name}.png").read_bytes()
        size = (round(pixels * PIXELS / drawn["dpi"]) for pixels in struct.unpack(">II", png[16:24]))
        yield Picture(name, caption, base64.b64encode(png).decode(), *size)


def _what_is_shown(provenance: dict[str, Any]) -> Iterator[str]:
    if len(drawn := drawn_models(provenance)) < len(provenance["models"]):
        yield f"Figures are drawn for {', '.join(drawn)} alone; the tables hold every model."
    if provenance["experiment"].get("probe_seeds", 1) > 1:
        yield "This section shows the first probe seed, except where it says otherwise."


def section_of(name: str, table: Table, path: Path, figures: Path) -> Section:
    experiment, rows = table.provenance["experiment"], first_fits(table.rows)
    verdicts: list[Summary] = []
    if experiment["kind"] == "reliability":
        spread = Spread(table)
        said, verdicts, summaries = list(statements(spread)), list(claim_tables(spread)), list(category_tables(spread))
    elif experiment["kind"] == "diagnostic":
        said, summaries = list(cautions(table.provenance)), list(score_tables(rows, table.provenance))
    else:
        said, summaries = (
            [_CAUTIONS[experiment["kind"]], *_what_is_shown(table.provenance)],
            list(probe_tables(table.rows, experiment)),
        )
    question = _QUESTIONS[experiment["kind"]]
    if experiment.get("behaviour") == "none":
        question, verdicts = _QUESTIONS["erasure"], [erasure_table(Excerpt(rows, rows[:0], "none"))]
        said[0] = "No behaviour was measured, so nothing here shows whether the network uses a property."
    elif experiment["kind"] == "amnesic":
        first, accuracy, specificity, *others = report_tables(
            Excerpt(rows, first_fits(read_verdicts(path)), experiment["behaviour"])
        )
        examples = example_table(first_fits(read_examples(path)), experiment["behaviour"])
        verdicts, summaries = [first, accuracy, specificity], [examples, *others, *summaries]
    elif experiment["kind"] != "reliability" and len(summaries) < 5:
        verdicts, summaries = summaries[:1], summaries[1:]
    remark = numbering_remark(counted_models(table.provenance))
    verdicts, summaries = (
        [summary._replace(help=summary.help + remark) for summary in part if summary.lines]
        for part in (verdicts, summaries)
    )
    return Section(name, question, said, verdicts, list(_pictures(figures)), summaries, table.provenance["notes"])
