"""Plan the jobs that bring in a study's models, train them, and dump their activations."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from probeline.corpus.shares import Split
from probeline.files import digest
from probeline.jobs.compute import Compute
from probeline.jobs.graph import Graph
from probeline.jobs.model_jobs import (
    ActivationsJob,
    GivenActivationsJob,
    GivenModelJob,
    ModelJob,
    TrainingCheck,
    TrainJob,
)
from probeline.jobs.planning.data import DataPlan
from probeline.models.config import Member, Model, Recipe, Training
from probeline.models.files import model_files, model_folder
from probeline.models.given.config import Activations, Vectors
from probeline.models.given.pairing import vector_files
from probeline.models.row_settings import RowSettings
from probeline.store.contents import StoredConfig


class PlannedModel(NamedTuple):
    manifest: Path
    path: str
    """The hub id or the folder from which the model is loaded."""
    title: str


class PlannedDump(NamedTuple):
    job: ActivationsJob
    family: str
    dataset: str
    title: str


class ModelPlan:
    """Plans the jobs for a study's models. Each model is known by its name as a member of its family."""

    def __init__(
        self,
        models: Mapping[str, Model],
        datasets_of: Mapping[str, set[str]],
        seed: int,
        compute: Compute,
        data: DataPlan,
        graph: Graph,
    ) -> None:
        """`datasets_of` gives the datasets on which experiments study each model."""
        self._datasets_of, self._seed, self._compute, self._data, self._graph = datasets_of, seed, compute, data, graph
        self._members = {
            member.name: (member, model) for name, model in models.items() for member in model.members(name)
        }
        self._training_checks: dict[str, Path] = {}
        self.model = cache(self._model)
        self.dumps: dict[Path, PlannedDump] = {}
        """The dumps that a model will make, by their paths."""

    def config(self, name: str) -> Model:
        return self._members[name][1]

    def describe(self, name: str) -> StoredConfig:
        member, config = self._members[name]
        described = config.model_dump(mode="json", exclude={"seeds", "checkpoints"})
        return described | member.columns | {"path": member.path, "revision": member.revision}

    def training_checks(self, names: Iterable[str]) -> list[Path]:
        """Return the checks of these models' training.

        Tables wait for these checks. If the training waited for them, an edit to a check would train the model again.
        """
        return [self._training_checks[name] for name in names if self.model(name) and name in self._training_checks]

    def _model(self, name: str) -> PlannedModel:
        member, config = self._members[name]
        if config.activations:
            return self._given(name, config.activations)
        if config.train:
            return self._trained(member, config, config.train)
        return self._fetched(member, config.dtype, config.trust_remote_code)

    def _fetched(self, member: Member, dtype: str, remote_code: bool = False) -> PlannedModel:
        if folder := model_folder(member.path):
            files = {file.name: self._graph.fingerprints.content(file) for file in model_files(folder, remote_code)}
            job = ModelJob(path=member.path, dtype=dtype, remote_code=remote_code, files=files)
        else:
            job = ModelJob(
                path=member.path, dtype=dtype, remote_code=remote_code, hub_id=member.path, revision=member.revision
            )
        title = folder.resolve().name if folder else member.path.rpartition("/")[2]
        return PlannedModel(self._graph.add(job, title).output, member.path, title)

    def _trained(self, member: Member, config: Model, training: Training) -> PlannedModel:
        base, subject = self._fetched(member, "float32"), f"training '{member.family or member.name}'"
        corpus = self._data.split(training.dataset, "train", capped=False) if training.dataset else None
        labels = corpus.labels if corpus and (training.property or training.only or training.sentences) else None
        if labels or training.randomise:
            check = TrainingCheck(
                manifest=base.manifest,
                labels=labels,
                property=training.property,
                only=training.only,
                sentences=training.sentences,
                randomise=training.randomise,
                subject=subject,
            )
            self._training_checks[member.name] = self._graph.add(check, base.title, "training").output
        job = TrainJob(
            manifest=base.manifest,
            model_path=base.path,
            text=corpus.text if corpus else None,
            labels=labels,
            training=Recipe(**training.model_dump(exclude={"dataset"})),
            seed=int(digest([self._seed, int(member.seed or 0)]), 16),
            kept=config.kept_steps,
            compute=self._compute,
            subject=subject,
        )
        title, step = f"{base.title[:24]}-seed{member.seed or 0}", member.checkpoint or str(training.steps)
        folder = self._graph.add(job, title).output
        checkpoint = ModelJob(path=f"{folder}/{step}", dtype=config.dtype, trained=folder, step=step)
        return PlannedModel(self._graph.add(checkpoint, f"{title}-{step}").output, checkpoint.path, f"{title}-{step}")

    def _given(self, name: str, given: Activations) -> PlannedModel:
        paths = [
            path
            for dataset in sorted(self._datasets_of[name])
            for source, pattern in given.patterns_of(dataset).items()
            if source in self._data.datasets[dataset].sources
            for path in vector_files(pattern, self._data.datasets[dataset], source)
        ]
        job = GivenModelJob(
            sha256=self._data.checksums(paths),
            shown=list(map(str, paths)),
            format=given.format,
            layers=given.layers,
            first_layer=given.first_layer,
            tokenizer=given.tokenizer,
            subject=f"model '{name}'",
        )
        return PlannedModel(self._graph.add(job, paths[0].stem).output, "", paths[0].stem)

    def row_settings(self, dataset: str, split: Split, view: str, kind: RowSettings) -> RowSettings:
        """Return the row settings `kind`, with the view and the dataset's caps for the split added."""
        config = self._data.datasets[dataset]
        cap = config.max_masked_rows.get(split) if view == "masked" else None
        return replace(
            kind,
            view=view,
            max_tokens=config.max_tokens.get(split),
            max_masked_rows=cap,
            seed=self._seed if cap else None,
        )

    def dump(self, name: str, dataset: str, split: Split, view: str, kind: RowSettings, random: bool = False) -> Path:
        """Plan a dump. With `random`, it comes from the same architecture with random weights."""
        (member, config), model, corpus = self._members[name], self.model(name), self._data.split(dataset, split)
        rows, subject = self.row_settings(dataset, split, view, kind), f"model '{name}' on {dataset} ({split})"
        title = model.title, "random" if random else "", corpus.title, view, kind.rows
        if given := config.activations:
            source = self._data.datasets[dataset].source_of(split)[0]
            paths = vector_files(given.patterns_of(dataset)[source], self._data.datasets[dataset], source)
            tokenizer = model_folder(given.tokenizer) if given.tokenizer else None
            copy = GivenActivationsJob(
                manifest=model.manifest,
                text=corpus.text,
                rows=rows,
                layers=config.layers,
                dump_dtype=config.dump_dtype,
                sha256=self._data.checksums(paths),
                shown=list(map(str, paths)),
                given=Vectors(**given.model_dump(exclude={"files"})),
                tokenizer_sha256=self._data.checksums(model_files(tokenizer) if tokenizer else []),
                compute=self._compute,
                subject=subject,
            )
            return self._graph.add(copy, *title).output
        job = ActivationsJob(
            manifest=model.manifest,
            model_path=model.path,
            text=corpus.text,
            rows=rows,
            layers=config.layers,
            dump_dtype=config.dump_dtype,
            random_seed=self._seed if random else None,
            compute=self._compute,
            subject=subject,
        )
        job = self._graph.add(job, *title)
        shown = f"{name}{' (random weights)' * random}, {dataset}, {split}, {view} {kind.rows}s"
        self.dumps[job.output] = PlannedDump(job, member.family or name, dataset, shown)
        return job.output
