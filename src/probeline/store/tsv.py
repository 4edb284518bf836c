"""Tab-separated files in which text stays text, also in a spreadsheet."""

import re
import zlib
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from probeline.store.records import unreadable

# A spreadsheet would compute these. A number or a lone sign is harmless.
_FORMULA = re.compile(r"'*\s*[=+@-].", re.DOTALL)


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _is_number(cell) else cell


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"'*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", cell))


def _unguarded(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _guarded(cell[1:]) == cell else cell


def _changed(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name in frame.columns[[not pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]]:
        if new := {cell: changed for cell in frame[name].dropna().unique() if (changed := change(cell)) != cell}:
            frame[name] = frame[name].map(lambda cell, new=new: new.get(cell, cell))
    return frame.rename(columns=change)


def write_tsv(frame: pd.DataFrame, path: Path | TextIO) -> None:
    """Write a table. A text that starts like a formula gets an apostrophe before it."""
    compression = (
        {"method": "gzip", "mtime": 0, "compresslevel": 3} if isinstance(path, Path) and path.suffix == ".gz" else None
    )
    _changed(frame, _guarded).to_csv(
        path, sep="\t", index=False, float_format="%.6g", lineterminator="\n", compression=compression
    )


def read_tsv(path: Path, **options: Any) -> pd.DataFrame:
    """Read a table, and remove the apostrophes that `write_tsv` added.

    A model or a label may well be called "NA", so no text is read as a missing value.
    """
    try:
        return _changed(pd.read_csv(path, sep="\t", keep_default_na=False, **options), _unguarded)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error
