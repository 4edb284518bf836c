"""One table for a paper, as TSV and LaTeX. Both state its caps."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from probeline.errors import ProbelineError
from probeline.exhibits.latex import latex
from probeline.exhibits.summary import Number, Summary, capital
from probeline.files import atomic
from probeline.kinds.amnesic.excerpt import Excerpt
from probeline.kinds.amnesic.exhibits.config import Exhibit
from probeline.kinds.amnesic.report import tables
from probeline.store.tsv import write_tsv

_TABLES = {"summary": tables.summary, "labels": tables.labels}


def write_exhibit(excerpt: Excerpt, exhibit: Exhibit, name: str, tsv_file: Path, tex_file: Path) -> None:
    table = _TABLES[exhibit.show](excerpt)
    if not table.lines:
        raise ProbelineError("its experiments have no results by label. Set `group_by` there.")
    title = f"{exhibit.title} ({table.title})" if exhibit.title else capital(table.title)
    with atomic(tsv_file) as tsv, atomic(tex_file) as tex:
        write_tsv(_frame(table).assign(caps=excerpt.caps), tsv)
        tex.write_text(latex(table, name, f"{title}. {table.help} Caps: {excerpt.caps}."), encoding="utf-8")


def _frame(table: Summary) -> pd.DataFrame:
    """Return the table's values, followed by columns for the ends of their intervals."""
    values: dict[str, Any] = {}
    intervals: dict[str, list[float]] = {}
    for name in table.header:
        cells = [line[name] for line in table.lines]
        numbers = [cell for cell in cells if isinstance(cell, Number)]
        values[name] = [number.value for number in numbers] if numbers else cells
        if not all(math.isnan(number.low) for number in numbers):
            intervals |= {f"{name} {end}": [getattr(number, end) for number in numbers] for end in ("low", "high")}
    return pd.DataFrame(values | intervals)
