"""The jobs that bring in a study's models, and dump their activations."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from probeline.config.activations import Activations
from probeline.config.experiments import OnModels
from probeline.config.given_files import vector_files
from probeline.config.model_files import model_files, model_folder
from probeline.config.models import Member, Model
from probeline.config.shares import Split
from probeline.config.study import Study
from probeline.files import digest
from probeline.plan.data import Data
from probeline.plan.graph import Graph


class Sources(Data):
    def __init__(self, study: Study, graph: Graph) -> None:
        super().__init__(study, graph)
        self.model = cache(self._model)
        self.dumps: dict[str, dict[str, Any]] = {}
        """By path, what tells the size of each dump that a model will make."""
        self._checks: dict[str, str] = {}
        self._members = {
            member.name: (member, model) for name, model in study.models.items() for member in model.members(name)
        }

    def members(self, experiment: OnModels) -> list[Member]:
        last_only = experiment.checkpoints == "last"
        return [member for name in experiment.models for member in self._study.models[name].members(name, last_only)]

    def checks(self, models: Sequence[str]) -> list[str]:
        """Those of their training. Were they its inputs, an edit to a check would train the models again."""
        return [self._checks[name] for name in models if self.model(name) and name in self._checks]

    def config(self, model: str) -> Model:
        """Models go by their names as members."""
        return self._members[model][1]

    def describe_model(self, model: str) -> dict[str, Any]:
        member, config = self._members[model]
        described = config.model_dump(mode="json", exclude={"seeds", "checkpoints"})
        return described | member.columns | {"path": member.path, "revision": member.revision}

    def _model(self, name: str) -> dict[str, str]:
        """The model's `manifest`, the `path` to load it from, and its readable `title`."""
        member, config = self._members[name]
        if config.activations:
            return self._given(name, config.activations)
        if not (training := config.train):
            return self._fetched(member, config.dtype, config.trust_remote_code)
        base = self._fetched(member, "float32")
        seed = int(digest([self._study.seed, int(member.seed or 0)]), 16)
        settings = {"training": training.model_dump(exclude={"dataset"}), "seed": seed, "kept": config.kept_steps}
        context = {"model": base["path"], "subject": f"training '{member.family or name}'", **self.compute}
        title, step = f"{base['title'][:24]}-seed{member.seed or 0}", member.checkpoint or str(training.steps)
        inputs, corpus = (
            {"manifest": base["manifest"]},
            self.corpus(training.dataset, "train", capped=False) if training.dataset else {},
        )
        if training.property or training.only or training.sentences:
            inputs["labels"] = corpus["labels"]
        if any((needs := training.model_dump(include={"property", "only", "sentences", "randomise"})).values()):
            procedure = "probeline.experiments.training_check:check_training"
            self._checks[name] = self._graph.check(procedure, [base["title"], "training"], dict(inputs), needs, context)
        inputs |= {"text": corpus["text"]} if corpus else {}
        folder = self._graph.add("train", [title], inputs, settings, context)["folder"]
        path, title = f"{folder}/{step}", f"{title}-{step}"
        outputs = self._graph.add(
            "model", [title], {"trained": folder}, {"dtype": config.dtype, "step": step}, {"model": path}
        )
        return outputs | {"path": path, "title": title, "base": base["manifest"]}

    def _given(self, name: str, given: Activations) -> dict[str, str]:
        paths = [
            path
            for dataset in self._datasets_of(name)
            for source, pattern in given.patterns_of(dataset).items()
            if source in self.datasets[dataset].sources
            for path in vector_files(pattern, self.datasets[dataset], source)
        ]
        settings, context = self._by_content(paths)
        settings |= given.model_dump(include={"format", "layers", "first_layer", "tokenizer"})
        outputs = self._graph.add(
            "given_model", [paths[0].stem], {}, settings, context | {"subject": f"model '{name}'"}
        )
        return outputs | {"path": "", "title": paths[0].stem}

    def _datasets_of(self, model: str) -> list[str]:
        """Those on which an experiment probes it."""
        datasets = {
            dataset
            for experiment in self._study.experiments.values()
            if isinstance(experiment, OnModels)
            and model in (*experiment.models, *getattr(experiment, "skylines", {}).values())
            for dataset in experiment.datasets
        }
        return sorted(datasets)

    def _fetched(self, member: Member, dtype: str, remote_code: bool = False) -> dict[str, str]:
        settings: dict[str, Any] = {"dtype": dtype, "remote_code": remote_code}
        if folder := model_folder(member.path):
            title = folder.resolve().name
            files = model_files(folder, remote_code)
            settings["files"] = {file.name: self._graph.fingerprints.content(file) for file in files}
        else:
            title = member.path.rpartition("/")[2]
            settings |= {"id": member.path, "revision": member.revision}
        outputs = self._graph.add("model", [title], {}, settings, {"model": member.path})
        return outputs | {"path": member.path, "title": title}

    def row_settings(self, dataset: str, split: Split, view: str, rows: dict[str, Any]) -> dict[str, Any]:
        """What decides the rows of a split. `rows` holds the kind of row and its pooling."""
        caps = self._study.datasets[dataset]
        cap = caps.max_masked_rows.get(split) if view == "masked" else None
        seed = self._study.seed if cap else None
        return rows | {"view": view, "max_tokens": caps.max_tokens.get(split), "max_masked_rows": cap, "seed": seed}

    def dump(self, model: str, dataset: str, split: Split, view: str, rows: dict[str, Any], random: bool) -> str:
        member, config = self._members[model]
        network, corpus = self.model(model), self.corpus(dataset, split)
        settings: dict[str, Any] = {
            "rows": self.row_settings(dataset, split, view, rows),
            "layers": config.layers,
            "dump_dtype": config.dump_dtype,
            "random_seed": self._study.seed if random else None,
        }
        title = [network["title"], "random" if random else "", corpus["title"], view, rows["rows"]]
        inputs = {"manifest": network["manifest"], "text": corpus["text"]}
        context = {
            "model": network["path"],
            "subject": f"model '{model}' on {dataset} ({split})",
            **self.compute,
        }
        if given := config.activations:
            source = self.datasets[dataset].source_of(split)[0]
            paths = vector_files(given.patterns_of(dataset)[source], self.datasets[dataset], source)
            checksum, file = self._by_content(paths)
            settings |= checksum | {"given": given.model_dump(exclude={"files"})}
            if folder := given.tokenizer and model_folder(given.tokenizer):
                settings["tokenizer"] = self._by_content(model_files(folder))[0]
            return self._graph.add("given_activations", title, inputs, settings, context | file)["dump"]
        path = self._graph.add("activations", title, inputs, settings, context)["dump"]
        self.dumps[path] = settings | {
            "source": [member.path, member.revision, config.trust_remote_code],
            "architecture": config.train.architecture if config.train else {},
            "manifest": network.get("base", network["manifest"]),
            "text": corpus["text"],
            "family": member.family or model,
            "dataset": dataset,
            "subject": context["subject"],
            "title": f"{model}{' (random weights)' * random}, {dataset}, {split}, {view} {rows['rows']}s",
        }
        return path

    @property
    def compute(self) -> dict[str, Any]:
        compute = self._study.compute
        return compute.model_dump(exclude={"threads", "job_tokens"}) | {"shard_mb": compute.largest_shard_mb}
