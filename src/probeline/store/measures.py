"""An experiment's main results with each unit's influence on them: what a reliability experiment reads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from probeline.stats.intervals import Estimate
from probeline.stats.measure import Measure
from probeline.store.records import Record, read_record, write_record

FILE = "measures.h5"
_PARTS = {"units": np.int32, "influence": np.float64, "items": np.int32, "verdicts": bool}


class Measured(NamedTuple):
    row: dict[str, Any]
    """The result's row, as it is in the table."""
    measure: Measure

    @property
    def estimate(self) -> Estimate:
        return Estimate(*(self.row[column] for column in ("value", "ci_low", "ci_high", "n")))


class Quantity(NamedTuple):
    """What is measured, on which family at which checkpoint. The fields are key columns."""

    experiment: str
    model: str
    checkpoint: str
    dataset: str
    split: str
    property: str
    layer: str
    view: str
    method: str
    condition: str
    group: str
    train_dataset: str
    position: str
    eraser: str
    measure: str

    @classmethod
    def of(cls, experiment: str, row: dict[str, Any]) -> "Quantity":
        derived = {
            "experiment": experiment,
            "model": row.get("family") or row["model"],
            "measure": row.get("metric", ""),
        }
        return cls(**{field: row.get(field, "") for field in cls._fields} | derived)


QUANTITY = list(Quantity._fields)


def write_measures(folder: Path, results: Sequence[Measured]) -> None:
    write_record(folder / FILE, "measures", Record(measure_arrays(results), {}), {})


def read_measures(table: Path) -> list[Measured]:
    """Read the measures of the table at this path. A table without measures has no file for them."""
    file = table.with_suffix("") / FILE
    return measures_in(read_record(file, "measures").arrays) if file.exists() else []


def measure_arrays(results: Sequence[Measured]) -> dict[str, np.ndarray]:
    measures = [measure for _, measure in results]
    arrays = {"rows": np.array([json.dumps(row, default=float) for row, _ in results], str)}
    arrays["numbers"] = np.array([(result.value, result.freedom, result.n, result.ties) for result in measures])
    for part, kind in _PARTS.items():
        pieces = [getattr(measure, part) for measure in measures]
        arrays |= {
            f"{part}/values": np.concatenate(pieces).astype(kind),
            f"{part}/ends": np.cumsum(list(map(len, pieces))),
        }
    return arrays


def measures_in(arrays: dict[str, np.ndarray]) -> list[Measured]:
    parts = zip(*(np.split(arrays[f"{part}/values"], arrays[f"{part}/ends"][:-1]) for part in _PARTS), strict=True)
    return [
        Measured(json.loads(row), Measure(value, units, influence, freedom, int(n), items, verdicts, ties))
        for row, (value, freedom, n, ties), (units, influence, items, verdicts) in zip(
            arrays["rows"], arrays["numbers"], parts, strict=True
        )
    ]
