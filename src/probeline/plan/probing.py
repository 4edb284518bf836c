"""The jobs of a probe experiment: its probes, their measures, and the similarities of layers."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from probeline.config.methods import Own
from probeline.config.models import Member
from probeline.config.probe_fit import offered
from probeline.config.probe_measures import InformationGain, Mdl, OfProbe, Pareto, Transfer
from probeline.config.probes import Linear, ProbeMethod, Sklearn
from probeline.config.probing import ProbeExperiment
from probeline.config.tasks import TITLES, TREES
from probeline.plan.experiments import CellKey, ExperimentPlan

_CHECKS = "probeline.experiments.probe_check"
_CODE_CHECKS = "probeline.experiments.code_check"


class ProbePlan(ExperimentPlan):
    _experiment: ProbeExperiment

    def _having(self, property: str) -> list[str]:
        """The datasets whose format can give it. Only a transfer matrix may name others."""
        experiment = self._experiment
        return [name for name in experiment.datasets if offered(experiment, self._study.datasets[name], property)]

    def _task(self, dataset: str, property: str) -> str:
        return self._study.datasets[dataset].task_of(property)

    @property
    def _tasks(self) -> list[str]:
        properties = self._experiment.properties
        return sorted({self._task(name, property) for property in properties for name in self._having(property)})

    def cells(self, members: Sequence[Member], probe_seeds: int) -> list[CellKey]:
        """One without a property holds a model's similarities."""
        cells = [one for one in super().cells(members, probe_seeds) if one["dataset"] in self._having(one["property"])]
        whole = {json.dumps(own): own for own in (cell | {"property": "", "probe_seed": ""} for cell in cells)}
        return cells + list(whole.values() if self._experiment.similarities else [])

    def _table_settings(self) -> dict[str, Any]:
        return {"notes": list(dict.fromkeys(self._omissions()))}

    def _omissions(self) -> Iterator[str]:
        experiment = self._experiment
        for model in experiment.models:
            if experiment.random_model and self._study.models[model].activations:
                yield f"{model} is only activations, so there is no baseline with random weights."
        for property, name in product(experiment.properties, experiment.datasets):
            if name not in self._having(property):
                yield f"{name}, {property}: skipped, since its format does not give this property."
                continue
            task = self._task(name, property)
            if unfit := [probe.label for probe in experiment.probes if task not in probe.tasks]:
                yield f"{property} gives {TITLES[task]}, so it is not probed with {', '.join(unfit)}."
            for measure, (label, probe) in product(experiment.measures or [], experiment.probes_for(task).items()):
                if cause := measure.obstacle(probe, task):
                    yield f"{measure.label} is not measured for {label} on {property}: {cause}."

    def _checks(self) -> list[str]:
        experiment, checks = self._experiment, list(self._code_checks())
        if any(isinstance(measure, Mdl) for measure in experiment.measures or []):
            checks += self._training_checks()
        needs = experiment.model_dump(mode="json", include={*self.model_needs})
        methods = {
            "probes": sorted({probe.method for probe in experiment.probes if probe.reads == "model"}),
            "measures": {
                measure.label: {"layers": measure.layers, "extra_layers": measure.extra_layers}
                for measure in experiment.measures or []
                if isinstance(measure, OfProbe)
            },
        }
        models = [(member.name, needs, methods) for member in self._sources.members(experiment)]
        for name in filter(None, map(self._skyline, experiment.properties)):
            models.append((name, needs | {"layers": [-1]}, {"probes": [], "measures": {}}))
            checks += self._sources.checks([name])
        for name, own, used in models:
            model, context = self._sources.model(name), {"subject": f"experiments.{self._name}, model '{name}'"}
            settings = {"experiment": own, "dumped": self._sources.config(name).layers, "methods": used}
            inputs = {"manifest": model["manifest"]}
            checks.append(self._graph.check(f"{_CHECKS}:check_network", [model["title"]], inputs, settings, context))
        for property in experiment.properties:
            having = self._having(property)
            checks += [self._data_check(property, own) for own in ([having] if experiment.transfers else zip(having))]
        return checks

    def _data_check(self, property: str, names: Sequence[str]) -> str:
        needs = [
            {"property": property, "task": self._task(name, property), "rows": self._experiment.rows}
            | {"quantities": self._study.datasets[name].continuous or []}
            for name in names
        ]
        title, inputs = [self._sources.corpus(names[0], "train")["title"], property], list(map(self._labels, names))
        files = {"labels": inputs, "seen": sorted({file for name in names for file in self._seen_in_training(name)})}
        settings = {"needs": needs, "score_seen": list(map(self._score_seen, names))}
        return self._graph.check(f"{_CHECKS}:check_data", title, files, settings, {"names": names})

    def _code_checks(self) -> Iterator[str]:
        """Of what is not ours, and so cannot be judged from its name."""
        experiment = self._experiment
        for task in self._tasks:
            for label, probe in experiment.probes_for(task).items():
                if isinstance(probe, Own | Sklearn):
                    measures = list(experiment.measures_for(probe, task))
                    rungs = [
                        own for one in measures if isinstance(one, Pareto) for own in self._ladder(one, probe).values()
                    ]
                    settings: dict[str, Any] = {"method": (method := self._described(probe)), "task": task}
                    settings["variants"] = [method["settings"], *rungs]
                    settings["needing_probabilities"] = [one.label for one in measures if one.needs_probabilities]
                    context = {"subject": f"experiments.{self._name}, probe '{label}'"}
                    yield self._graph.check(f"{_CODE_CHECKS}:check_probe", [probe.method], {}, settings, context)
        for measure in experiment.measures or []:
            if isinstance(measure, Own):
                context = {"subject": f"experiments.{self._name}, measure '{measure.label}'"}
                settings = {"method": self._described(measure)}
                yield self._graph.check(f"{_CODE_CHECKS}:check_measure", ["measure"], {}, settings, context)

    def _models(self) -> list[str]:
        return [*super()._models(), *(name for name in self._experiment.skylines.values() if isinstance(name, str))]

    def _skyline(self, property: str) -> str | None:
        if isinstance(name := self._experiment.skylines.get(property), str):
            return self._study.models[name].members(name, last_only=True)[0].name
        return None

    def _fits(self, cell: CellKey) -> dict[str, dict[str, str]]:
        """Findings go by the key columns that the table gives them."""
        if not cell["property"]:
            return self._similarities(cell)
        experiment, task = self._experiment, self._task(cell["dataset"], cell["property"])
        files: dict[str, dict[str, str]] = defaultdict(dict)
        for (label, probe), random in product(experiment.probes_for(task).items(), self._weights(cell)):
            prefix = "random_" * random
            if task == TREES:
                files[f"{prefix}findings"][json.dumps({"method": label})] = self._parser(cell, probe, random)
                continue
            files[f"{prefix}probes"][label] = self._probe(cell, probe, random)
            for measure in experiment.measures_for(probe, task):
                key = json.dumps({"method": label, "measure": measure.label})
                files[f"{prefix}findings"][key] = self._measure(cell, probe, measure, random)
        if model := self._skyline(cell["property"]):
            files["skyline"] = {"linear": self._probe(cell | {"model": model}, Linear().for_task(task), layers=[-1])}
        return dict(files)

    def _weights(self, cell: CellKey) -> list[bool]:
        """Whether they are random, for each run of a fit."""
        return (
            [False, True]
            if self._experiment.random_model and not self._sources.config(cell["model"]).activations
            else [False]
        )

    def _parser(self, cell: CellKey, probe: ProbeMethod, random: bool) -> str:
        settings = self._fit_settings(cell, probe, random) | {"study_seed": self._study.seed}
        sources, dataset = self._sources, cell["dataset"]
        if probe.reads != "model":
            inputs = self._rows(cell, self._splits(dataset), random)
        else:
            splits, rows = self._splits(dataset), {"rows": "word", "pool": "mean"}
            inputs = {"manifest": sources.model(cell["model"])["manifest"], "seen": self._seen_in_training(dataset)}
            inputs["texts"] = {split: sources.corpus(dataset, split)["text"] for split in splits}
            inputs["labels"] = {split: sources.corpus(dataset, split)["labels"] for split in splits}
            settings["rows"] = {split: sources.row_settings(dataset, split, "unmasked", rows) for split in splits}
            del settings["seed"], settings["train_share"]  # nothing is fitted
        return self._job(probe.procedure, "findings", self._title(cell, probe, random), inputs, settings, cell)

    def _ladder(self, measure: Pareto, probe: ProbeMethod) -> dict[str, dict[str, Any]]:
        def title(rung: dict[str, Any]) -> str:
            return ", ".join(f"{key} {json.dumps(value).strip('[]')}" for key, value in rung.items()).replace('"', "")

        return {
            title(rung): self._described(probe.changed(rung))["settings"] for rung in measure.ladder or probe.ladder
        }

    def _measure(self, cell: CellKey, probe: ProbeMethod, measure: OfProbe, random: bool) -> str:
        inputs = self._rows(cell, self._splits(cell["dataset"]), random)
        inputs["fits"] = {"own": self._probe(cell, probe, random), "trained": self._probe(cell, probe)}
        described = self._described(measure)
        if not isinstance(measure, Own):
            del described["settings"]["layers"]
        if isinstance(measure, InformationGain):
            described["settings"]["masked"] = cell["view"] == "masked"
        if isinstance(measure, Mdl):
            inputs["tuned_on"] = self._tuned_on(cell["model"], cell["dataset"])
        if isinstance(measure, Pareto):
            described["settings"]["ladder"] = self._ladder(measure, probe)
        if isinstance(measure, Transfer):
            described["settings"]["name"] = cell["dataset"]
            inputs["others"] = {
                name: self._rows(cell | {"dataset": name}, self._splits(name), random)
                for name in self._having(cell["property"])
            }
        settings = self._fit_settings(cell, probe, random) | {"study_seed": self._study.seed}
        settings["others_score_seen"] = {name: self._score_seen(name) for name in inputs.get("others", {})}
        settings |= {"measure": described, "measured_layers": measure.layers}
        title = [*self._title(cell, probe, random), measure.method]
        return self._job("probeline.measures.taking:run", "findings", title, inputs, settings, cell)

    def _similarities(self, cell: CellKey) -> dict[str, dict[str, str]]:
        """With itself, with its random twin, and with each later model."""
        experiment, sources, split = self._experiment, self._sources, self._split(cell["dataset"])
        # Two tokenizers share words, but not pieces.
        rows = {"rows": "word", "pool": "mean"} if experiment.rows == "piece" else experiment.row_kind
        names = [member.name for member in sources.members(experiment)]
        others = [(cell["model"], random) for random in self._weights(cell)]
        others += [(name, False) for name in names[names.index(cell["model"]) + 1 :]]
        files: dict[str, dict[str, str]] = defaultdict(dict)
        for measure, (other, random) in product(experiment.similarities, others):
            sides = ((cell["model"], False), (other, random))
            dumps = [sources.dump(name, cell["dataset"], split, cell["view"], rows, own) for name, own in sides]
            inputs = {"dumps": dumps, "labels": sources.corpus(cell["dataset"], split)["labels"]}
            settings = self._method(measure) | {"metric": measure.method, "seed": self._study.seed}
            settings["random_model"], key = random, json.dumps({"measure": measure.label, "versus": other})
            title = [*self._title(cell, measure), sources.model(other)["title"], "random" * random]
            job = self._job("probeline.experiments.resemblance:run", "findings", title, inputs, settings, cell)
            files["random_" * random + "findings"][key] = job
        return dict(files)
