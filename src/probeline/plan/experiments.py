"""The jobs of one experiment, from its checks to its table."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from probeline.config.experiments import OnActivations
from probeline.config.methods import Method, Own
from probeline.config.models import Member
from probeline.config.own_code import file_of
from probeline.config.probes import Linear, ProbeMethod, Sparse
from probeline.config.shares import Split
from probeline.config.study import Study
from probeline.files import digest
from probeline.plan.graph import Graph
from probeline.plan.sources import Sources

DIVISION_CHECKS = "probeline.experiments.division_check"
CellKey = dict[str, str]
"""The model (with its family, seed and checkpoint), probe seed, dataset, split, property and view of a fit."""


class ExperimentPlan:
    """What a probe experiment and an amnesic one share."""

    model_needs: tuple[str, ...] = ("kind", "layers", "views", "label_of", "rows", "pool")

    def __init__(self, name: str, study: Study, graph: Graph, sources: Sources) -> None:
        self._name, self._study, self._graph, self._sources = name, study, graph, sources
        experiment = study.experiments[name]
        assert isinstance(experiment, OnActivations)
        self._experiment = experiment

    def cells(self, members: Sequence[Member], probe_seeds: int) -> list[CellKey]:
        experiment = self._experiment
        repeats = list(map(str, range(probe_seeds))) if probe_seeds > 1 else [""]
        return [
            member.columns
            | {"probe_seed": repeat, "dataset": dataset, "split": self._split(dataset)}
            | {"property": property, "view": view}
            for member, dataset, property, view, repeat in product(
                members, experiment.datasets, experiment.properties, experiment.views, repeats
            )
        ]

    def table(self) -> dict[str, str]:
        experiment, sources = self._experiment, self._sources
        members, labels = sources.members(experiment), self._all_labels()
        cells = self.cells(members, experiment.probe_seeds)
        inputs = {
            "checks": self._checks() + sources.checks([member.name for member in members]),
            "models": {member.name: sources.model(member.name)["manifest"] for member in members},
            "labels": labels,
            "cells": [self._fits(cell) for cell in cells],
        }
        settings = {
            "seed": self._study.seed,
            "experiment": experiment.model_dump(mode="json"),
            "models": {member.name: sources.describe_model(member.name) for member in members},
            "datasets": {name: sources.describe_dataset(name) for name in labels},
            "cells": cells,
        }
        return self._graph.add("table", [self._name], inputs, settings | self._table_settings())

    def _seed(self, cell: CellKey) -> int:
        """That of a cell's fits and controls. The first probe seed is the study's own."""
        repeat = int(cell["probe_seed"] or 0)
        return int(digest([self._study.seed, "probe seed", repeat]), 16) >> 1 if repeat else self._study.seed

    def _table_settings(self) -> dict[str, Any]:
        return {}

    def _split(self, dataset: str) -> Split:
        return (self._experiment.split or "test") if self._study.datasets[dataset].has_test else "dev"

    def _splits(self, dataset: str) -> list[Split]:
        return ["train", "dev", "test"] if self._split(dataset) == "test" else ["train", "dev"]

    def _labels(self, dataset: str) -> dict[str, str]:
        return {split: self._sources.corpus(dataset, split)["labels"] for split in self._splits(dataset)}

    def _all_labels(self) -> dict[str, dict[str, str]]:
        return {dataset: self._labels(dataset) for dataset in self._experiment.datasets}

    def _checks(self) -> list[str]:
        raise NotImplementedError

    def _fits(self, cell: CellKey) -> dict[str, dict[str, str]]:
        """The files that hold a cell's results, by their role and the method's name."""
        raise NotImplementedError

    def _rows(self, cell: CellKey, splits: list[Split], random: bool = False) -> dict[str, Any]:
        model, dataset, rows = cell["model"], cell["dataset"], self._experiment.row_kind
        return {
            "dumps": {split: self._sources.dump(model, dataset, split, cell["view"], rows, random) for split in splits},
            "labels": {split: self._sources.corpus(dataset, split)["labels"] for split in splits},
            "seen": self._seen_in_training(dataset),
        }

    def _models(self) -> list[str]:
        """All whose scores stand side by side."""
        return self._experiment.models

    def _seen_in_training(self, dataset: str, predicts_words: bool = False) -> list[str]:
        """The labels files, beside the dataset's own training split, that any of the models was fine-tuned on.

        For word prediction, also those on which one was trained as a language model.
        """
        trainings = filter(None, (self._study.models[name].train for name in self._models()))
        corpora = {one.dataset for one in trainings if one.dataset and (one.property or predicts_words)}
        files = {self._sources.corpus(name, "train")["labels"] for name in corpora}
        return sorted(files - {self._sources.corpus(dataset, "train")["labels"]})

    def _tuned_on(self, model: str, dataset: str) -> list[str]:
        """For a job that scores the dataset's training rows: the labels file on which this model was fine-tuned."""
        training = self._sources.config(model).train
        if not (training and training.dataset and training.property) or self._score_seen(dataset):
            return []
        return [self._sources.corpus(training.dataset, "train")["labels"]]

    def _training_checks(self) -> Iterator[str]:
        """That such jobs have rows left."""
        for member, dataset in product(self._sources.members(self._experiment), self._experiment.datasets):
            if tuned_on := self._tuned_on(member.name, dataset):
                corpus = self._sources.corpus(dataset, "train")
                inputs = {"labels": corpus["labels"], "tuned_on": tuned_on}
                context = {"subject": f"experiments.{self._name}, dataset '{dataset}', model '{member.name}'"}
                yield self._graph.check(f"{DIVISION_CHECKS}:of_training_text", [corpus["title"]], inputs, {}, context)

    def _score_seen(self, dataset: str) -> bool:
        return self._study.datasets[dataset].score_seen_texts

    def _title(self, cell: CellKey, method: Method, random: bool = False) -> list[str]:
        corpus = self._sources.corpus(cell["dataset"], self._split(cell["dataset"]))
        model = [self._sources.model(cell["model"])["title"], "random" if random else ""]
        return [*model, corpus["title"], cell["view"], cell["property"], method.method]

    def _concept(self, cell: CellKey) -> dict[str, Any]:
        continuous = cell["property"] in (self._study.datasets[cell["dataset"]].continuous or [])
        return {"property": cell["property"], "label_of": self._experiment.label_of, "continuous": continuous}

    def _context(self, cell: CellKey) -> dict[str, Any]:
        subject = "property '{property}' of " * bool(cell["property"]) + "dataset '{dataset}', model '{model}'"
        path = self._sources.model(cell["model"])["path"]
        return {"subject": subject.format(**cell), "model": path, **self._sources.compute}

    def _described(self, method: Method) -> dict[str, Any]:
        """What `build` and `resolve` take."""
        if isinstance(method, Own) and file_of(method.code):
            checksum = self._graph.fingerprints.own_code(method.code)
            return {"implementation": method.code, "checksum": checksum, "settings": method.settings["options"]}
        return {"implementation": method.implementation, "settings": method.settings}

    def _method(self, method: Method) -> dict[str, Any]:
        return {"method": self._described(method), "layers": self._experiment.layers}

    def _fit_settings(self, cell: CellKey, probe: ProbeMethod, random: bool) -> dict[str, Any]:
        settings: dict[str, Any] = self._method(probe) | {
            "concept": self._concept(cell),
            "random_model": random,
            "reads": probe.reads,
        }
        if self._experiment.rows in ("span", "pair"):
            settings["concept"]["rows"] = self._experiment.rows
        if isinstance(probe, Sparse):  # it ends in the linear probe, whose defaults are then settings too
            settings["linear_probe"] = Linear().settings
        settings["train_share"] = float(getattr(self._experiment, "train_share", 1))
        settings["score_seen"] = self._score_seen(cell["dataset"])
        return settings | {"split": cell["split"], "seed": self._seed(cell)}

    def _probe(self, cell: CellKey, probe: ProbeMethod, random: bool = False, **changed: Any) -> str:
        inputs, settings = (
            self._rows(cell, self._splits(cell["dataset"]), random),
            self._fit_settings(cell, probe, random),
        )
        return self._job(probe.procedure, "probe", self._title(cell, probe, random), inputs, settings | changed, cell)

    def _job(
        self,
        procedure: str,
        stores: str,
        title: list[str],
        inputs: dict[str, Any],
        settings: dict[str, Any],
        cell: CellKey,
    ) -> str:
        """One of the rule `probe`, which calls `procedure` and stores what that returns in the format named."""
        code = [procedure, *(settings[key]["implementation"] for key in ("method", "measure") if key in settings)]
        settings = settings | {"procedure": procedure, "stores": stores}
        return self._graph.add("probe", title, inputs, settings, self._context(cell), code)["probe"]
