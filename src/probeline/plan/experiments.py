"""The jobs of one experiment, from its checks to its table."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from probeline.config.datasets import Split
from probeline.config.experiments import OnActivations, ProbeExperiment
from probeline.config.methods import Method
from probeline.config.models import Member
from probeline.config.study import Study
from probeline.files import digest
from probeline.plan.graph import Graph
from probeline.plan.sources import Sources

CellKey = dict[str, str]
"""The model (with its family, seed and checkpoint), probe seed, dataset, split, property and view of a fit."""


class ExperimentPlan:
    """That of a probe experiment, and what an amnesic one shares with it."""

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
            "checks": self._checks(),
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
        needs = self._experiment.model_dump(mode="json", include={*self.model_needs})
        checks = []
        for name in (member.name for member in self._sources.members(self._experiment)):
            model = self._sources.model(name)
            settings = {"experiment": needs, "dumped": self._sources.config(name).layers}
            context = {"subject": f"experiments.{self._name}, model '{name}'"}
            checks.append(
                self._graph.add("check", [model["title"]], {"manifest": model["manifest"]}, settings, context)
            )
        for name, property in product(self._experiment.datasets, self._experiment.properties):
            title = [self._sources.corpus(name, "train")["title"], property]
            inputs, context = {"labels": self._labels(name)}, {"subject": f"dataset '{name}'"}
            checks.append(self._graph.add("check", title, inputs, self._property_needs(name, property), context))
        return [check["check"] for check in checks]

    def _property_needs(self, dataset: str, property: str) -> dict[str, Any]:
        quantities = self._study.datasets[dataset].continuous or []
        return {"property": property, "quantities": quantities, "by_sentence": self._experiment.rows == "sentence"}

    def _fits(self, cell: CellKey) -> dict[str, dict[str, str]]:
        """The files that hold a cell's results, by their role and the method's name."""
        experiment = self._experiment
        assert isinstance(experiment, ProbeExperiment)
        return {
            role: {probe.label: self._probe(cell, probe, random) for probe in experiment.probes}
            for role, random in (("probes", False), ("random_probes", True))
            if experiment.random_model or not random
        }

    def _rows(self, cell: CellKey, splits: list[Split], random: bool = False) -> dict[str, Any]:
        model, dataset, rows = cell["model"], cell["dataset"], self._experiment.row_kind
        return {
            "dumps": {split: self._sources.dump(model, dataset, split, cell["view"], rows, random) for split in splits},
            "labels": {split: self._sources.corpus(dataset, split)["labels"] for split in splits},
        }

    def _title(self, cell: CellKey, method: Method, random: bool = False) -> list[str]:
        corpus = self._sources.corpus(cell["dataset"], self._split(cell["dataset"]))
        model = [self._sources.model(cell["model"])["title"], "random" if random else ""]
        return [*model, corpus["title"], cell["view"], cell["property"], method.method]

    def _concept(self, cell: CellKey) -> dict[str, Any]:
        return {"property": cell["property"], "label_of": self._experiment.label_of}

    def _context(self, cell: CellKey) -> dict[str, Any]:
        subject = "property '{property}' of dataset '{dataset}', model '{model}'".format(**cell)
        return {"subject": subject, "model": self._sources.model(cell["model"])["path"], **self._sources.compute}

    def _method(self, method: Method) -> dict[str, Any]:
        described = {"implementation": method.implementation, "settings": method.settings}
        return {"method": described, "layers": self._experiment.layers}

    def _probe(self, cell: CellKey, method: Method, random: bool = False) -> str:
        settings = self._method(method) | {"concept": self._concept(cell), "random_model": random}
        settings |= {"split": cell["split"], "seed": self._seed(cell)}
        settings["train_share"] = float(getattr(self._experiment, "train_share", 1))
        inputs, title = self._rows(cell, self._splits(cell["dataset"]), random), self._title(cell, method, random)
        return self._graph.add("probe", title, inputs, settings, self._context(cell), [method.implementation])["probe"]
