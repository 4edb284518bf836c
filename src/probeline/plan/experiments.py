"""The jobs of one experiment, from its checks to its table."""

from itertools import product
from typing import Any

from probeline.config.datasets import Split
from probeline.config.experiments import ProbeExperiment
from probeline.config.methods import Linear, Method
from probeline.config.study import Study
from probeline.plan.graph import Graph
from probeline.plan.sources import Sources


class ExperimentPlan:
    def __init__(self, name: str, study: Study, graph: Graph, sources: Sources) -> None:
        self._name, self._study, self._graph, self._sources = name, study, graph, sources
        self._experiment = study.experiments[name]

    def table(self) -> dict[str, str]:
        experiment, study = self._experiment, self._study
        cells = [
            {
                "model": model,
                "dataset": dataset,
                "split": self._split(dataset),
                "property": property,
                "view": view,
            }
            for model, dataset, property, view in product(
                experiment.models, experiment.datasets, experiment.properties, experiment.views
            )
        ]
        inputs = {
            "checks": self._checks(),
            "models": {model: self._sources.model(model)["manifest"] for model in experiment.models},
            "labels": {dataset: self._labels(dataset) for dataset in experiment.datasets},
            "cells": [self._fits(cell) for cell in cells],
        }
        settings = {
            "seed": study.seed,
            "experiment": experiment.model_dump(mode="json"),
            "models": {name: study.models[name].model_dump(mode="json") for name in experiment.models},
            "datasets": {name: self._describe(name) for name in experiment.datasets},
            "cells": cells,
        }
        return self._graph.add("table", [self._name], inputs, settings)

    def _describe(self, name: str) -> dict[str, Any]:
        dataset = self._study.datasets[name]
        credit = dataset.entry.model_dump(include={"title", "licence", "citation", "caveat"}) if dataset.entry else {}
        return {"config": dataset.model_dump(mode="json", exclude_defaults=True), **credit}

    def _split(self, dataset: str) -> Split:
        return self._experiment.split or ("test" if self._study.datasets[dataset].has_test else "dev")

    def _splits(self, dataset: str) -> list[Split]:
        return ["train", "dev", "test"] if self._split(dataset) == "test" else ["train", "dev"]

    def _labels(self, dataset: str) -> dict[str, str]:
        return {split: self._sources.corpus(dataset, split)["labels"] for split in self._splits(dataset)}

    def _checks(self) -> list[str]:
        needs = self._experiment.model_dump(mode="json", include={"kind", "layers", "views", "label_of"})
        checks = []
        for name in self._experiment.models:
            model = self._sources.model(name)
            settings = {"experiment": needs, "dumped": self._study.models[name].layers}
            context = {"subject": f"experiments.{self._name}, model '{name}'"}
            checks.append(
                self._graph.add("check", [model["title"]], {"manifest": model["manifest"]}, settings, context)
            )
        for name, property in product(self._experiment.datasets, self._experiment.properties):
            title = [self._sources.corpus(name, "train")["title"], property]
            context = {"subject": f"dataset '{name}'"}
            checks.append(
                self._graph.add("check", title, {"labels": self._labels(name)}, {"property": property}, context)
            )
        return [check["check"] for check in checks]

    def _fits(self, cell: dict[str, str]) -> dict[str, dict[str, str]]:
        """The files that hold a cell's results, by their role and the method's name."""
        experiment = self._experiment
        if isinstance(experiment, ProbeExperiment):
            return {
                role: {probe.label: self._fit("probe", cell, probe, random=random) for probe in experiment.probes}
                for role, random in (("probes", False), ("random_probes", True))
                if experiment.random_model or not random
            }
        # Fresh probes and INLP's classifiers run with the linear probe's defaults, so those are settings too.
        checking: dict[str, Any] = {"held_back": experiment.held_back, "linear_probe": Linear().settings}
        erasers = {eraser.label: self._fit("eraser", cell, eraser, **checking) for eraser in experiment.erasers}
        return {
            "probes": {"linear": self._fit("probe", cell, Linear())},
            "erasers": erasers,
            "behaviours": {
                eraser.label: self._intervention(cell, eraser, erasers[eraser.label], experiment.draws)
                for eraser in experiment.erasers
            },
        }

    def _rows(self, cell: dict[str, str], splits: list[Split], random: bool = False) -> dict[str, Any]:
        experiment = self._experiment
        pool = experiment.pool if isinstance(experiment, ProbeExperiment) and experiment.rows == "word" else None
        rows = {"rows": experiment.rows, "pool": pool}
        model, dataset = cell["model"], cell["dataset"]
        return {
            "dumps": {split: self._sources.dump(model, dataset, split, cell["view"], rows, random) for split in splits},
            "labels": {split: self._sources.corpus(dataset, split)["labels"] for split in splits},
        }

    def _title(self, cell: dict[str, str], method: Method, random: bool = False) -> list[str]:
        corpus = self._sources.corpus(cell["dataset"], self._split(cell["dataset"]))
        model = self._sources.model(cell["model"])
        return [
            model["title"],
            "random" if random else "",
            corpus["title"],
            cell["view"],
            cell["property"],
            method.method,
        ]

    def _settings(self, cell: dict[str, str]) -> dict[str, Any]:
        label_of = self._experiment.label_of
        return {
            "property": cell["property"],
            "label_of": label_of,
            "split": cell["split"],
            "seed": self._study.seed,
        }

    def _context(self, cell: dict[str, str]) -> dict[str, Any]:
        subject = "property '{property}' of dataset '{dataset}', model '{model}'".format(**cell)
        return {"subject": subject, "device": self._study.compute.device}

    def _fit(self, rule: str, cell: dict[str, str], method: Method, random: bool = False, **more: Any) -> str:
        settings = self._settings(cell) | more | {"random_model": random}
        settings["layers"] = self._experiment.layers
        settings["method"] = {"implementation": method.implementation, "settings": method.settings}
        inputs = self._rows(cell, self._splits(cell["dataset"]), random)
        title = self._title(cell, method, random)
        return self._graph.add(rule, title, inputs, settings, self._context(cell), [method.implementation])[rule]

    def _intervention(self, cell: dict[str, str], method: Method, eraser: str, draws: int) -> str:
        model = self._sources.model(cell["model"])
        inputs = self._rows(cell, [self._split(cell["dataset"])]) | {
            "eraser": eraser,
            "manifest": model["manifest"],
        }
        settings, context = (
            self._settings(cell) | {"draws": draws},
            self._context(cell) | {"model": model["path"]},
        )
        return self._graph.add("intervention", self._title(cell, method), inputs, settings, context)["behaviour"]
