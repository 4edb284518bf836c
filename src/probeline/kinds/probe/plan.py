"""Plan a probe experiment: its checks, probes and measures, and the similarities of layers."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from probeline.corpus.concept import Concept
from probeline.corpus.shares import FOLDED, WHOLE
from probeline.corpus.tasks import TITLES, TREES
from probeline.jobs.fit_jobs import ProbeJob
from probeline.jobs.job import Job
from probeline.jobs.model_jobs import DumpJob
from probeline.jobs.workload import MASKED, PROBE_OPERATIONS, Sizes, Workload, workload
from probeline.kinds.probe.check_jobs import (
    DataNeeds,
    MeasureCodeCheck,
    MeasuredLayers,
    ProbeDataCheck,
    ProbeModelCheck,
)
from probeline.kinds.probe.config import ProbeExperiment, offered
from probeline.kinds.probe.jobs import (
    AttentionJob,
    MeasureJob,
    ModelMeasureJob,
    OtherDataset,
    ParsingJob,
    PerturbedMaskingJob,
    RowsMeasureJob,
    SimilarityJob,
    StructuralProbeJob,
)
from probeline.kinds.probe.table_job import ProbeTableJob
from probeline.kinds.shared.check_jobs import ModelNeeds
from probeline.kinds.shared.jobs import CellFiles
from probeline.kinds.shared.plan import CellKey, CellsPlan, DataPart
from probeline.kinds.shared.planning import Planning
from probeline.kinds.shared.probe_check_job import ProbeCodeCheck
from probeline.measures.direct import OfModel, OfRows
from probeline.measures.pareto_settings import Pareto
from probeline.measures.settings import OfProbe
from probeline.measures.transfer_settings import Transfer
from probeline.models.config import Member
from probeline.models.row_settings import RowSettings
from probeline.probes.linear_settings import Linear
from probeline.probes.settings import ProbeMethod
from probeline.probes.sklearn_estimator_settings import Sklearn
from probeline.probes.word_links_settings import PerturbedMasking
from probeline.settings.method import Own
from probeline.sites import HEAD, Layer

SOFTMAX_OPERATIONS = 100  # the time that a logit takes after its product


def plan_table(name: str, experiment: ProbeExperiment, planning: Planning) -> ProbeTableJob:
    return ProbePlan(name, experiment, planning).table()


class ProbePlan(CellsPlan[ProbeExperiment]):
    def table(self) -> ProbeTableJob:
        experiment, planning = self._experiment, self._planning
        labels: dict[str, dict[str, Path]] = defaultdict(dict)
        for part in (part for name in experiment.datasets for part in self._parts(name).values()):
            labels[part.dataset][part.split] = self._data.split(*part).labels
        cells = [
            cell
            for cell in self.cells(self._members, experiment.probe_seeds)
            if cell.dataset in self._having(cell.property)
        ]
        if experiment.similarities or experiment.measures_of_text:  # they are in a cell without a property
            cells += list(dict.fromkeys(replace(cell, property="", probe_seed="") for cell in cells))
        return ProbeTableJob(
            checks=[*self._checks(), *self._models.training_checks(member.name for member in self._members)],
            manifests=planning.manifests(self._members),
            labels=labels,
            results=[self._fits(cell) if cell.property else self._of_text(cell) for cell in cells],
            cells=[self._columns(cell) for cell in cells],
            experiment=experiment,
            seed=planning.seed,
            models=planning.descriptions(self._members),
            datasets={name: self._data.describe(name) for name in labels},
            notes=list(dict.fromkeys(self._omissions())),
        )

    def _parts(self, dataset: str) -> dict[str, DataPart]:
        if self._experiment.folds:
            config = self._datasets[dataset]
            is_dealt = config.source_of("train")[1] != WHOLE and not config.split_column
            return {"train": DataPart(dataset, "train", whole=is_dealt)}
        applied = {"test": self._scored_part(name)} if (name := self._experiment.apply_to) else {}
        return super()._parts(dataset) | applied

    def _score_seen(self, dataset: str) -> bool:
        return super()._score_seen(self._experiment.apply_to or dataset)

    def _columns(self, cell: CellKey) -> dict[str, str]:
        if self._experiment.apply_to and cell.property:
            scored = self._parts(cell.dataset)["test"]
            return cell.columns() | {"dataset": scored.dataset, "split": scored.split, "train_dataset": cell.dataset}
        return cell.columns() | ({"split": FOLDED} if self._experiment.folds else {})

    def _fit_job(
        self, cell: CellKey, probe: ProbeMethod, random: bool = False, layers: Sequence[Layer] = ()
    ) -> ProbeJob:
        job = self._probe_job(cell, probe, random, self._experiment.train_share, layers)
        return job.model_copy(update={"folds": self._experiment.folds})

    def _having(self, property: str) -> list[str]:
        """Return the datasets whose format can give the property. Only a transfer matrix may name other datasets."""
        return [name for name in self._experiment.datasets if offered(self._experiment, self._datasets[name], property)]

    def _omissions(self) -> Iterator[str]:
        experiment = self._experiment
        for model in experiment.models:
            if experiment.random_model and self._planning.scope.models[model].activations:
                yield f"{model} is only activations, so there is no baseline with random weights."
        if experiment.rows == "sentence" and "selectivity" in [measure.label for measure in experiment.measures or []]:
            yield "Whole texts have no control task, and so no selectivity. A bag of words and length stand in."
        for name in experiment.datasets if experiment.folds else []:
            if len((dataset := self._datasets[name]).sources) > 1 or dataset.split_column:
                yield f"{name}: the folds are dealt from its training data. Other splits that it has are not read."
        for property, name in product(experiment.properties, experiment.datasets):
            if name not in self._having(property):
                yield f"{name}, {property}: skipped, since its format does not give this property."
                continue
            task = self._datasets[name].task_of(property)
            if unfit := [probe.label for probe in experiment.probes if task not in probe.tasks]:
                yield f"{property} gives {TITLES[task]}, so it is not probed with {', '.join(unfit)}."
            for direct in (measure for measure in experiment.direct_measures if task not in measure.tasks):
                yield f"{property} gives {TITLES[task]}, so {direct.label} is not measured for it."
            others = (measure for measure in experiment.measures or [] if not isinstance(measure, OfRows))
            for measure, (label, probe) in product(others, experiment.probes_for(task).items()):
                if cause := measure.obstacle(probe, task):
                    yield f"{measure.label} is not measured for {label} on {property}: {cause}."

    def _checks(self) -> Iterator[Path]:
        experiment, needs = self._experiment, self._model_needs()
        yield from self._code_checks()
        measures = [measure for measure in experiment.measures or [] if isinstance(measure, OfProbe)]
        if any(measure.scores_training_rows for measure in experiment.measures or []):
            yield from self._tuned_text_checks()
        parsers = sorted({probe.method for probe in experiment.probes if probe.reads == "model"})
        layers = {
            measure.label: MeasuredLayers(layers=measure.layers, extra_layers=measure.extra_layers)
            for measure in measures
        }
        for member in self._members:
            yield self._model_check(member.name, needs, parsers, layers, experiment.direct_measures)
        if experiment.random_model:
            yield from self._models.twin_checks(member.name for member in self._members)
        for skyline in filter(None, map(self._skyline, experiment.properties)):
            yield self._model_check(skyline.name, needs.model_copy(update={"layers": [-1]}), [], {}, [])
            yield from self._models.training_checks([skyline.name])
        for property in experiment.properties:
            having = self._having(property)
            yield from (
                self._data_check(property, names) for names in ([having] if experiment.transfers else zip(having))
            )
        for measure, name in product(experiment.direct_measures, experiment.datasets):
            yield from (self._data_check(property, [name]) for property in measure.further_properties)

    def _model_check(
        self,
        name: str,
        needs: ModelNeeds,
        parsers: list[str],
        measures: dict[str, MeasuredLayers],
        direct: list[OfRows],
    ) -> Path:
        model = self._models.model(name)
        check = ProbeModelCheck(
            manifest=model.manifest,
            needs=needs,
            dumped=self._models.config(name).layers,
            parsers=parsers,
            measures=measures,
            direct=[*direct],
            subject=f"experiments.{self._name}, model '{name}'",
        )
        return self._graph.add(check, model.title).output

    def _data_check(self, property: str, names: Sequence[str]) -> Path:
        check = ProbeDataCheck(
            labels=[self._labels(name) for name in names],
            seen=sorted({file for name in names for file in self._seen_in_training(name)}),
            names=list(names),
            apply_to=self._experiment.apply_to,
            needs=[
                DataNeeds(
                    task=self._datasets[name].task_of(property),
                    quantities=self._datasets[name].continuous or [],
                    score_seen=self._score_seen(name),
                )
                for name in names
            ],
            property=property,
            rows=self._experiment.rows,
            classes={
                measure.label: measure.named_classes
                for measure in self._experiment.direct_measures
                if property in self._experiment.properties
            },
        )
        return self._graph.add(check, self._data.split(*self._parts(names[0])["train"]).title, property).output

    def _code_checks(self) -> Iterator[Path]:
        """Plan the checks of probes and measures that are not ours, and so cannot be judged from their names."""
        experiment, subject = self._experiment, f"experiments.{self._name}"
        tasks = {
            self._datasets[name].task_of(property)
            for property in experiment.properties
            for name in self._having(property)
        }
        for task in sorted(tasks):
            for label, probe in experiment.probes_for(task).items():
                if isinstance(probe, Own | Sklearn):
                    measures = list(experiment.measures_for(probe, task))
                    ladders = [measure.rungs(probe).values() for measure in measures if isinstance(measure, Pareto)]
                    check = ProbeCodeCheck(
                        method=probe.unnamed(),
                        task=task,
                        variants=[probe.arguments, *chain(*ladders)],
                        needing_probabilities=[measure.label for measure in measures if measure.needs_probabilities],
                        subject=f"{subject}, probe '{label}'",
                    )
                    yield self._graph.add(check, probe.method).output
        for measure in experiment.measures or []:
            if isinstance(measure, Own):
                job = MeasureCodeCheck(method=measure.unnamed(), subject=f"{subject}, measure '{measure.label}'")
                yield self._graph.add(job, "measure").output

    def _skyline(self, property: str) -> Member | None:
        if isinstance(name := self._experiment.skylines.get(property), str):
            return self._planning.scope.models[name].members(name, last_only=True)[0]
        return None

    def _random_choices(self, cell: CellKey) -> list[bool]:
        """Return, for each run of a fit, whether the model's weights are random."""
        has_twin = self._experiment.random_model and not self._models.config(cell.member.name).activations
        return [False, True] if has_twin else [False]

    def _fits(self, cell: CellKey) -> CellFiles:
        """Plan a cell's probes and measures. Findings are keyed by the JSON of their key columns in the table."""
        experiment, task = self._experiment, self._datasets[cell.dataset].task_of(cell.property)
        files: CellFiles = defaultdict(dict)
        for (label, probe), random in product(experiment.probes_for(task).items(), self._random_choices(cell)):
            prefix = "random_" if random else ""
            if task == TREES:
                job = self._parser(cell, probe, random)
                files[f"{prefix}findings"][json.dumps({"method": label})] = self._graph.add(
                    job, *self._title(cell, probe, random)
                ).output
                continue
            files[f"{prefix}probes"][label] = self._probe(cell, probe, random)
            for measure in experiment.measures_for(probe, task):
                key = json.dumps({"method": label, "measure": measure.label})
                files[f"{prefix}findings"][key] = self._measure(cell, probe, measure, random)
        for direct, random in product(experiment.direct_measures, self._random_choices(cell)):
            if direct.has_property and task in direct.tasks:
                files["random_findings" if random else "findings"] |= self._direct(cell, direct, random)
        if skyline := self._skyline(cell.property):
            cell, probe = replace(cell, member=skyline), Linear().for_task(task)
            job = self._fit_job(cell, probe, layers=[-1])
            files["skyline"] = {"linear": self._graph.add(job, *self._title(cell, probe)).output}
        return dict(files)

    def _probe(self, cell: CellKey, probe: ProbeMethod, random: bool = False) -> Path:
        job = self._fit_job(cell, probe, random)
        return self._graph.add(job, *self._title(cell, probe, random)).output

    def _parser(self, cell: CellKey, probe: ProbeMethod, random: bool) -> Job:
        if probe.reads != "model":
            fit = self._fit_job(cell, probe, random)
            return StructuralProbeJob(**dict(fit), study_seed=self._planning.seed)
        model = self._models.model(self._models.random_twin(cell.member.name) if random else cell.member.name)
        job = ParsingJob(
            manifest=model.manifest,
            model_path=model.path,
            texts=self._texts(cell.dataset),
            labels=self._labels(cell.dataset),
            seen=self._seen_in_training(cell.dataset),
            concept=self._concept(cell),
            score_seen=self._score_seen(cell.dataset),
            layers=self._experiment.layers,
            rows=self._row_settings(cell, RowSettings("word", "mean")),
            random_model=random,
            study_seed=self._planning.seed,
            compute=self._planning.compute,
            subject=self._subject(cell),
            about=self._about(cell, probe.label, random),
        )
        if isinstance(probe, PerturbedMasking):
            return PerturbedMaskingJob(**dict(job), sentences=probe.sentences, max_words=probe.max_words)
        return AttentionJob(**dict(job))

    def _measure(self, cell: CellKey, probe: ProbeMethod, measure: OfProbe, random: bool) -> Path:
        fit = self._fit_job(cell, probe, random)
        others = self._having(cell.property) if isinstance(measure, Transfer) else []
        layers: list[Layer] = [*self._experiment.layers, *measure.extra_layers]
        if isinstance(measure, Own):  # nothing tells which layers it reads
            layers += self._models.config(cell.member.name).layers or ["all", HEAD]
        about = self._about(cell, f"{measure.label} of {probe.label}", random)
        monitored = {"false_positive_rate": self._experiment.false_positive_rate} if others else {}
        kind = self._rows_for(probe)
        job = MeasureJob(
            **dict(fit.model_copy(update={"dumps": self._dumps(cell, random, layers, kind), "about": about})),
            tuned_on=self._tuned_on(cell.dataset) if measure.scores_training_rows else [],
            fit=self._probe(cell, probe, random),
            trained_fit=self._probe(cell, probe),
            readable=layers,
            measure=measure.unnamed(),
            arguments=measure.arguments_for(probe, cell.view, cell.dataset) | monitored,
            study_seed=self._planning.seed,
            others={
                name: OtherDataset(
                    dumps=self._dumps(replace(cell, dataset=name), random, kind=kind),
                    labels=self._labels(name),
                    seen=self._seen_in_training(name),
                )
                for name in others
            },
            others_score_seen={name: self._score_seen(name) for name in others},
        )
        return self._graph.add(job, *self._title(cell, probe, random), measure.method).output

    def _direct(self, cell: CellKey, measure: OfRows, random: bool) -> dict[str, Path]:
        experiment, name = self._experiment, cell.member.name
        layers = measure.layers_among(experiment.layers)
        kind = experiment.row_kind if measure.has_property else RowSettings("piece")
        job = RowsMeasureJob(
            dumps=self._dumps(cell, random, [*layers, *measure.extra_layers], kind=kind),
            labels=self._labels(cell.dataset),
            seen=self._seen_in_training(cell.dataset, predicts_words=not measure.has_property),
            tuned_on=self._tuned_on(cell.dataset) if measure.scores_training_rows else [],
            concept=self._concept(cell) if measure.has_property else Concept(""),
            score_seen=self._score_seen(cell.dataset),
            layers=layers,
            measure=measure,
            further_properties=measure.further_properties,
            random_model=random,
            train_share=experiment.train_share,
            seed=self._seed(cell),
            study_seed=self._planning.seed,
            compute=self._planning.compute,
            subject=f"{measure.label} for {self._subject(cell)}",
            about=self._about(cell, measure.label, random),
        )
        if isinstance(measure, OfModel):
            model = self._models.model(self._models.random_twin(name) if random else name)
            texts, rows = self._texts(cell.dataset), self._row_settings(cell, kind)
            job = ModelMeasureJob(**dict(job), texts=texts, rows=rows, manifest=model.manifest, model_path=model.path)
        key = json.dumps({"method": "", "measure": measure.label})
        return {key: self._graph.add(job, *self._title(cell, measure, random)).output}

    def _of_text(self, cell: CellKey) -> CellFiles:
        """Plan what is measured of a model and a dataset, whatever the property."""
        files = defaultdict(dict, self._similarities(cell))
        for measure in self._experiment.measures_of_text:
            files["findings"] |= self._direct(cell, measure, False)
        return dict(files)

    def _similarities(self, cell: CellKey) -> CellFiles:
        """Plan the similarities of the model with itself, with its random twin, and with each later model."""
        experiment, model = self._experiment, cell.member.name
        # Two tokenizers share words, but not pieces.
        kind = RowSettings("word", "mean") if experiment.rows == "piece" else experiment.row_kind
        others = [(model, random) for random in self._random_choices(cell)]
        others += [(later.name, False) for later in self._members[self._members.index(cell.member) + 1 :]]
        files: CellFiles = defaultdict(dict)
        for measure, (other, random) in product(experiment.similarities, others):
            rows = cell.dataset, cell.split, cell.view, kind, experiment.layers
            job = SimilarityJob(
                dumps=(self._models.dump(model, *rows), self._models.dump(other, *rows, random)),
                labels=self._data.split(cell.dataset, cell.split).labels,
                measure=measure,
                layers=experiment.layers,
                random_model=random,
                seed=self._planning.seed,
                compute=self._planning.compute,
                subject=self._subject(cell),
                about=self._about(cell, f"{measure.label} with {self._models.shown(other, random)}"),
            )
            title = [*self._title(cell, measure), self._models.model(other).title, "random" if random else ""]
            key = json.dumps({"measure": measure.label, "versus": other})
            files["random_findings" if random else "findings"][key] = self._graph.add(job, *title).output
        return dict(files)


@workload.register
def _of_measure(job: MeasureJob, sizes: Sizes) -> Workload:
    streams = not (job.concept.rows or isinstance(job.measure, Own))  # a user's measure is given arrays
    return sizes.fit(job, PROBE_OPERATIONS, streams, stacks=job.method.reads == "stack")


@workload.register
def _of_rows(job: RowsMeasureJob, sizes: Sizes) -> Workload:
    dumps = [sizes.maker(path, DumpJob) for path in job.dumps.values()]
    numbers = sum(sizes.rows(dump.text, dump.rows) for dump in dumps) * sizes.width(job.layers, dumps[0].manifest)
    layers = sizes.layers(job.layers, dumps[0].manifest)
    fit = Workload(PROBE_OPERATIONS * numbers * layers, 16 * numbers)
    if not (isinstance(job, ModelMeasureJob) and isinstance(job.measure, OfModel)):
        return fit
    tokens = sum(sizes.rows(text, job.rows[split]) for split, text in job.texts.items())
    model = sizes.model(job.manifest)
    logits = job.measure.predictions(layers, tokens) * model["vocabulary"] * (2 * model["width"] + SOFTMAX_OPERATIONS)
    fit = fit._replace(operations=fit.operations + logits)
    return sizes.passes(job, job.measure.passes(layers) * tokens, *job.texts.values(), copies=4, more=fit)


@workload.register
def _of_similarity(job: SimilarityJob, sizes: Sizes) -> Workload:
    dump = sizes.maker(job.dumps[0], DumpJob)
    numbers = 2 * sizes.rows(dump.text, dump.rows) * sizes.model(dump.manifest)["width"]
    return Workload(PROBE_OPERATIONS * numbers * sizes.layers(job.layers, dump.manifest), 16 * numbers)


@workload.register
def _of_parsing(job: ParsingJob, sizes: Sizes) -> Workload:
    tokens = sum(sizes.tokens(text, job.rows[split]) for split, text in job.texts.items())
    return sizes.passes(job, MASKED * tokens, *job.texts.values())
