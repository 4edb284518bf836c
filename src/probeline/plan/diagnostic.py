"""The jobs of a diagnostic experiment."""

from itertools import product
from typing import Any

from probeline.config.diagnostic import DiagnosticExperiment
from probeline.config.experiments import AmnesicExperiment
from probeline.config.methods import Scrubbing
from probeline.config.models import Member
from probeline.config.scoring import DIAGNOSTICS
from probeline.config.study import Study
from probeline.plan.amnesic import AmnesicPlan
from probeline.plan.fits import Fit
from probeline.plan.graph import Graph
from probeline.plan.sources import Sources

_CHECKS = "probeline.experiments.diagnostic_check"


class DiagnosticPlan:
    def __init__(self, name: str, study: Study, graph: Graph, sources: Sources) -> None:
        self._name, self._study, self._graph, self._sources = name, study, graph, sources
        experiment = study.experiments[name]
        assert isinstance(experiment, DiagnosticExperiment)
        self._experiment = experiment
        source = study.experiments.get(experiment.erase or "")
        self._erasing = source if isinstance(source, AmnesicExperiment) else None

    def table(self) -> dict[str, str]:
        experiment, sources = self._experiment, self._sources
        members, cells, scores = sources.members(experiment), [], []
        for member in members:
            erasers = self._erasers(member)
            for dataset in experiment.datasets:
                cells.append({"key": member.columns | {"dataset": dataset}, "erasers": [key for key, _ in erasers]})
                scores.append([self._score(member, dataset, one) for one in (None, *(file for _, file in erasers))])
        items = {name: sources.items(name)["items"] for name in experiment.datasets}
        inputs = {
            "checks": self._checks(members, items) + sources.checks([member.name for member in members]),
            "models": {member.name: sources.model(member.name)["manifest"] for member in members},
            "items": items,
            "cells": scores,
        }
        settings = {
            "seed": self._study.seed,
            "experiment": experiment.model_dump(mode="json"),
            "models": {member.name: sources.describe_model(member.name) for member in members},
            "datasets": {name: sources.describe_dataset(name) | {"format": self._format(name)} for name in items},
            "cells": cells,
        }
        totals = [DIAGNOSTICS[self._format(name)].totals for name in items]
        return self._graph.add("table", [self._name], inputs, settings, implementations=totals)

    def _format(self, dataset: str) -> str:
        return self._study.datasets[dataset].format

    def _checks(self, members: list[Member], items: dict[str, str]) -> list[str]:
        experiment, subject, erasing = self._experiment, f"experiments.{self._name}", self._erasing
        needs: dict[str, Any] = {
            "diagnostics": {self._format(name): experiment.methods_of(self._format(name)) for name in items},
            "erased": erasing.layers if erasing else [],
            "joint": erasing is not None and all(isinstance(one, Scrubbing) for one in erasing.erasers),
        }
        checks = []
        for member in members:
            model, context = self._sources.model(member.name), {"subject": f"{subject}, model '{member.name}'"}
            inputs = {"manifest": model["manifest"]}
            checks.append(self._graph.check(f"{_CHECKS}:of_model", [model["title"]], inputs, {"needs": needs}, context))
        if experiment.groups:
            own, context = {"groups": experiment.groups}, {"subject": subject}
            checks.append(self._graph.check(f"{_CHECKS}:of_groups", ["groups"], {"items": items}, own, context))
        return checks

    def _amnesic_plan(self) -> AmnesicPlan:
        return AmnesicPlan(str(self._experiment.erase), self._study, self._graph, self._sources)

    def _erasers(self, member: Member) -> list[tuple[dict[str, str], str]]:
        """The key columns and the file of each eraser, fitted with the first probe seed."""
        if not self._erasing:
            return []
        plan = self._amnesic_plan()
        return [
            (
                {"property": cell["property"], "view": cell["view"], "train_dataset": cell["dataset"]}
                | {"eraser": method.label},
                plan.eraser(cell, Fit(method)),
            )
            for cell, method in product(plan.cells([member], 1), self._erasing.erasers)
        ]

    def _score(self, member: Member, dataset: str, eraser: str | None) -> str:
        model, items, format = self._sources.model(member.name), self._sources.items(dataset), self._format(dataset)
        inputs: dict[str, Any] = {"manifest": model["manifest"], "items": items["items"]}
        inputs |= {"eraser": eraser} if eraser else {}
        if eraser and not self._study.datasets[dataset].score_seen_texts:
            inputs["seen"] = self._amnesic_plan().fitted_on()
        cap = self._study.datasets[dataset].max_items
        settings = {
            "format": format,
            "methods": self._experiment.methods_of(format),
            "groups": sorted(self._experiment.groups or []),
            "max_items": cap,
            "seed": self._study.seed if cap or eraser else None,
        }
        title = [model["title"], items["title"], "erased" if eraser else ""]
        subject = f"experiments.{self._name}, model '{member.name}'"
        context = {"model": model["path"], "subject": subject, **self._sources.compute}
        return self._graph.add("diagnostic", title, inputs, settings, context, [DIAGNOSTICS[format].scorer])["scores"]
