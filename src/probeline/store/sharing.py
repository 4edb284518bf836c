"""Copy a study's summary tables, without the files and notes that hold its corpus's text."""

import re
import shutil
import sys
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError
from probeline.files import atomic
from probeline.store.measures import FILE as MEASURES
from probeline.store.measures import read_measures
from probeline.store.records import write_json
from probeline.store.table import (
    AGREEMENT,
    VERDICTS,
    WITNESSES,
    read_agreement,
    read_outline,
    read_table,
    read_verdicts,
    read_witnesses,
)

# Files are copied by name, so that a new kind of file stays behind until someone has checked it for text.
_READERS = {VERDICTS: read_verdicts, WITNESSES: read_witnesses, AGREEMENT: read_agreement, MEASURES: read_measures}
_SHOWING_TEXT = re.compile(r"tree|(.*_)?examples")
_QUOTATIONS = re.compile(r"(?<= )['\"].*['\"]", re.DOTALL)  # from the first to the last, since a text can hold quotes


def share(folder: Path, destination: Path) -> Path:
    """Write `tables/` into `destination`, from which `redraw` can draw. Return its path."""
    if (target := destination / "tables").exists():
        raise ProbelineError(f"{target} is there already. Remove it, or name another folder.")
    outline = read_outline(folder)
    exhibits = outline.get("exhibits", {})
    for name in [name for name, exhibit in exhibits.items() if _SHOWING_TEXT.fullmatch(exhibit["show"])]:
        print(f"note: the exhibit '{name}' shows the corpus's text, and is left out.", file=sys.stderr)
        del exhibits[name]
    with atomic(target) as tables:
        for name in outline["experiments"]:
            _copy_table(folder / "tables" / f"{name}.tsv", tables / f"{name}.tsv")
        write_json(tables / "study.json", "outline", outline)
    return target


def _copy_table(table: Path, copy: Path) -> None:
    provenance, source, beside = read_table(table).provenance, table.with_suffix(""), copy.with_suffix("")
    beside.mkdir(parents=True)
    shutil.copyfile(table, copy)
    for name, read in _READERS.items():
        if (source / name).exists() or name in provenance.get("checksums", {}):
            read(table)  # which refuses a damaged file
            shutil.copyfile(source / name, beside / name)
    cells: list[dict[str, Any]] = [cell | {"items": {}, "probes": {}} for cell in provenance.get("cells", [])]
    of_data = tuple(f"{name}: " for name in provenance["datasets"])  # a reader's remarks can quote its file
    notes = [_QUOTATIONS.sub("'…'", note) if note.startswith(of_data) else note for note in provenance["notes"]]
    write_json(beside / "provenance.json", "table", provenance | {"cells": cells, "notes": notes})
