"""What the plans of probe and amnesic experiments share: their cells, and the probe of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from probeline.corpus.concept import Concept
from probeline.corpus.shares import Split
from probeline.files import digest
from probeline.jobs.fit_jobs import ProbeJob
from probeline.kinds.shared.check_jobs import ModelNeeds, TunedTextCheck
from probeline.kinds.shared.config import OnActivations
from probeline.kinds.shared.planning import Planning
from probeline.models.config import Member
from probeline.models.row_settings import RowSettings
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Method
from probeline.sites import Layer

E = TypeVar("E", bound=OnActivations)


class DataPart(NamedTuple):
    """A split of a dataset, or with `whole` all of the one file that it would be dealt from."""

    dataset: str
    split: Split
    whole: bool = False


@dataclass(frozen=True)
class CellKey:
    """The model, probe seed, data, property and view that one set of fits shares."""

    member: Member
    probe_seed: str
    dataset: str
    split: Split
    property: str
    view: str

    def columns(self) -> dict[str, str]:
        about = {"probe_seed": self.probe_seed, "dataset": self.dataset, "split": self.split}
        return self.member.columns | about | {"property": self.property, "view": self.view}


class CellsPlan(Generic[E]):
    def __init__(self, name: str, experiment: E, planning: Planning) -> None:
        self._name, self._experiment, self._planning = name, experiment, planning
        self._graph, self._data, self._models = planning.graph, planning.data, planning.models
        self._datasets, self._members = planning.scope.datasets, planning.members(experiment)

    def cells(self, members: Sequence[Member], probe_seeds: int) -> list[CellKey]:
        experiment = self._experiment
        repeats = list(map(str, range(probe_seeds))) if probe_seeds > 1 else [""]
        choices = product(members, experiment.datasets, experiment.properties or [""], experiment.views, repeats)
        return [
            CellKey(member, repeat, dataset, self._splits(dataset)[-1], property, view)
            for member, dataset, property, view, repeat in choices
        ]

    def _seed(self, cell: CellKey) -> int:
        """Return the seed of a cell's fits and controls. The first probe seed is the study's own seed."""
        seed, repeat = self._planning.seed, int(cell.probe_seed or 0)
        return int(digest([seed, "probe seed", repeat]), 16) >> 1 if repeat else seed

    def _splits(self, dataset: str) -> list[Split]:
        return self._experiment.splits_of(self._datasets[dataset])

    def _parts(self, dataset: str) -> dict[str, DataPart]:
        """What a fit on this dataset reads, by the split that it serves as."""
        return {split: DataPart(dataset, split) for split in self._splits(dataset)}

    def _scored_part(self, name: str) -> DataPart:
        """What is scored of a dataset. A single file that no fit of the experiment reads is scored whole."""
        dataset = self._datasets[name]
        if dataset.is_one_file and not dataset.split_column and name not in self._experiment.datasets:
            return DataPart(name, "test", whole=True)
        return DataPart(name, self._splits(name)[-1])

    def _labels(self, dataset: str) -> dict[str, Path]:
        return {split: self._data.split(*part).labels for split, part in self._parts(dataset).items()}

    def _texts(self, dataset: str) -> dict[str, Path]:
        return {split: self._data.split(*part).text for split, part in self._parts(dataset).items()}

    def _row_settings(self, cell: CellKey, kind: RowSettings) -> dict[str, RowSettings]:
        return {
            split: self._models.row_settings(part.dataset, part.split, cell.view, kind)
            for split, part in self._parts(cell.dataset).items()
        }

    def _dumps(
        self, cell: CellKey, random: bool = False, layers: Sequence[Layer] = (), kind: RowSettings | None = None
    ) -> dict[str, Path]:
        """Plan the dump of each split, by default with the experiment's layers and kind of row."""
        model, layers, kind = cell.member.name, layers or self._experiment.layers, kind or self._experiment.row_kind
        return {
            split: self._models.dump(model, part.dataset, part.split, cell.view, kind, layers, random, part.whole)
            for split, part in self._parts(cell.dataset).items()
        }

    def _rows_for(self, probe: ProbeMethod) -> RowSettings:
        return RowSettings("piece") if probe.reads == "pieces" else self._experiment.row_kind

    def _seen_in_training(self, dataset: str, predicts_words: bool = False) -> list[Path]:
        """The labels files, beside what the fit itself is only trained on, that any of the models was fine-tuned on.

        With `predicts_words`, also those on which a model was trained as a language model.
        """
        trainings = filter(None, (self._planning.scope.models[name].train for name in self._experiment.named_models))
        corpora = {
            training.dataset for training in trainings if training.dataset and (training.property or predicts_words)
        }
        files = {self._data.split(name, "train").labels for name in corpora}
        own = self._labels(dataset)
        return sorted(files - {own["train"]} if "dev" in own else files)

    def _tuned_on(self, dataset: str, members: Sequence[Member] = ()) -> list[Path]:
        """Return the labels files on which models were fine-tuned, for a job that scores `dataset`'s training rows.

        By default these are all of the experiment's models, so that all are measured on the same rows.
        """
        trainings = filter(None, (self._models.config(member.name).train for member in members or self._members))
        corpora = {training.dataset for training in trainings if training.dataset and training.property}
        return [] if self._score_seen(dataset) else sorted({self._data.split(name, "train").labels for name in corpora})

    def _tuned_text_checks(self) -> Iterator[Path]:
        for member, dataset in product(self._members, self._experiment.datasets):
            if tuned_on := self._tuned_on(dataset, [member]):
                training = self._data.split(dataset, "train")
                subject = f"experiments.{self._name}, dataset '{dataset}', model '{member.name}'"
                yield self._graph.add(
                    TunedTextCheck(labels=training.labels, tuned_on=tuned_on, subject=subject), training.title
                ).output

    def _model_needs(self) -> ModelNeeds:
        return ModelNeeds(**self._experiment.model_dump(include={*ModelNeeds.model_fields}))

    def _score_seen(self, dataset: str) -> bool:
        return self._datasets[dataset].score_seen_texts

    def _title(self, cell: CellKey, method: Method, random: bool = False) -> list[str]:
        name = self._models.random_twin(cell.member.name) if random else cell.member.name
        model, scored = self._models.model(name), self._data.split(*[*self._parts(cell.dataset).values()][-1])
        return [model.title, "random" if random else "", scored.title, cell.view, cell.property, method.method]

    def _subject(self, cell: CellKey) -> str:
        where = f"dataset '{cell.dataset}', model '{cell.member.name}'"
        return f"property '{cell.property}' of {where}" if cell.property else where

    def _about(self, cell: CellKey, method: str, random: bool = False) -> dict[str, str]:
        where = {"model": self._models.shown(cell.member.name, random), "dataset": cell.dataset, "split": cell.split}
        return where | {"property": cell.property, "view": cell.view, "method": method, "probe_seed": cell.probe_seed}

    def _concept(self, cell: CellKey) -> Concept:
        experiment, continuous = self._experiment, cell.property in (self._datasets[cell.dataset].continuous or [])
        return Concept(
            cell.property,
            experiment.label_of,
            continuous,
            rows=experiment.rows if experiment.rows in ("span", "pair") else "",
        )

    def _probe_job(
        self,
        cell: CellKey,
        probe: ProbeMethod,
        random: bool = False,
        train_share: float = 1,
        layers: Sequence[Layer] = (),
    ) -> ProbeJob:
        """Return the job that fits a probe, without adding it to the graph."""
        return ProbeJob(
            dumps=self._dumps(cell, random, layers, self._rows_for(probe)),
            labels=self._labels(cell.dataset),
            seen=self._seen_in_training(cell.dataset),
            concept=replace(self._concept(cell), rows="sentence") if probe.reads == "pieces" else self._concept(cell),
            score_seen=self._score_seen(cell.dataset),
            layers=list(layers or self._experiment.layers),
            method=probe.unnamed(),
            random_model=random,
            train_share=train_share,
            seed=self._seed(cell),
            compute=self._planning.compute,
            subject=self._subject(cell),
            about=self._about(cell, probe.label, random),
        )
