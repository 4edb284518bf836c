"""Store the table rows that a job computes itself, and read them back for the table."""

import json

import numpy as np

from probeline.kinds.shared.cell import Cell
from probeline.store.measures import Measured, measure_arrays, measures_in
from probeline.store.records import Record


def pack(cell: Cell) -> Record:
    """Store a cell's rows as a record.

    `cell` has an empty key, since a cached result knows nothing of the names that a study gives.
    """
    arrays = {"rows": np.array([json.dumps(row, default=float) for row in cell.rows], str)}
    for number, columns in enumerate(cell.items.values()):
        arrays |= {f"items/{number}/{place}": np.asarray(column) for place, column in enumerate(columns.values())}
    if cell.measures:
        arrays |= {f"measures/{name}": array for name, array in measure_arrays(cell.measures).items()}
    names = {file: list(columns) for file, columns in cell.items.items()}
    return Record(arrays, {"items": names, "notes": cell.notes, "counts": cell.counts})


def unpack(cell: Cell, record: Record, key: dict[str, str]) -> None:
    """Add a record's rows to `cell`. `key` names the probe and the measure, or the other model."""
    title = " ".join(filter(None, map(key.get, ("method", "measure"))))
    cell.rows += [cell.key | key | json.loads(row) for row in record.arrays["rows"]]
    if arrays := record.under("measures"):
        cell.measures += [Measured(cell.key | key | row, measure) for row, measure in measures_in(arrays)]
    for number, (file, names) in enumerate(record.info["items"].items()):
        columns = {name: record.arrays[f"items/{number}/{place}"] for place, name in enumerate(names)}
        cell.items.setdefault(f"{title} {file}".strip(), {}).update(columns)
    for note in record.info["notes"]:
        cell.note(f"{title}: {note}")
    cell.counts = cell.counts or record.info["counts"]
