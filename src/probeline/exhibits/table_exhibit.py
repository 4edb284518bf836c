"""One table for a paper, as LaTeX and TSV."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from probeline.errors import ProbelineError, suggest
from probeline.exhibits.config import Exhibit
from probeline.exhibits.latex import write_tex
from probeline.exhibits.latex_tables import table_snippet
from probeline.exhibits.summary import HEADINGS, Line, Number, Summary
from probeline.store.tsv import write_tsv


def write_exhibit(summaries: Sequence[Summary], exhibit: Exhibit, caps: str, tex: Path) -> None:
    """`summaries` are all that the kind has of the chosen results."""
    if not (found := [summary for summary in summaries if summary.name == exhibit.show and summary.lines]):
        fix = "Set `group_by` in the experiment" if exhibit.show == "labels" else "Choose others, or show another table"
        raise ProbelineError(f"the chosen results have nothing to show as `{exhibit.show}`. {fix}.")
    table = _with_columns(_joined(found), exhibit.columns)
    shown = table.named()._replace(intervals=table.intervals if exhibit.intervals is None else exhibit.intervals)
    if exhibit.title:
        shown = shown._replace(title=f"{exhibit.title.rstrip('.')}. {shown.title}")
    write_tex(tex, table_snippet(shown, tex.stem, f" Data: {caps}." * bool(caps)))
    write_tsv(_frame(table.without(table.advice)).assign(caps=caps), tex.with_suffix(".tsv"))


def _joined(tables: Sequence[Summary]) -> Summary:
    """One table, with a column for whatever tells these apart."""
    first, keys = tables[0], dict.fromkeys(key for table in tables for key in table.about)
    varying = [key for key in keys if len({table.about.get(key) for table in tables}) > 1]
    lines: list[Line] = [
        {HEADINGS.get(key, key): table.about.get(key, "") for key in varying} | line
        for table in tables
        for line in table.lines
    ]
    empty: Line = {key: Number() if isinstance(cell, Number) else "" for line in lines for key, cell in line.items()}
    # The columns that stand in the same place of their own tables, such as accuracy and R², come side by side.
    places = {key: place for table in tables[::-1] for place, key in enumerate(table.lines[0])}
    if len(tables) > 1:
        empty = dict(sorted(empty.items(), key=lambda entry: (isinstance(entry[1], Number), places.get(entry[0], -1))))
    sentences = (sentence for table in tables for sentence in re.split(r"(?<=\.) ", table.help))
    return first._replace(
        title="; ".join(dict.fromkeys(table.title for table in tables)),
        help=" ".join(dict.fromkeys(sentences)),
        lines=[empty | line for line in lines],
        about={key: value for key, value in first.about.items() if key not in varying},
    )


def _with_columns(table: Summary, wanted: Sequence[str] | None) -> Summary:
    numbers = [key for key in table.header if isinstance(table.lines[0][key], Number)]
    for key in wanted or []:
        if key not in table.header:
            raise ProbelineError(f"`columns` names '{key}', which the table lacks. {suggest(key, numbers)}")
    if not wanted:
        return table
    return table.without({*numbers} - {*wanted})._replace(advice={*table.advice} - {*wanted})


def _frame(table: Summary) -> pd.DataFrame:
    """Return the table's values, followed by columns for their SDs and the ends of their intervals."""
    values: dict[str, Any] = {}
    spreads: dict[str, list[float]] = {}
    for name in table.header:
        cells = [line[name] for line in table.lines]
        numbers = [cell for cell in cells if isinstance(cell, Number)]
        values[name] = [number.value for number in numbers] if numbers else cells
        for part in ("sd", "low", "high"):
            if not all(math.isnan(getattr(number, part)) for number in numbers):
                spreads[f"{name} {part}"] = [getattr(number, part) for number in numbers]
    return pd.DataFrame(values | spreads)
