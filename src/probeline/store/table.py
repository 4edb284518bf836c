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
    "train_dataset",
    "position",
    "probed_layer",
    "metric",
]
NUMBERS = ["value", "ci_low", "ci_high", "n"]
VERDICT_KEY = ["model", "dataset", "split", "property", "layer", "view", "method", "train_dataset", "position"]
VERDICT_COLUMNS = [*VERDICT_KEY, "verdict", "reason", "warning", "p_value"]
VERDICTS = "verdicts.tsv"


class Table(NamedTuple):
    rows: pd.DataFrame
    """Key columns are text, and empty where they do not apply."""
    provenance: dict[str, Any]


def write_table(path: Path, table: Table, items: dict[str, pd.DataFrame]) -> None:
    """Write `path`, and the folder of the same name without `.tsv`. `items` are by file name."""
    rows = table.rows.reindex(columns=KEY + NUMBERS).astype({"n": "Int64"})
    rows[KEY] = rows[KEY].astype(object).fillna("")
    if rows.duplicated(KEY).any():
        raise ValueError(f"rows share a key:\n{rows[rows.duplicated(KEY)]}")
    with atomic(path) as tsv, atomic(path.with_suffix("")) as folder:
        write_json(folder / "provenance.json", "table", table.provenance)
        for name, frame in items.items():
            write_tsv(frame, folder / name)
        write_tsv(rows, tsv)


def write_tsv(frame: pd.DataFrame, path: Path) -> None:
    compression = {"method": "gzip", "mtime": 0, "compresslevel": 3} if path.suffix == ".gz" else None
    frame.to_csv(path, sep="\t", index=False, float_format="%.6g", lineterminator="\n", compression=compression)


def read_table(path: str | Path) -> Table:
    path = Path(path)
    provenance = read_json(path.with_suffix("") / "provenance.json", "table")
    return Table(_read_tsv(path, KEY + NUMBERS, NUMBERS), provenance)


def read_verdicts(path: str | Path) -> pd.DataFrame:
    """Those of the amnesic experiment whose table is at `path`."""
    return _read_tsv(Path(path).with_suffix("") / VERDICTS, VERDICT_COLUMNS, ["p_value"])


def _read_tsv(path: Path, columns: list[str], numbers: list[str]) -> pd.DataFrame:
    try:
        # Only an empty number is missing: a model or a label may well be called "NA".
        rows = pd.read_csv(
            path,
            sep="\t",
            dtype=dict.fromkeys(columns, str) | dict.fromkeys(numbers, float),
            keep_default_na=False,
            na_values={column: [""] for column in numbers},
        )
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error
    return rows.reindex(columns=columns, fill_value="")  # a file may lack key columns that it has no use for
