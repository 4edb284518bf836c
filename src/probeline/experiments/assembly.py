"""Join an experiment's cells into its table, per-item files and provenance."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from probeline.experiments.cell import Cell
from probeline.files import unique_slug
from probeline.store.measures import Measured
from probeline.store.table import Table, Tabulated
from probeline.store.weights import repeated_seeds, weights_of


def _about_file(record: dict[str, Any]) -> dict[str, Any]:
    several = {} if record["sha256"] else {"checksums": record.get("checksums", {})}
    return {"sha256": record["sha256"], "sentences": len(record["words" if "words" in record else "items"]), **several}


class Assembly:
    def __init__(self, provenance: dict[str, Any], manifests: dict[str, dict[str, Any]]) -> None:
        """`provenance` is the table job's."""
        self._provenance, self._settings = provenance, provenance["settings"]
        bookkeeping = ("format", "format_version", "provenance", "files")
        self.models = {
            name: {"config": self._settings["models"][name]} | {key: own[key] for key in own if key not in bookkeeping}
            for name, own in manifests.items()
        }
        self.datasets: dict[str, dict[str, Any]] = {}
        self.notes = [
            f"{name}: layers are numbered by their place in the file, not the model. Name them in `activations.layers`."
            for name, model in self.models.items()
            if model.get("layers_by_place")
        ]
        self.files: dict[str, pd.DataFrame] = {}
        self._rows: list[dict[str, Any]] = []
        self._measures: list[Measured] = []
        self._cells: list[dict[str, Any]] = []
        self._noted: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._taken: set[str] = set()

    def add_dataset(self, name: str, records: dict[str, dict[str, Any]]) -> None:
        """`records` are the labels of each split, or the items."""
        files = {split: _about_file(record) for split, record in records.items()}
        self.datasets[name] = dataset = self._settings["datasets"][name] | {"files": files}
        self.notes += [f"{name}: {text}" for record in records.values() for text in record.get("remarks", [])]
        self.notes += [f"{name}: {dataset['caveat']}"] if dataset.get("caveat") else []

    def add(self, cell: Cell) -> None:
        key, kinds = cell.key, set[str]()
        parts = [key.get(column, "") for column in ("model", "dataset", "property", "view", "probe_seed")]
        stem = unique_slug(self._taken, *parts)
        names = {kind: f"{stem}.{unique_slug(kinds, kind)}.tsv.gz" for kind in cell.items}
        self.files |= {names[kind]: pd.DataFrame(columns) for kind, columns in cell.items.items()}
        fits = own[len(self._cells)] if (own := self._provenance.get("files", {}).get("cells")) else {}
        self._cells.append(key | {"items": names, "counts": cell.counts, "caps": cell.caps, "files": fits})
        self._rows += cell.rows
        for row, measure in cell.measures:
            weights = weights_of(row["model"], self.models[row["model"]])
            self._measures.append(Measured(row | {"weights": weights}, measure))
        for note in cell.notes:
            self._noted[key.get("family") or key["model"], note][key["model"]] = None

    def finish(self, **more: Any) -> Tabulated:
        """`more` goes into the provenance."""
        notes = list(dict.fromkeys([*self._repeat_notes(), *self.notes, *self._cell_notes()]))
        about = {"experiment": self._settings["experiment"], "seed": self._settings["seed"], "models": self.models}
        about |= {"datasets": self.datasets, "cells": self._cells, "notes": notes}
        about |= {"inputs": self._provenance["inputs"], "versions": self._provenance["versions"]}
        return Tabulated(Table(pd.DataFrame(self._rows), about | more), self.files, self._measures)

    def _cell_notes(self) -> Iterator[str]:
        """What holds for a whole family is said once."""
        families = [model["config"].get("family") for model in self.models.values()]
        for (family, note), models in self._noted.items():
            yield f"{family if len(models) == families.count(family) else '; '.join(models)}, {note}"

    def _repeat_notes(self) -> Iterator[str]:
        repeats = defaultdict(list)
        for name, first in repeated_seeds(self.models).items():
            repeats[first].append(name)
        for first, names in repeats.items():
            yield f"{' and '.join(map(repr, [first, *names]))} have the same weights, so they count as one seed."
