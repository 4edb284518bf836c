"""An experiment of `kind: probe`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from probeline import limits
from probeline.corpus.class_names import Property
from probeline.corpus.config import Dataset
from probeline.corpus.shares import Split
from probeline.corpus.tasks import CLASSES, NUMBERS, TITLES, TREE, TREES
from probeline.exhibits.config import Exhibit
from probeline.kinds.shared.config import OnActivations, Scope
from probeline.measures.direct import OfModel, OfRows
from probeline.measures.pareto_settings import Pareto
from probeline.measures.registry import PROBE_MEASURES, MeasureChoice
from probeline.measures.scores_settings import Monitor
from probeline.measures.settings import OfProbe
from probeline.measures.similarity_settings import Similarity
from probeline.measures.transfer_settings import Transfer
from probeline.models.given.config import Activations
from probeline.models.given.pairing import require_vectors
from probeline.probes.linear_settings import Linear
from probeline.probes.registry import PROBES, ProbeChoice
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Method, Own, require_distinct_names
from probeline.settings.section import BadKey, Several, require_known
from probeline.sites import Layers, is_plain

_DIRECT = [kind for kind in PROBE_MEASURES.values() if issubclass(kind, OfRows)]
_DIRECT_FIGURES = dict.fromkeys(kind.figure() for kind in _DIRECT)


class ProbeExperiment(OnActivations):
    """Is the property encoded? Probes by layer, with baselines and a control task."""

    tables = (
        "best_layers",
        "further_measures",
        "probe_seeds",
        "transfer_matrix",
        "transfer_auroc_matrix",
        "transfer_recall",
        "transfer_false_positives",
        *(f"{name}_table" for name in _DIRECT_FIGURES),
        *(f"{kind.figure()}_examples" for kind in _DIRECT if kind.has_examples),
    )
    figures = (
        *("accuracy", "auroc", "monitor", "head_map", "transfer_auroc"),
        *("r2", "macro_f1", "compression", "information_gain", "conditional_information", "trees"),
        *("models", "all_models", "compared", "labels", "transfer", "seeds", "checkpoints", "training_size"),
        *("mix", "learning_curve", "units", "pareto", "ranking", "similarity", "tree", "heads"),
        *_DIRECT_FIGURES,
    )

    kind: Literal["probe"]
    layers: Layers = Field(default=["all"])
    """`all` (0, the embeddings, to the last block), numbers (-1 is the last), or other [sites](models.md#sites)."""
    rows: Literal["word", "piece", "sentence", "span", "pair"] = "word"
    """`word`, `piece` (which inherits its word's label), `sentence`, `span`, or a `pair` of words or spans."""
    probes: Several[ProbeChoice] = Field(default=[Linear()])
    """Each a name, or a `method` with settings. Each runs on the properties that it can predict."""
    measures: Several[MeasureChoice] | None = None
    """Written like `probes`. The task's own scores and the control task are reported in any case."""
    random_model: bool = True
    """Also probe the same architecture with random weights. This doubles the work."""
    train_share: float = Field(default=1, gt=0, le=1)
    """The share of training sentences that a probe is fitted on, drawn by its seed."""
    folds: int | None = Field(default=None, ge=3, le=limits.REPEATS)
    """[Cross-validate](probing.md#small-datasets) with this many folds, so that every row is scored. 10 is usual."""
    apply_to: str | None = None
    """The dataset on which the probes are scored, if not the one fitted on. A single file is used whole."""
    skylines: dict[Property, float | str] = Field(default={})
    """By property: a published score in per cent, or a model fine-tuned on it, whose last layer is probed."""

    @model_validator(mode="before")
    @classmethod
    def _under_the_right_key(cls, data: Any) -> Any:
        for key, other, names in (("probes", "measures", PROBE_MEASURES), ("measures", "probes", PROBES)):
            given = data.get(key) if isinstance(data, dict) else []
            for name in given if isinstance(given, list) else [given]:
                if isinstance(name, str) and name in names and name != "own":
                    raise BadKey(f"'{name}' belongs under `{other}`. Move it there.", key)
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_distinct_names(self.probes, "probes")
        names = [measure.label for measure in self.measures or []]
        if twice := [place for place, name in enumerate(names) if name in names[:place]]:
            raise BadKey(f"'{names[twice[0]]}' is here twice. Give it another experiment.", "measures", twice[0])
        if self.rows in ("span", "pair") and ("masked" in self.views or self.label_of == "next" or self.pool == "cls"):
            raise BadKey(f"{self.rows} rows are made of unmasked words. Remove `views`, `label_of` or `pool`.", "rows")
        if self.transfers and len(self.datasets) < 2:
            raise BadKey("`transfer` compares datasets. Name two or more.", "datasets")
        if any(probe.reads == "stack" for probe in self.probes) and (
            not all(map(is_plain, self.layers)) or ("all" not in self.layers and len(self.layers) < 2)
        ):
            raise BadKey(
                "`layer_mix` needs two or more layers, and not `head` or other sites. Write `layers: all`.", "layers"
            )
        for place, probe in enumerate(self.probes):
            if probe.reads == "pieces" and self.rows != "sentence":
                raise BadKey(f"`{probe.label}` pools the pieces of a text. Write `rows: sentence`.", "probes", place)
        for property, skyline in self.skylines.items():
            require_known("property", property, self.properties, "skylines", property)
            if not isinstance(skyline, str) and not 1 < skyline <= 100:
                raise BadKey("write a published score in per cent, as in 97.3.", "skylines", property)
            if not isinstance(skyline, str) and len(self.datasets) > 1:
                raise BadKey("a published score is that of one dataset. Name only that one.", "skylines", property)
        self._require_valid_ladder()
        return self

    @model_validator(mode="after")
    def _scored_one_way(self) -> Self:
        if self.apply_to and self.transfers:
            raise BadKey("`transfer` scores every dataset already. Remove one of the two.", "apply_to")
        if self.apply_to in self.datasets:
            raise BadKey("this dataset is only scored, so it cannot be among `datasets`. Remove it there.", "apply_to")
        if self.apply_to and self.measures_of_text:
            name = self.measures_of_text[0].label
            raise BadKey(f"`{name}` is scored on the dataset that it reads. Give it another experiment.", "apply_to")
        if not self.folds:
            return self
        for key in ("apply_to", "split", "train_share"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise BadKey("with `folds`, every row is trained on and scored in turn. Remove one of the two.", key)
        for place, probe in enumerate(self.probes):
            if probe.reads not in ("layer", "pieces") or TREES in probe.tasks:
                raise BadKey(f"`{probe.label}` is not cross-validated. Remove it, or `folds`.", "probes", place)
        for place, measure in enumerate(self.measures or []):
            if isinstance(measure, Similarity | Own | Monitor | OfRows) or getattr(measure, "refits", False):
                raise BadKey(f"`{measure.label}` is not cross-validated. Remove it, or `folds`.", "measures", place)
        return self

    def _require_valid_ladder(self) -> None:
        for place, measure in enumerate(self.measures or []):
            for rung in (measure.ladder or []) if isinstance(measure, Pareto) else []:
                for probe in (candidate for candidate in self.probes if all(map(candidate.takes, rung))):
                    try:
                        probe.changed(rung)
                    except ValidationError as error:
                        cause = error.errors()[0]["msg"].replace("Input", "the value")
                        raise BadKey(f"in {rung}, {cause}. Correct it.", "measures", place, "ladder") from error

    def require_fit(self, scope: Scope, *at: str) -> None:
        super().require_fit(scope, *at)
        require_compatible(self, scope.datasets, *at)
        for place, measure in enumerate(self.measures or []):
            further = measure.further_properties if isinstance(measure, OfRows) else []
            for property, name in product(further, self.named_datasets):
                scope.datasets[name].require_probed(property, self.rows, *at, "measures", place)
        if self.apply_to:
            self._require_scorable(self.apply_to, scope, *at, "apply_to")
        for property, skyline in self.skylines.items():
            if isinstance(skyline, str):
                self._require_skyline(skyline, property, scope, *at)

    def _require_scorable(self, name: str, scope: Scope, *at: str) -> None:
        scope.require_corpus(name, *at)
        scored = scope.datasets[name]
        for property in self.properties:
            scored.require_probed(property, self.rows, *at)
            if any(scope.datasets[other].task_of(property) != scored.task_of(property) for other in self.datasets):
                raise BadKey(f"'{property}' is `continuous` in only some of the datasets. Declare it in all.", *at)
        for model in self.named_models:
            if given := scope.models[model].activations:
                keys = ("models", model, "activations", "files", name)
                require_vectors(given, name, scored, self.splits_of(scored)[-1:], *keys)

    def require_shown(self, exhibit: Exhibit, name: str, others: Sequence[Self], *at: str) -> None:
        if not any(isinstance(measure, Own) for measure in self.measures or []):  # which names figures of its own
            super().require_shown(exhibit, name, others, *at)
        if any(bool(other.folds) != bool(self.folds) for other in others):
            raise BadKey("only some of these are cross-validated. Give each its exhibit.", *at, "experiments")

    def splits_of(self, dataset: Dataset) -> list[Split]:
        return ["train"] if self.folds else super().splits_of(dataset)

    def _require_skyline(self, name: str, property: str, scope: Scope, *at: str) -> None:
        keys = (*at, "skylines", property)
        require_known("model", name, sorted(scope.models), *keys)
        self.require_served(name, scope, *at)
        training = scope.models[name].train
        if name in self.models or (training and training.property != property):
            message = f"'{name}' is not fine-tuned on {property}, or is probed here too."
            raise BadKey(f"{message} Name another model, with `train: {{property: {property}}}`.", *keys)
        if len(scope.models[name].members(name, last_only=True)) > 1:
            raise BadKey(f"'{name}' has several seeds. Name a single model.", *keys)
        if self.rows == "piece" or "masked" in self.views:
            raise BadKey("two models need not share their pieces or masked rows. Use unmasked `rows: word`.", *keys)

    def needs_beyond(self, given: Activations) -> Iterator[tuple[str, str, str]]:
        yield from super().needs_beyond(given)
        for probe in self.probes:
            if probe.reads == "model":
                yield "probes", f"`{probe.method}` runs the model", "Remove it"
            if probe.reads == "pieces" and given.vectors == "sentence":
                yield "probes", f"`{probe.method}` reads each piece", "Remove it"
        for measure in self.measures or []:
            if isinstance(measure, OfModel):
                yield "measures", f"`{measure.method}` runs the model", "Remove it"

    @property
    def named_models(self) -> list[str]:
        return [*self.models, *(name for name in self.skylines.values() if isinstance(name, str))]

    @property
    def named_datasets(self) -> list[str]:
        return [*self.datasets, *filter(None, [self.apply_to])]

    @property
    def named_methods(self) -> dict[tuple[str | int, ...], Method]:
        listed: dict[str, Sequence[Method]] = {"probes": self.probes, "measures": self.measures or []}
        return {(key, place): method for key, methods in listed.items() for place, method in enumerate(methods)}

    @property
    def transfers(self) -> bool:
        return any(isinstance(measure, Transfer) for measure in self.measures or [])

    @property
    def false_positive_rate(self) -> float | None:
        """That of the measure `monitor`, if the experiment has it."""
        return next(
            (measure.false_positive_rate for measure in self.measures or [] if isinstance(measure, Monitor)), None
        )

    @property
    def similarities(self) -> list[Similarity]:
        return [measure for measure in self.measures or [] if isinstance(measure, Similarity)]

    @property
    def direct_measures(self) -> list[OfRows]:
        return [measure for measure in self.measures or [] if isinstance(measure, OfRows)]

    @property
    def measures_of_text(self) -> list[OfRows]:
        """Those of them that read no property."""
        return [measure for measure in self.direct_measures if not measure.has_property]

    def probes_for(self, task: str) -> dict[str, ProbeMethod]:
        """Return the probes that can predict `task`, by their name in tables."""
        return {probe.label: probe.for_task(task) for probe in self.probes if task in probe.tasks}

    def measures_for(self, probe: ProbeMethod, task: str) -> Iterator[OfProbe]:
        """Yield the measures that apply to this probe and task and that need a job of their own."""
        for measure in self.measures or []:
            if isinstance(measure, OfProbe) and not measure.obstacle(probe, task):
                yield measure


_ADVICE = {CLASSES: "linear", NUMBERS: "ridge", TREES: "structural"}


def offered(experiment: ProbeExperiment, dataset: Dataset, property: str) -> bool:
    """Whether the dataset's format can give the property."""
    try:
        dataset.require_probed(property, experiment.rows)
    except BadKey:
        return False
    return True


def require_compatible(experiment: ProbeExperiment, datasets: Mapping[str, Dataset], *at: str) -> None:
    """Require that each probe fits some property, and that each property has a probe that fits it.

    Each measure must also fit some probe on some property.
    """
    tasks: dict[str, str] = {}  # Each task maps to a property that has it.
    for place, property in enumerate(experiment.properties):
        having = [datasets[name] for name in experiment.datasets if offered(experiment, datasets[name], property)]
        for name in experiment.datasets if not (having and experiment.transfers) else []:
            datasets[name].require_probed(property, experiment.rows, *at, "properties", place)
        property_tasks = {dataset.task_of(property) for dataset in having}
        if len(property_tasks) > 1 and experiment.transfers:
            message = f"'{property}' is `continuous` in only some of the datasets. Declare it in all, or in none."
            raise BadKey(message, *at, "properties", place)
        tasks |= dict.fromkeys(sorted(property_tasks), property)
    for place, probe in enumerate(experiment.probes):
        if not set(probe.tasks) & set(tasks):
            task, property = next(iter(tasks.items()))
            fix = "Write `properties: [tree]` on a CoNLL-U treebank, or remove it" if TREES in probe.tasks else ""
            raise BadKey(
                f"`{probe.label}` predicts {' or '.join(TITLES[probe_task] for probe_task in probe.tasks)}, "
                f"and '{property}' gives {TITLES[task]}. {fix or f'Use `{_ADVICE[task]}` instead'}.",
                *at,
                "probes",
                place,
            )
    for task, property in tasks.items():
        if not experiment.probes_for(task):
            message = f"no probe here predicts '{property}', which gives {TITLES[task]}. Add `{_ADVICE[task]}`."
            raise BadKey(message, *at, "probes")
    for place, measure in enumerate(experiment.measures or []):
        causes = [measure.obstacle(probe, task) for task in tasks for probe in experiment.probes_for(task).values()]
        if all(causes):
            message = f"`{measure.label}` cannot be measured here: {causes[0]}. Remove it, or add what it needs."
            raise BadKey(message, *at, "measures", place)
    if TREES in tasks:
        _require_whole_sentences(experiment, *at)


def _require_whole_sentences(experiment: ProbeExperiment, *at: str) -> None:
    if "masked" in experiment.views or experiment.label_of == "next":
        raise BadKey("trees are read from unmasked words. Remove `views` and `label_of`.", *at, "properties")
    if isinstance(experiment.skylines.get(TREE), str):
        raise BadKey("no model is fine-tuned on trees here. Give a published UUAS.", *at, "skylines", TREE)


EXPERIMENT = ProbeExperiment
