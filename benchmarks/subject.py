"""An amnesic experiment on one model and corpus, with the steps of a study's jobs called as functions."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from probeline.behaviours.behaviour import open_behaviour
from probeline.corpus.annotation import Annotation
from probeline.corpus.association import associations
from probeline.corpus.concept import Concept, OtherProperties
from probeline.corpus.extracts import Extract
from probeline.corpus.sentence import Corpus
from probeline.corpus.splits import annotation_of
from probeline.erasers.by_layer import fit_erasers, untested_edits
from probeline.erasers.leace_settings import Scrubbing
from probeline.erasers.scrubbing import edited_rows
from probeline.erasers.settings import EraserMethod, FitSettings
from probeline.files import digest
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.fits import Fit, with_stand_ins
from probeline.kinds.amnesic.steps.conditions import placements_of
from probeline.kinds.amnesic.steps.measurement import Measurement
from probeline.kinds.amnesic.table import tabulate
from probeline.kinds.amnesic.table.cell_rows import add_erasers
from probeline.kinds.amnesic.table.eraser_rows import add_eraser
from probeline.kinds.amnesic.table_job import AmnesicTableJob
from probeline.kinds.amnesic.verdict.evidence import Erasure, Evidence
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.jobs import CellFiles
from probeline.kinds.shared.tabulation import Records
from probeline.models.extraction import Extraction
from probeline.models.intervention import Placement
from probeline.models.model import LanguageModel
from probeline.models.row_settings import RowSettings
from probeline.store.contents import Manifest
from probeline.store.dump import Dump, write_dump
from probeline.store.records import Record, write_json, write_record
from probeline.store.rows import Rows
from probeline.store.table import RUN, Tabulated

Erasers = dict[Fit, tuple[Record, Rows]]
"""Each with its training rows."""


class Subject:
    """`corpora` are `train` and `dev`, on which the erasure is tested again and the behaviour is measured."""

    def __init__(self, name: str, model: LanguageModel, corpora: dict[str, Corpus], folder: Path) -> None:
        self.name, self.model, self._folder = name, model, folder
        self._sentences = {split: [sentence for sentence, _ in corpus] for split, corpus in corpora.items()}
        self.annotations: dict[str, Annotation] = {
            split: annotation_of(corpus, name, None) | {"text": "", "split": split, "sha256": None}
            for split, corpus in corpora.items()
        }
        self._dumps: dict[tuple[str, RowSettings], Dump] = {}

    def _dump(self, split: str, rows: RowSettings) -> Dump:
        if (split, rows) not in self._dumps:
            extraction, folder = (
                Extraction(self.model, self._sentences[split], rows),
                self._folder / str(len(self._dumps)),
            )
            info = {
                "text": "",
                "rows": rows.rows,
                "lowercases": self.model.aligner.lowercases,
                "counts": extraction.counts,
            }
            write_dump(folder, extraction.index, extraction.shards(extraction.layers), "float32", info)
            self._dumps[split, rows] = Dump(folder)
        return self._dumps[split, rows]

    def records(self, experiment: AmnesicExperiment, concept: Concept, seed: int = 0) -> Records:
        """Those of the eraser and intervention jobs, by role and by the fit's name."""
        return self.measured(experiment, self.fitted(experiment, concept, seed), seed)

    def fitted(self, experiment: AmnesicExperiment, concept: Concept, seed: int, placebos: bool = True) -> Erasers:
        erasers = {}
        for fit in dict.fromkeys(with_stand_ins(experiment)):
            confined = replace(concept, given=experiment.given, at=fit.at)
            settings = FitSettings(
                seed, experiment.held_back, placebos * experiment.placebos_of(fit.method), erases=fit.method.erases
            )
            erasers[fit] = self._eraser(experiment, fit.method, confined, settings)
        return erasers

    def measured(self, experiment: AmnesicExperiment, erasers: Erasers, seed: int) -> Records:
        records: Records = {"probes": {}}
        for fit, (eraser, training) in erasers.items():
            behaviour = self._behaviour(experiment, fit, eraser, training, seed)
            for role, record in (("erasers", eraser), ("behaviours", behaviour)):
                records.setdefault("stand_in_" * fit.stands_in + role, {})[fit.name] = record
        return records

    def erasure(self, erasers: Erasers, least_gain: float) -> Erasure:
        """What the fresh probes found, where there is one eraser at one layer."""
        ((eraser, _),) = erasers.values()
        (found,) = add_eraser(Cell(self.key(""), 0), {"method": "", "position": ""}, eraser, True, least_gain).values()
        return found

    def _eraser(
        self, experiment: AmnesicExperiment, method: EraserMethod, concept: Concept, settings: FitSettings
    ) -> tuple[Record, Rows]:
        kind, splits = experiment.row_kind, {"train": "train", "dev": "dev", "scored": "dev"}
        rival_of = (concept, OtherProperties()) if settings.placebos and not concept.given else None
        extract = Extract(concept.columns(), rival_of=rival_of)
        labels = {split: extract.of_labels(annotation) for split, annotation in self.annotations.items()}
        rows = {role: Rows.join(self._dump(split, kind), labels[split], concept) for role, split in splits.items()}
        upstream = None
        if isinstance(method, Scrubbing):
            sentences = {role: self._sentences[split] for role, split in splits.items()}
            placements = {role: Placement(self.model, part.annotation, kind.pool) for role, part in rows.items()}
            upstream = edited_rows(rows, sentences, dict.fromkeys(rows, kind), placements)
        layers = [*map(str, experiment.layers)]
        if not concept.property:
            return untested_edits(method.eraser_at, rows, layers), rows["train"]
        return fit_erasers(method.eraser_at, rows, layers, settings, upstream=upstream), rows["train"]

    def _behaviour(self, experiment: AmnesicExperiment, fit: Fit, eraser: Record, training: Rows, seed: int) -> Record:
        kind, annotation = experiment.row_kind, self.annotations["dev"]
        protocol = fit.protocol(experiment)
        behaviour = open_behaviour(
            self.model, self._sentences["dev"], annotation, kind, training.concept, experiment.task
        )
        placements = placements_of(self.model, annotation, kind.pool, protocol.at)
        measurement = Measurement(behaviour, eraser, placements, [*map(str, protocol.probed_layers)])
        return measurement.measure(protocol, seed, "cpu", training)

    def key(self, property: str) -> dict[str, str]:
        about = {"model": "model", "dataset": self.name, "split": "dev", "view": "unmasked", "property": property}
        return dict.fromkeys(RUN, "") | about

    @property
    def manifest(self) -> Manifest:
        return Manifest(depth=len(self.model.blocks), kind=self.model.kind, classes=self.model.classes)

    def evidence(self, experiment: AmnesicExperiment, property: str, records: Records) -> list[Evidence]:
        cell = Cell(self.key(property), 0)
        others = {
            fit.name: associations(self.annotations["train"], Concept(property, at=fit.at), OtherProperties())
            for fit in with_stand_ins(experiment)
        }
        return add_erasers(cell, records, experiment, (self.name, "dev"), self.manifest, others)

    def table(self, experiment: AmnesicExperiment) -> Tabulated:
        """Runs the whole experiment, and gives what its table's job would write."""
        folder, properties = Path(tempfile.mkdtemp(dir=self._folder)), experiment.properties or [""]
        write_json(manifest := folder / "manifest.json", "manifest", self.manifest)
        for split, annotation in self.annotations.items():
            write_json(folder / f"{split}.json", "labels", annotation)
        results: list[CellFiles] = []
        for property in properties:
            results.append({"probes": {}})
            for role, records in self.records(experiment, Concept(property)).items():
                for name, record in records.items():
                    path = results[-1].setdefault(role, {})[name] = folder / f"{digest([property, role, name])}.h5"
                    write_record(path, "eraser" if role.endswith("erasers") else "behaviour", record, {})
        job = AmnesicTableJob(
            manifests={"model": manifest},
            labels={self.name: {split: folder / f"{split}.json" for split in self.annotations}},
            results=results,
            cells=[self.key(property) for property in properties],
            experiment=experiment,
            seed=0,
            models={"model": {}},
            datasets={self.name: {"config": {}}},
            scored={self.name: (self.name, "dev")},
            other_properties={self.name: OtherProperties()},
        )
        return tabulate(job)


def experiment_with(**keys: Any) -> AmnesicExperiment:
    defaults = {
        "kind": "amnesic",
        "models": "model",
        "datasets": "corpus",
        "properties": "property",
        "erasers": "leace",
    }
    return AmnesicExperiment.model_validate(defaults | keys)
