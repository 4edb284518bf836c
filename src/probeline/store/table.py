"""The tidy table of an experiment, with its per-item files and provenance (see docs/formats.md)."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from probeline.files import atomic
from probeline.store.records import read_json, unreadable, write_json

KEY = [
    "model",
    "dataset",
    "split",
    "property",
    "layer",
    "view",
    "method",
    "condition",
    "group",
    "step",
    "metric",
]
NUMBERS = ["value", "ci_low", "ci_high", "n"]


class Table(NamedTuple):
    rows: pd.DataFrame
    """Key columns are text, and empty where they do not apply."""
    provenance: dict[str, Any]


def write_table(path: Path, table: Table, items: dict[str, pd.DataFrame]) -> None:
    """Write `path`, and the folder of the same name without `.tsv`. `items` are by file name."""
    rows = table.rows.reindex(columns=KEY + NUMBERS).astype({"n": "Int64"})
    if rows.duplicated(KEY).any():
        raise ValueError(f"rows share a key:\n{rows[rows.duplicated(KEY)]}")
    with atomic(path) as tsv, atomic(path.with_suffix("")) as folder:
        write_json(folder / "provenance.json", "table", table.provenance)
        for name, frame in items.items():
            _write_tsv(frame, folder / name, {"method": "gzip", "mtime": 0, "compresslevel": 3})
        _write_tsv(rows, tsv, None)


def _write_tsv(frame: pd.DataFrame, path: Path, compression: dict[str, Any] | None) -> None:
    frame.to_csv(path, sep="\t", index=False, float_format="%.6g", lineterminator="\n", compression=compression)


def read_table(path: str | Path) -> Table:
    path = Path(path)
    provenance = read_json(path.with_suffix("") / "provenance.json", "table")
    try:
        # Only an empty number is missing: a model or a label may well be called "NA".
        rows = pd.read_csv(
            path,
            sep="\t",
            dtype=dict.fromkeys(KEY, str) | dict.fromkeys(NUMBERS, float),
            keep_default_na=False,
            na_values={column: [""] for column in NUMBERS},
        )
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error
    return Table(rows, provenance)
