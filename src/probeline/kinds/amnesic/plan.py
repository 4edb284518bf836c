"""Plan an amnesic experiment: its checks, its erasers, and the behaviour under each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from probeline.behaviours.minimal_pairs_settings import MinimalPairs
from probeline.behaviours.word_prediction_settings import WordPrediction
from probeline.corpus.concept import Concept, OtherProperties
from probeline.corpus.shares import Split
from probeline.corpus.tasks import CLASSES
from probeline.erasers.direction_settings import Direction
from probeline.erasers.inlp_settings import Inlp
from probeline.erasers.leace_settings import Scrubbing
from probeline.erasers.settings import FitSettings
from probeline.erasers.steering_settings import Steering
from probeline.jobs.fit_jobs import EraserJob, ScrubbingJob
from probeline.jobs.job import Check
from probeline.jobs.planning.data import PlannedSplit
from probeline.jobs.workload import EDITED_BYTES, MASKED, PROBE_OPERATIONS, Sizes, Workload, workload
from probeline.kinds.amnesic.check_jobs import (
    AmnesicModelCheck,
    BehaviourCodeCheck,
    ClassNeeds,
    DirectionCheck,
    EraserCodeCheck,
    FittedWordsCheck,
    PropertyCheck,
    ScoredLabelsCheck,
    UnseenTextCheck,
)
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.fits import Fit, with_stand_ins
from probeline.kinds.amnesic.jobs import InterventionJob
from probeline.kinds.amnesic.nonlinear_jobs import NonlinearJob, ScrubbedNonlinearJob
from probeline.kinds.amnesic.table_job import AmnesicTableJob
from probeline.kinds.shared.jobs import CellFiles
from probeline.kinds.shared.plan import CellKey, CellsPlan
from probeline.kinds.shared.planning import Planning
from probeline.kinds.shared.probe_check_job import ProbeCodeCheck
from probeline.models.config import Member
from probeline.probes.linear_settings import Linear
from probeline.probes.settings import ProbeMethod
from probeline.probes.sklearn_estimator_settings import Sklearn
from probeline.settings.method import Own
from probeline.sites import HEAD


def plan_table(name: str, experiment: AmnesicExperiment, planning: Planning) -> AmnesicTableJob:
    return AmnesicPlan(name, experiment, planning).table()


class ScoredText(NamedTuple):
    """The text on which the behaviour is measured."""

    dataset: str
    split: Split
    files: PlannedSplit


class AmnesicPlan(CellsPlan[AmnesicExperiment]):
    def table(self) -> AmnesicTableJob:
        experiment, planning = self._experiment, self._planning
        scored = {name: self._scored(name) for name in experiment.datasets}
        first = scored[experiment.datasets[0]]
        labels = {first.dataset: {str(first.split): first.files.labels}} | {name: self._labels(name) for name in scored}
        cells = self.cells(self._members, experiment.probe_seeds)
        checks = [*self._tuned_text_checks(), *self._model_checks(), *self._data_checks(), *self._code_checks()]
        return AmnesicTableJob(
            checks=checks + self._models.training_checks(member.name for member in self._members),
            manifests=planning.manifests(self._members),
            labels=labels,
            results=[self._fits(cell) for cell in cells],
            cells=[cell.columns() for cell in cells],
            experiment=experiment,
            seed=planning.seed,
            models=planning.descriptions(self._members),
            datasets={name: self._data.describe(name) for name in labels},
            scored={name: (text.dataset, text.split) for name, text in scored.items()},
            other_properties={name: self._other_properties(name) for name in experiment.datasets},
        )

    def _scored(self, fitted_on: str) -> ScoredText:
        part = self._scored_part(self._experiment.apply_to or fitted_on)
        return ScoredText(part.dataset, part.split, self._data.split(*part))

    def fitted_on(self, *datasets: str) -> list[Path]:
        """Return the labels files that the erasers of `datasets` (by default, of all) are trained or tuned on."""
        return [file for name in datasets or self._experiment.datasets for file in [*self._labels(name).values()][:-1]]

    def _seen_by_eraser(self, dataset: str) -> list[Path]:
        """Return the labels files whose texts are left out when the behaviour is measured.

        If the eraser's own dataset is scored, its dev file is not among them: a text in both dev and test stays in
        test.
        """
        fitted_on = self.fitted_on(dataset)[: 1 if self._scored(dataset).dataset == dataset else None]
        return fitted_on + self._seen_in_training(dataset, self._experiment.behaviour.predicts_text)

    def _model_checks(self) -> Iterator[Path]:
        experiment = self._experiment
        for member in self._members:
            model, subject = self._models.model(member.name), f"experiments.{self._name}, model '{member.name}'"
            check = AmnesicModelCheck(
                manifest=model.manifest,
                needs=self._model_needs(),
                dumped=self._models.config(member.name).layers,
                behaviour=experiment.task.behaviour,
                probed_layers=experiment.probed_layers or [],
                subject=subject,
            )
            yield self._graph.add(check, model.title).output
            for eraser in experiment.erasers:
                if isinstance(eraser, Direction):
                    job = DirectionCheck(
                        manifest=model.manifest, method=eraser.unnamed(), layers=experiment.layers, subject=subject
                    )
                    yield self._graph.add(job, model.title, "direction").output

    def _data_checks(self) -> Iterator[Path]:
        experiment = self._experiment
        for dataset in experiment.datasets:
            training, scored = self._data.split(dataset, "train"), self._scored(dataset)
            for property in experiment.properties:
                yield self._graph.add(self._property_check(dataset, property), training.title, property).output
            if experiment.fit_at:
                subject = f"experiments.{self._name}, dataset '{dataset}'"
                yield self._graph.add(
                    FittedWordsCheck(labels=training.labels, at=experiment.at or [], subject=subject), training.title
                ).output
            for check in self._checks_of_scored(dataset, scored) if experiment.has_behaviour else ():
                yield self._graph.add(check, scored.files.title).output

    def _property_check(self, dataset: str, property: str) -> PropertyCheck:
        experiment, config = self._experiment, self._datasets[dataset]
        classes = ClassNeeds(
            max_tokens=config.max_tokens.get("train"),
            max_masked_rows=config.max_masked_rows.get("train") if "masked" in experiment.views else None,
            toward=[eraser.toward for eraser in experiment.erasers if isinstance(eraser, Steering)],
            balanced=any(isinstance(eraser, Inlp) and eraser.balanced for eraser in experiment.erasers),
        )
        return PropertyCheck(
            labels=self._labels(dataset),
            seen=self._seen_in_training(dataset),
            property=property,
            quantities=config.continuous or [],
            by_sentence=experiment.rows == "sentence",
            given=experiment.given,
            classes=classes,
            score_seen=self._score_seen(dataset),
            subject=f"dataset '{dataset}'",
        )

    def _checks_of_scored(self, dataset: str, scored: ScoredText) -> Iterator[Check]:
        experiment, labels = self._experiment, scored.files.labels
        seen, subject = self._seen_by_eraser(dataset), f"experiments.{self._name}, dataset '{scored.dataset}'"
        if len(seen) > 1 or scored.dataset != dataset:  # Otherwise the check of the property has already covered this.
            yield UnseenTextCheck(
                labels=labels, seen=seen, score_seen=self._score_seen(scored.dataset), subject=subject
            )
        probed = (
            experiment.properties if experiment.probed_layers and (experiment.apply_to or experiment.target) else []
        )
        if experiment.target or experiment.group_by or experiment.at or probed:
            for manifest in self._planning.manifests(self._members).values():
                yield ScoredLabelsCheck(
                    manifest=manifest,
                    labels=labels,
                    task=experiment.task,
                    at=experiment.at or [],
                    probed_properties=probed,
                    subject=subject,
                )

    def _code_checks(self) -> Iterator[Path]:
        subject, behaviour = f"experiments.{self._name}", self._experiment.behaviour
        for eraser in self._experiment.erasers:
            if isinstance(eraser, Own):
                job = EraserCodeCheck(method=eraser.unnamed(), subject=f"{subject}, eraser '{eraser.label}'")
                yield self._graph.add(job, "eraser").output
        if isinstance(behaviour, Own):
            check = BehaviourCodeCheck(method=behaviour.unnamed(), subject=f"{subject}, behaviour '{behaviour.label}'")
            yield self._graph.add(check, "behaviour").output
        yield from self._probe_checks()

    def _probe_checks(self) -> Iterator[Path]:
        experiment = self._experiment
        tasks = {self._datasets[name].task_of(key) for name, key in product(experiment.datasets, experiment.properties)}
        for probe, task in product(experiment.nonlinear_probes, sorted(tasks)):
            if isinstance(probe, Own | Sklearn):
                check = ProbeCodeCheck(
                    method=probe.unnamed(),
                    task=task,
                    variants=[probe.arguments],
                    needing_probabilities=["nonlinear_probes"] * (task == CLASSES),
                    subject=f"experiments.{self._name}, probe '{probe.label}'",
                )
                yield self._graph.add(check, probe.method).output

    def _other_properties(self, name: str) -> OtherProperties:
        dataset = self._datasets[name]
        ignored = dataset.split_column, dataset.split_by, "ner_tag"
        return OtherProperties(tuple(dataset.continuous or ()), ignored, self._experiment.rows == "sentence")

    def _erased_concept(self, cell: CellKey, fit: Fit) -> Concept:
        return replace(self._concept(cell), given=self._experiment.given, at=fit.at)

    def _fits(self, cell: CellKey) -> CellFiles:
        files: CellFiles = defaultdict(dict, erasers={}, behaviours={}, probes={})
        if cell.property and not self._concept(cell).continuous:
            files["probes"]["linear"] = self._graph.add(
                self._probe_job(cell, Linear()), *self._title(cell, Linear())
            ).output
        for fit in with_stand_ins(self._experiment):
            prefix = "stand_in_" if fit.stands_in else ""
            files[f"{prefix}erasers"][fit.name] = eraser = self._eraser(cell, fit)
            for name, probe in fit.nonlinear_probes(self._experiment).items():
                files["nonlinear"][name] = self._nonlinear(cell, fit, probe, eraser)
            if self._experiment.has_behaviour:
                files[f"{prefix}behaviours"][fit.name] = self._intervention(cell, fit, eraser)
        return dict(files)

    def erasers_of(self, member: Member) -> Iterator[tuple[CellKey, str, Path]]:
        """Yield each cell of the first probe seed with each eraser's name and file, for another experiment to use."""
        for cell, method in product(self.cells([member], 1), self._experiment.erasers):
            yield cell, method.label, self._eraser(cell, Fit(method))

    def _eraser(self, cell: CellKey, fit: Fit) -> Path:
        experiment, method = self._experiment, fit.method
        settings = FitSettings(
            seed=self._seed(cell),
            held_back=experiment.held_back,
            placebos=experiment.placebos_of(method),
            with_control="control_task" in experiment.controls and not fit.stands_in,
            erases=method.erases,
        )
        job = (ScrubbingJob if isinstance(method, Scrubbing) else EraserJob)(
            **self._rows_of(cell, fit),
            method=method.unnamed(),
            fit=settings,
            other_properties=self._other_properties(cell.dataset),
            subject=self._subject(cell),
            about=self._about(cell, fit.name),
        )
        return self._graph.add(job, *self._title(cell, method)).output

    def _nonlinear(self, cell: CellKey, fit: Fit, probe: ProbeMethod, eraser: Path) -> Path:
        job = (ScrubbedNonlinearJob if isinstance(fit.method, Scrubbing) else NonlinearJob)(
            **self._rows_of(cell, fit),
            eraser=eraser,
            method=probe.for_task(self._datasets[cell.dataset].task_of(cell.property)).unnamed(),
            held_back=self._experiment.held_back,
            seed=self._seed(cell),
            subject=f"{self._subject(cell)}, probe '{probe.label}'",
            about=self._about(cell, f"{fit.name}: {probe.label}"),
        )
        return self._graph.add(job, *self._title(cell, fit.method), probe.method).output

    def _rows_of(self, cell: CellKey, fit: Fit) -> dict[str, Any]:
        """The fields that give a job the rows of an eraser, so that all its tests get the same."""
        fields: dict[str, Any] = {
            "dumps": self._dumps(cell),
            "labels": self._labels(cell.dataset),
            "seen": self._seen_in_training(cell.dataset),
            "tuned_on": self._tuned_on(cell.dataset),
            "concept": self._erased_concept(cell, fit),
            "score_seen": self._score_seen(cell.dataset),
            "layers": self._experiment.layers,
            "compute": self._planning.compute,
        }
        if isinstance(fit.method, Scrubbing):
            model, rows = self._models.model(cell.member.name), self._row_settings(cell, self._experiment.row_kind)
            fields.update(manifest=model.manifest, model_path=model.path, texts=self._texts(cell.dataset), rows=rows)
        return fields

    def _intervention(self, cell: CellKey, fit: Fit, eraser: Path) -> Path:
        experiment, scored, model = self._experiment, self._scored(cell.dataset), self._models.model(cell.member.name)
        protocol = fit.protocol(experiment, elsewhere=scored.dataset != cell.dataset)
        is_dumped = (
            isinstance(experiment.behaviour, WordPrediction)
            and experiment.rows == "piece"
            and scored.dataset == cell.dataset
        )
        is_dumped &= experiment.layers == [HEAD] == (experiment.probed_layers or [HEAD])
        trains = protocol.restored or protocol.test_holding
        job = InterventionJob(
            manifest=model.manifest,
            model_path=model.path,
            eraser=eraser,
            text=scored.files.text,
            labels=scored.files.labels,
            seen=self._seen_by_eraser(cell.dataset),
            dump=self._dumps(cell)[scored.split] if is_dumped else None,
            training_dump=self._dumps(cell)["train"] if trains else None,
            training_labels=self._labels(cell.dataset)["train"] if trains else None,
            task=experiment.task,
            protocol=protocol,
            concept=self._erased_concept(cell, fit),
            rows=self._models.row_settings(scored.dataset, scored.split, cell.view, experiment.row_kind),
            seed=self._seed(cell),
            score_seen=self._score_seen(scored.dataset),
            compute=self._planning.compute,
            subject=self._subject(cell),
            about=self._about(cell, fit.name) | {"dataset": scored.dataset, "split": scored.split},
        )
        return self._graph.add(job, *self._title(cell, fit.method)).output


@workload.register
def _of_nonlinear(job: NonlinearJob, sizes: Sizes) -> Workload:
    # A probe's job makes two fits on all rows. This one makes six, on under two thirds of the held-back rows.
    fits = sizes.fit(job, 2 * job.held_back * PROBE_OPERATIONS, streams=not isinstance(job, ScrubbedNonlinearJob))
    if not isinstance(job, ScrubbedNonlinearJob):
        return fits
    passes = workload(sizes.maker(job.eraser, ScrubbingJob), sizes)
    return Workload(fits.operations + passes.operations, fits.bytes + passes.bytes)


@workload.register
def _of_intervention(job: InterventionJob, sizes: Sizes) -> Workload:
    eraser, protocol = sizes.maker(job.eraser, EraserJob), job.protocol
    edits = (1 + protocol.draws * len(protocol.controls) + 2 * eraser.fit.placebos) * max(len(protocol.at), 1)
    model, rows = sizes.model(job.manifest), sizes.rows(job.text, job.rows)
    held = min(4 * model["width"] * rows * edits, EDITED_BYTES, 1e6 * job.compute.memory_mb)
    if job.dump:  # the logits of an edit of low rank follow from those without it
        per_logit = 200 + 1.2 * model["width"] * eraser.method.iterative
        return sizes.passes(job, 0, job.text, more=Workload(per_logit * model["vocabulary"] * rows * edits, held))
    layers = sizes.layers(eraser.layers, job.manifest)
    above = sum(1 - sizes.depth_share(layer, job.manifest) for layer in eraser.layers)
    above += model["depth"] / 2 * sum("all" in str(layer) for layer in eraser.layers)
    tokens = sizes.tokens(job.text, job.rows) * (1 + above * edits)
    predicted = rows * isinstance(job.task.behaviour, WordPrediction)
    if isinstance(job.task.behaviour, MinimalPairs):  # a causal model skips the pieces that both sentences start with
        tokens, predicted = (MASKED * tokens, 2 * rows) if model["kind"] != "causal" else (tokens, 0.3 * rows)
    logits = model["vocabulary"] * predicted * layers * edits
    return sizes.passes(job, tokens, job.text, more=Workload(2 * model["width"] * logits, held))
