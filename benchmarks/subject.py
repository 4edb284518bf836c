"""An amnesic experiment on one model and corpus, with the steps of a study's jobs called as functions."""

from functools import partial
from pathlib import Path
from typing import Any

from probeline.behaviours.registry import BEHAVIOURS
from probeline.corpus.annotation import Annotation
from probeline.corpus.concept import Concept
from probeline.corpus.sentence import Corpus
from probeline.corpus.splits import annotation_of
from probeline.erasers.by_layer import fit_erasers
from probeline.erasers.leace_settings import Scrubbing
from probeline.erasers.scrubbing import edited_rows
from probeline.erasers.settings import FitSettings
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.fits import Fit, fits_of, stand_in_for
from probeline.kinds.amnesic.table.cell_rows import add_erasers
from probeline.kinds.amnesic.table.eraser_rows import add_eraser
from probeline.kinds.amnesic.verdict.evidence import Erasure, Evidence
from probeline.kinds.shared.cell import Cell
from probeline.models.extraction import Extraction
from probeline.models.intervention import Intervention, Placement
from probeline.models.model import LanguageModel
from probeline.models.row_settings import RowSettings
from probeline.settings.method import Method
from probeline.store.dump import Dump, write_dump
from probeline.store.records import Record
from probeline.store.rows import Rows

Records = dict[str, dict[str, Record]]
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
        erasers, listed = {}, fits_of(experiment)
        for fit in dict.fromkeys([*listed, *filter(None, (stand_in_for(fit, experiment) for fit in listed))]):
            confined = concept._replace(given=experiment.given, at=fit.at.model_dump() if fit.at else None)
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
        self, experiment: AmnesicExperiment, method: Method, concept: Concept, settings: FitSettings
    ) -> tuple[Record, Rows]:
        kind, splits = RowSettings(**experiment.row_kind), {"train": "train", "dev": "dev", "scored": "dev"}
        rows = {
            role: Rows.join(self._dump(split, kind), self.annotations[split], concept) for role, split in splits.items()
        }
        upstream = None
        if isinstance(method, Scrubbing):
            sentences = {role: self._sentences[split] for role, split in splits.items()}
            placements = {role: Placement(self.model, part.annotation, kind.pool) for role, part in rows.items()}
            upstream = edited_rows(rows, sentences, dict.fromkeys(rows, kind), placements)
        make = partial(build, {"implementation": method.implementation, "settings": method.settings})
        return fit_erasers(make, rows, [*map(str, experiment.layers)], settings, upstream=upstream), rows["train"]

    def _behaviour(self, experiment: AmnesicExperiment, fit: Fit, eraser: Record, training: Rows, seed: int) -> Record:
        kind, annotation = RowSettings(**experiment.row_kind), self.annotations["dev"]
        settings = experiment.model_dump(mode="json") | fit.measured(experiment)
        task = BEHAVIOURS[experiment.behaviour](
            self.model, self._sentences["dev"], annotation, kind, training.concept, settings
        )
        placements = {name: Placement(self.model, annotation, kind.pool, at) for name, at in settings["at"]}
        probed = [*map(str, settings["probed_layers"] or [])]
        return Intervention(task, eraser, placements, probed).measure(settings, seed, "cpu", training)

    def table_settings(self, experiment: AmnesicExperiment) -> dict[str, Any]:
        about = {"experiment": experiment.model_dump(mode="json"), "seed": 0, "models": {"model": {}}}
        return (
            about
            | {"datasets": {self.name: {"config": {}}}, "scored": {self.name: (self.name, "dev")}}
            | table_settings(experiment)
        )

    def key(self, property: str) -> dict[str, str]:
        return {"model": "model", "dataset": self.name, "split": "dev", "view": "unmasked", "property": property}

    @property
    def manifest(self) -> dict[str, Any]:
        return {"depth": len(self.model.blocks), "kind": self.model.kind}

    def evidence(self, experiment: AmnesicExperiment, property: str, records: Records) -> list[Evidence]:
        return add_erasers(Cell(self.key(property), 0), records, self.table_settings(experiment), self.manifest)


def experiment_with(**keys: Any) -> AmnesicExperiment:
    defaults = {
        "kind": "amnesic",
        "models": "model",
        "datasets": "corpus",
        "properties": "property",
        "erasers": "leace",
    }
    return AmnesicExperiment.model_validate(defaults | keys)
