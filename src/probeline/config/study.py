"""A study: the whole config, and the one home of its defaults."""

import re
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from probeline.config.datasets import Dataset
from probeline.config.experiments import Experiment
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
        return self
