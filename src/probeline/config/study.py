"""A study: the whole config, and the one home of its defaults."""

import re
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from probeline.config.datasets import Dataset
from probeline.config.exhibits import Exhibit, ExhibitName
from probeline.config.experiments import AmnesicExperiment
from probeline.config.figures import Figures
from probeline.config.kinds import Experiment
from probeline.config.models import Model
from probeline.config.references import References
from probeline.config.section import BadKey, Section


class Compute(Section):
    """How to compute. Changing it reruns nothing."""

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`auto` (CUDA when there is one), `cpu`, `cuda` or `cuda:N`."""
    threads: Annotated[int, Field(gt=0, le=4096)] | None = None
    """Threads for each heavy job. By default all that `--cores` gives, so such jobs run one at a time."""
    batch_tokens: PositiveInt | None = None
    """Tokens in a batch, with padding: by default 1,024 on a CPU and 16,384 on a GPU. Halved if memory runs out."""
    memory_mb: PositiveFloat = 4096
    """For a job's activations. Beyond it, [fits read them from disk](scale.md#memory) on every pass."""
    job_tokens: PositiveInt | None = None
    """Spread a dump over jobs of about this many tokens: by default 1,000,000 on a cluster, and elsewhere never."""
    shard_mb: PositiveFloat = 128
    """The size of a dump's files, at most a quarter of `memory_mb`. An extraction resumes after a whole one."""
    keep_free_gb: float = Field(default=0.5, ge=0)
    """Disk space that dumps must leave free."""

    @property
    def largest_shard_mb(self) -> float:
        return min(self.shard_mb, self.memory_mb / 4)  # one is computed while another is converted and written


class Study(Section):
    """The top level of a config."""

    name: str | None = None
    """The study's folder under `results/`. By default the config file's stem. Two configs cannot share one."""
    seed: NonNegativeInt = 0
    """Fixes every random choice."""
    models: dict[str, Model] = Field(min_length=1)
    """Models, by a name of your choice."""
    datasets: dict[str, Dataset] = Field(min_length=1)
    """Datasets, by a name of your choice."""
    experiments: dict[str, Experiment] = Field(min_length=1)
    """Experiments, by a name made of letters, digits, `_` and `-`."""
    exhibits: dict[ExhibitName, Exhibit] = Field(default={})
    """Tables and figures for a paper, by a name such as `table1`."""
    compute: Compute = Compute()
    """Device, threads, memory and batch size."""
    figures: Figures = Figures()
    """The style, size and formats of figures."""

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        if self.name is not None and not re.fullmatch(r"\w[\w.-]*", self.name):
            raise BadKey("the name becomes a folder. Use only letters, digits, '_', '-' and '.'.", "name")
        if str(self.name).lower() in ("cache", "logs", "readme.md"):
            raise BadKey(f"results/{self.name} is reserved. Give the study another `name`.", "name")
        for name in self.experiments:
            at = ("experiments", name)
            if not re.fullmatch(r"\w[\w-]*", name):
                raise BadKey("the name becomes a file name. Use only letters, digits, '_' and '-'.", *at)
        References(self.models, self.datasets, self.experiments).check()
        amnesic = {name: one for name, one in self.experiments.items() if isinstance(one, AmnesicExperiment)}
        for name, exhibit in self.exhibits.items():
            exhibit.require_fit(amnesic, "exhibits", name)
        return self

    @property
    def used_models(self) -> list[str]:
        named = (
            name
            for one in self.experiments.values()
            for name in (*getattr(one, "models", []), *getattr(one, "skylines", {}).values())
        )
        return sorted({name for name in named if isinstance(name, str)})

    @property
    def used_datasets(self) -> list[str]:
        names = {training.dataset for name in self.used_models if (training := self.models[name].train)}
        for one in self.experiments.values():
            names |= {*getattr(one, "datasets", []), getattr(one, "apply_to", ""), getattr(one, "yardstick", "")}
        return sorted(filter(None, names))
