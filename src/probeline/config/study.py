"""A study: the whole config, and the one home of its defaults."""

import re
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from probeline.config.datasets import Dataset
from probeline.config.exhibits import Exhibit
from probeline.config.experiments import AmnesicExperiment, Experiment
from probeline.config.layers import Layers
from probeline.config.section import BadKey, Section, require_known


class Model(Section):
    """A masked or causal Hugging Face model."""

    path: str = Field(min_length=1)
    """A hub id, or a folder written by `save_pretrained`."""
    revision: str | None = None
    """A branch, tag or commit on the hub. The commit that it stands for is recorded and then kept."""
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    """The precision in which the model runs."""
    dump_dtype: Literal["float32", "float16"] = "float32"
    """The precision of stored activations. `float16` halves the disk; an overflow is an error."""
    layers: Layers | None = None
    """The layers to dump, written as in an experiment. By default all, and `head`."""


class Compute(Section):
    """How to compute. Changing it reruns nothing."""

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`auto` (CUDA when there is one), `cpu`, `cuda` or `cuda:N`."""
    threads: PositiveInt | None = None
    """Threads for each heavy job. By default all that `--cores` gives, so such jobs run one at a time."""
    batch_tokens: PositiveInt | None = None
    """The most tokens in a batch, padding included. By default 1,024 on a CPU and 16,384 on a GPU."""


class Figures(Section):
    """How figures look."""

    width: float = Field(default=6.5, ge=3, le=30)
    """In inches."""
    font_size: float = Field(default=9, ge=4, le=24)
    """In points."""
    dpi: int = Field(default=200, ge=50, le=1200)
    """The resolution of the PNG files."""


class Study(Section):
    """The top level of a config."""

    name: str | None = None
    """The study's folder under `results/`. By default the config file's stem."""
    seed: NonNegativeInt = 0
    """Fixes every random choice."""
    models: dict[str, Model] = Field(min_length=1)
    """Models, by a name of your choice."""
    datasets: dict[str, Dataset] = Field(min_length=1)
    """Datasets, by a name of your choice."""
    experiments: dict[str, Experiment] = Field(min_length=1)
    """Experiments, by a name made of letters, digits, `_` and `-`."""
    exhibits: dict[str, Exhibit] = Field(default={})
    """Tables and figures for a paper, by a name such as `table1`."""
    compute: Compute = Compute()
    """Device, threads and batch size."""
    figures: Figures = Figures()
    """Size and resolution of figures."""

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        if self.name is not None and not re.fullmatch(r"\w[\w.-]*", self.name):
            raise BadKey("the name becomes a folder. Use only letters, digits, '_', '-' and '.'.", "name")
        if str(self.name).lower() in ("cache", "logs", "readme.md"):
            raise BadKey(f"results/{self.name} is reserved. Give the study another `name`.", "name")
        for name, experiment in self.experiments.items():
            at = ("experiments", name)
            if not re.fullmatch(r"\w[\w-]*", name):
                raise BadKey("the name becomes a file name. Use only letters, digits, '_' and '-'.", *at)
            for place, model in enumerate(experiment.models):
                require_known("model", model, sorted(self.models), *at, "models", place)
            for place, dataset in enumerate(experiment.datasets):
                require_known("dataset", dataset, sorted(self.datasets), *at, "datasets", place)
                if experiment.split == "test" and not self.datasets[dataset].has_test:
                    message = f"dataset '{dataset}' has no test file. Add one, or write `split: dev`."
                    raise BadKey(message, *at, "split")
                self._require_properties(experiment, dataset, *at)
            if isinstance(experiment, AmnesicExperiment):
                self._require_scored_data(experiment, *at)
        amnesic = {name: one for name, one in self.experiments.items() if isinstance(one, AmnesicExperiment)}
        for name, exhibit in self.exhibits.items():
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
                raise BadKey("the name becomes a target. Use a letter, then letters, digits and '_'.", "exhibits", name)
            exhibit.require_fit(amnesic, "exhibits", name)
        return self

    def _require_properties(self, experiment: Experiment, name: str, *at: str) -> None:
        dataset = self.datasets[name]
        for place, property in enumerate(experiment.properties):
            dataset.require_property(property, *at, "properties", place)
            erases = isinstance(experiment, AmnesicExperiment) and all(one.erases for one in experiment.erasers)
            if property in (dataset.continuous or []) and not erases:
                message = f"'{property}' is continuous in dataset '{name}', and only erasers take such a property."
                raise BadKey(f"{message} Remove it here, or from `continuous`.", *at, "properties", place)

    def _require_scored_data(self, experiment: AmnesicExperiment, *at: str) -> None:
        if experiment.apply_to:
            require_known("dataset", experiment.apply_to, sorted(self.datasets), *at, "apply_to")
        scored = [experiment.apply_to] if experiment.apply_to else experiment.datasets
        for name in scored:
            if experiment.behaviour == "minimal_pairs" and self.datasets[name].format != "pairs":
                message = f"dataset '{name}' holds no minimal pairs. Name one with `format: pairs` as `apply_to`."
                raise BadKey(message, *at, "behaviour")
        for key, names in (("given", experiment.datasets), ("group_by", scored), ("target", scored)):
            for name in names if (property := getattr(experiment, key)) else []:
                self.datasets[name].require_property(property, *at, key)
                if property in (self.datasets[name].continuous or []):
                    raise BadKey(f"'{property}' is continuous, and classes are needed here. Name another.", *at, key)

    @property
    def used_datasets(self) -> list[str]:
        experiments = self.experiments.values()
        applied = [one.apply_to for one in experiments if isinstance(one, AmnesicExperiment) and one.apply_to]
        return sorted({*applied, *(name for one in experiments for name in one.datasets)})
