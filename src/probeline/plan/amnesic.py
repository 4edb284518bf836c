"""The jobs of an amnesic experiment: erasers, and the behaviour under them."""

from collections import defaultdict
from itertools import product
from typing import Any

from probeline.config.amnesic import At
from probeline.config.experiments import AmnesicExperiment
from probeline.config.layers import HEAD
from probeline.config.methods import Inlp, Leace, Scrubbing, Steering
from probeline.config.probes import Linear, Ridge
from probeline.config.shares import Split
from probeline.plan.experiments import DIVISION_CHECKS, CellKey, ExperimentPlan
from probeline.plan.fits import Fit, fits_of, stand_in_for, table_settings

_CHECKS = "probeline.experiments.amnesic_check"


class AmnesicPlan(ExperimentPlan):
    _experiment: AmnesicExperiment
    model_needs = (*ExperimentPlan.model_needs, "behaviour", "probed_layers")

    def _scored(self, dataset: str) -> tuple[str, Split, dict[str, str]]:
        """The dataset, split and files on which the behaviour is measured, for an eraser fitted on `dataset`."""
        name = self._experiment.apply_to or dataset
        own = self._study.datasets[name]
        if own.is_one_file and not own.split_column and name not in self._experiment.datasets:
            return name, "test", self._sources.corpus(name, "test", whole=True)
        return name, self._split(name), self._sources.corpus(name, self._split(name))

    def _all_labels(self) -> dict[str, dict[str, str]]:
        name, split, corpus = self._scored(self._experiment.datasets[0])
        return {name: {str(split): corpus["labels"]}} | super()._all_labels()

    def _table_settings(self) -> dict[str, Any]:
        scored = {name: self._scored(name)[:2] for name in self._experiment.datasets}
        return {"scored": scored} | table_settings(self._experiment)

    def _property_needs(self, dataset: str, property: str) -> dict[str, Any]:
        experiment, caps = self._experiment, self._study.datasets[dataset]
        classes = {
            "max_tokens": caps.max_tokens.get("train"),
            "max_masked_rows": caps.max_masked_rows.get("train") if "masked" in experiment.views else None,
            "toward": [eraser.toward for eraser in experiment.erasers if isinstance(eraser, Steering)],
            "balanced": any(isinstance(eraser, Inlp) and eraser.balanced for eraser in experiment.erasers),
        }
        needs = {
            "property": property,
            "quantities": caps.continuous or [],
            "by_sentence": experiment.rows == "sentence",
        }
        return needs | {"erasure": {"given": experiment.given, "classes": classes}}

    def _checks(self) -> list[str]:
        experiment, checks = self._experiment, list(self._training_checks())
        models = [member.name for member in self._sources.members(experiment)]
        for name in models:
            network, context = self._sources.model(name), {"subject": f"experiments.{self._name}, model '{name}'"}
            settings: dict[str, Any] = {"experiment": experiment.model_dump(mode="json", include={*self.model_needs})}
            settings |= {"dumped": self._sources.config(name).layers}
            inputs = {"manifest": network["manifest"]}
            checks.append(self._graph.check(f"{_CHECKS}:of_model", [network["title"]], inputs, settings, context))
        for name, property in product(experiment.datasets, experiment.properties):
            title, context = [self._sources.corpus(name, "train")["title"], property], {"subject": f"dataset '{name}'"}
            labels = {"labels": self._labels(name), "seen": self._seen_in_training(name)}
            settings = {"needs": self._property_needs(name, property), "score_seen": self._score_seen(name)}
            checks.append(self._graph.check(f"{_CHECKS}:of_property", title, labels, settings, context))
        for dataset in experiment.datasets if experiment.behaviour != "none" else []:
            name, _, corpus = self._scored(dataset)
            if len(seen := self._seen_by_eraser(dataset)) > 1 or name != dataset:  # else that check has seen to it
                labels, settings = {"labels": corpus["labels"], "seen": seen}, {"score_seen": self._score_seen(name)}
                context = {"subject": f"experiments.{self._name}, dataset '{name}'"}
                checks.append(
                    self._graph.check(f"{DIVISION_CHECKS}:of_scored_text", [corpus["title"]], labels, settings, context)
                )
        for dataset in experiment.datasets if experiment.fit_at else []:
            corpus, context = (
                self._sources.corpus(dataset, "train"),
                {"subject": f"experiments.{self._name}, dataset '{dataset}'"},
            )
            settings = experiment.model_dump(mode="json", include={"at"})
            checks.append(
                self._graph.check(
                    f"{_CHECKS}:of_training_text", [corpus["title"]], {"labels": corpus["labels"]}, settings, context
                )
            )
        needs = experiment.model_dump(mode="json", include={"target", "classes", "group_by", "at"})
        needs["probed_properties"] = (
            experiment.properties if experiment.probed_layers and (experiment.apply_to or experiment.target) else []
        )
        for model, dataset in product(models, experiment.datasets) if any(needs.values()) else []:
            name, _, corpus = self._scored(dataset)
            inputs = {"manifest": self._sources.model(model)["manifest"], "scored": corpus["labels"]}
            context = {"subject": f"experiments.{self._name}, dataset '{name}'"}
            procedure, settings = f"{_CHECKS}:of_scored_text", {"experiment": needs}
            checks.append(self._graph.check(procedure, [corpus["title"]], inputs, settings, context))
        return checks

    def fitted_on(self, *datasets: str) -> list[str]:
        """The labels files that the erasers of these datasets, or else of all, are trained or tuned on."""
        return [file for name in datasets or self._experiment.datasets for file in [*self._labels(name).values()][:-1]]

    def _seen_by_eraser(self, dataset: str) -> list[str]:
        """The labels files whose texts the behaviour is not measured on. A dataset's dev gives way to its test."""
        fitted_on = self.fitted_on(dataset)[: 1 if self._scored(dataset)[0] == dataset else None]
        return fitted_on + self._seen_in_training(dataset, self._experiment.behaviour == "word_prediction")

    def _erased_concept(self, cell: CellKey, at: At | None = None) -> dict[str, Any]:
        return self._concept(cell) | {"given": self._experiment.given} | ({"at": at.model_dump()} if at else {})

    def _fits(self, cell: CellKey) -> dict[str, dict[str, str]]:
        files: dict[str, dict[str, str]] = defaultdict(dict, erasers={}, behaviours={})
        files["probes"] = {} if self._erased_concept(cell)["continuous"] else {"linear": self._probe(cell, Linear())}
        listed = fits_of(self._experiment)
        for fit in [*listed, *filter(None, (stand_in_for(fit, self._experiment) for fit in listed))]:
            role = "stand_in_" * fit.stands_in
            files[f"{role}erasers"][fit.name] = eraser = self.eraser(cell, fit)
            if self._experiment.behaviour != "none":
                files[f"{role}behaviours"][fit.name] = self._intervention(cell, fit, eraser)
        return dict(files)

    def eraser(self, cell: CellKey, fitted: Fit) -> str:
        experiment, sources, dataset, method = self._experiment, self._sources, cell["dataset"], fitted.method
        columns = self._study.datasets[dataset]
        fit: dict[str, Any] = {"seed": self._seed(cell), "held_back": experiment.held_back}
        fit["placebos"] = experiment.placebos_of(method)
        fit |= {"with_control": "control_task" in experiment.controls and not fitted.stands_in, "erases": method.erases}
        fit |= {"continuous": columns.continuous or [], "ignored": [columns.split_column, columns.split_by, "ner_tag"]}
        # Fresh probes and INLP's classifiers run with the linear probe's defaults, so those are settings too.
        settings = self._method(method) | {"concept": self._erased_concept(cell, fitted.at), "fit": fit}
        settings |= {"linear_probe": Linear().settings, "score_seen": self._score_seen(dataset)}
        rule, inputs = "eraser", self._rows(cell, splits := self._splits(dataset))
        inputs["tuned_on"] = self._tuned_on(cell["model"], dataset)
        if isinstance(method, Scrubbing):
            rule, inputs["manifest"] = "scrubbing", sources.model(cell["model"])["manifest"]
            inputs["texts"] = {split: sources.corpus(dataset, split)["text"] for split in splits}
            settings["rows"] = {
                split: sources.row_settings(dataset, split, cell["view"], experiment.row_kind) for split in splits
            }
        title, context = self._title(cell, method), self._context(cell)
        code = [method.implementation, *[Leace.implementation] * bool(fit["placebos"])]  # it tests each deal
        return self._graph.add(rule, title, inputs, settings, context, code)["eraser"]

    def _intervention(self, cell: CellKey, fit: Fit, eraser: str) -> str:
        experiment, method = self._experiment, fit.method
        name, split, corpus = self._scored(cell["dataset"])
        inputs: dict[str, Any] = {"eraser": eraser, "manifest": self._sources.model(cell["model"])["manifest"]}
        inputs |= {"text": corpus["text"], "labels": corpus["labels"], "seen": self._seen_by_eraser(cell["dataset"])}
        same_rows = experiment.behaviour == "word_prediction" and experiment.rows == "piece" and name == cell["dataset"]
        if same_rows and experiment.layers == [HEAD] == (experiment.probed_layers or [HEAD]):
            inputs["dump"] = self._rows(cell, [split])["dumps"][split]
        settings = experiment.model_dump(mode="json", include={"behaviour", "target", "classes", "group_by", "draws"})
        settings |= fit.measured(experiment, name != cell["dataset"]) | {
            "concept": self._erased_concept(cell, fit.at),
            "rows": self._sources.row_settings(name, split, cell["view"], experiment.row_kind),
            "seed": self._seed(cell),
            "score_seen": self._score_seen(name),
        }
        if settings["probed_layers"] or settings["test_holding"]:
            settings |= {"linear_probe": Linear().settings, "ridge_probe": Ridge().settings}
        if settings["restored"] or settings["test_holding"]:
            training = self._rows(cell, ["train"])
            inputs["training"] = {"dump": training["dumps"]["train"], "labels": training["labels"]["train"]}
        title, context = self._title(cell, method), self._context(cell)
        return self._graph.add("intervention", title, inputs, settings, context)["behaviour"]
