"""Copy a study's summary tables, without the files that hold its corpus's text."""

import shutil
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError
from probeline.files import atomic
from probeline.store.measures import FILE as MEASURES
from probeline.store.records import write_json
from probeline.store.table import AGREEMENT, VERDICTS, WITNESSES, read_outline, read_table, require_whole

# Files are copied by name, so that a new kind of file stays behind until someone has checked it for text.
_SUMMARIES = (VERDICTS, WITNESSES, AGREEMENT, MEASURES)


def share(folder: Path, destination: Path) -> Path:
    """Write `tables/` into `destination`, from which `redraw` can draw. Return its path."""
    if (target := destination / "tables").exists():
        raise ProbelineError(f"{target} is there already. Remove it, or name another folder.")
    outline = read_outline(folder)
    with atomic(target) as tables:
        for name in outline["experiments"]:
            _copy_table(folder / "tables" / f"{name}.tsv", tables / f"{name}.tsv")
        if (stored := folder / "tables" / "study.json").exists():
            shutil.copyfile(stored, tables / stored.name)
    return target


def _copy_table(table: Path, copy: Path) -> None:
    provenance, source, beside = read_table(table).provenance, table.with_suffix(""), copy.with_suffix("")
    beside.mkdir(parents=True)
    shutil.copyfile(table, copy)
    for name in (name for name in _SUMMARIES if (source / name).exists()):
        if name.endswith(".tsv"):
            require_whole(table, source / name)
        shutil.copyfile(source / name, beside / name)
    cells: list[dict[str, Any]] = [cell | {"items": {}, "probes": {}} for cell in provenance.get("cells", [])]
    write_json(beside / "provenance.json", "table", provenance | {"cells": cells})
