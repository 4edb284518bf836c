"""Join an experiment's cells into its table, per-item files and provenance."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, cast

import pandas as pd
from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from probeline.corpus.annotation import Annotation
from probeline.corpus.items import StoredItems
from probeline.files import unique_slug
from probeline.jobs.provenance import provenance_of
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.jobs import TableJob
from probeline.store.contents import Manifest, StoredConfig, StudiedDataset, StudiedModel, TableProvenance
from probeline.store.measures import Measured
from probeline.store.records import Record, read_json
from probeline.store.table import Table, Tabulated
from probeline.store.weights import repeated_seeds, weights_of


def _about_file(stored: Annotation | StoredItems) -> JsonValue:
    content: Mapping[str, Any] = stored
    several = {} if content["sha256"] else {"checksums": content.get("checksums", {})}
    return {
        "sha256": content["sha256"],
        "sentences": len(content["words" if "words" in content else "items"]),
        **several,
    }


def _about_model(config: StoredConfig, manifest: Manifest) -> StudiedModel:
    bookkeeping = ("format", "format_version", "provenance", "files")
    about = {"config": (config := dict(config))} | {
        key: value for key, value in manifest.items() if key not in bookkeeping
    }
    if corpus := config.pop("training_data", None):
        about["training_data"] = corpus
    return cast(StudiedModel, about)


class Assembly:
    def __init__(self, job: TableJob) -> None:
        self._job = job
        self.models = {
            name: _about_model(job.models[name], read_json(path, "manifest")) for name, path in job.manifests.items()
        }
        self.datasets: dict[str, StudiedDataset] = {}
        self.notes = [
            f"{name}: layers are numbered by their place in the file, not the model. Name them in `activations.layers`."
            for name, model in self.models.items()
            if model.get("layers_by_place")
        ]
        self.files: dict[str, pd.DataFrame] = {}
        self._probes: dict[str, Record] = {}
        self._rows: list[dict[str, Any]] = []
        self._measures: list[Measured] = []
        self._cells: list[dict[str, Any]] = []
        self._noted: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._taken: set[str] = set()

    def add_dataset(self, name: str, records: Mapping[str, Annotation | StoredItems]) -> None:
        """Record a dataset's files and notes. `records` are the labels of each split, or a diagnostic's items."""
        files = {split: _about_file(record) for split, record in records.items()}
        self.datasets[name] = dataset = self._job.datasets[name] | {"files": files}
        self.notes += [f"{name}: {text}" for record in records.values() for text in record.get("remarks", [])]
        self.notes += [f"{name}: {dataset['caveat']}"] if dataset.get("caveat") else []

    def add(self, cell: Cell, files: object = None, probes: Mapping[str, Record] | None = None) -> None:
        """Add a cell to the table. `files` are the paths of the cell's results in the cache, nested in any way.

        `probes` are saved with the table, by their names.
        """
        key, kinds = cell.key, set[str]()
        parts = [key.get(column, "") for column in ("model", "dataset", "property", "view", "probe_seed")]
        stem = unique_slug(self._taken, *parts)
        names = {kind: f"{stem}.{unique_slug(kinds, kind)}.tsv.gz" for kind in cell.items}
        self.files |= {names[kind]: pd.DataFrame(columns) for kind, columns in cell.items.items()}
        fits = to_jsonable_python(files or {})
        self._cells.append(key | {"items": names, "counts": cell.counts, "files": fits})
        for name, probe in (probes or {}).items():
            self._probes[file := f"{stem}.{unique_slug(kinds, name)}.probe.h5"] = probe
            self._cells[-1].setdefault("probes", {})[name] = file
        self._rows += cell.rows
        for row, measure in cell.measures:
            weights = weights_of(row["model"], self.models[row["model"]])
            self._measures.append(Measured(row | {"weights": weights}, measure))
        for note in cell.notes:
            self._noted[key.get("family") or key["model"], note][key["model"]] = None

    def finish(self, more: TableProvenance | None = None) -> Tabulated:
        """Return the finished table. `more` holds what the kind of experiment adds to the provenance."""
        made = provenance_of(self._job)
        provenance = TableProvenance(
            experiment=self._job.experiment.model_dump(mode="json"),
            seed=self._job.seed,
            models=self.models,
            datasets=self.datasets,
            cells=self._cells,
            notes=list(dict.fromkeys([*self._repeat_notes(), *self.notes, *self._cell_notes()])),
            inputs=made["inputs"],
            versions=made["versions"],
        )
        pairs = zip(self._job.methods, self._job.checksums, strict=False)
        if checksums := {method.label: checksum for method, checksum in pairs if checksum}:
            provenance["method_checksums"] = checksums
        return Tabulated(
            Table(pd.DataFrame(self._rows), provenance | (more or {})), self.files, self._measures, self._probes
        )

    def _cell_notes(self) -> Iterator[str]:
        """Yield the cells' notes. A note that holds for a whole family is given once."""
        families = [model["config"].get("family") for model in self.models.values()]
        for (family, note), models in self._noted.items():
            yield f"{family if len(models) == families.count(family) else '; '.join(models)}, {note}"

    def _repeat_notes(self) -> Iterator[str]:
        repeats = defaultdict(list)
        for name, first in repeated_seeds(self.models).items():
            repeats[first].append(name)
        for first, names in repeats.items():
            yield f"{' and '.join(map(repr, [first, *names]))} have the same weights, so they count as one seed."
