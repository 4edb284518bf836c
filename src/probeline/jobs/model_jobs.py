"""The jobs that bring in or train models, and dump their activations."""

from pathlib import Path

from probeline.jobs.compute import Compute
from probeline.jobs.data_jobs import OnFiles
from probeline.jobs.job import Check, Context, Input, Job, OnModel
from probeline.models.config import Recipe
from probeline.models.given.config import Vectors
from probeline.models.row_settings import RowSettings
from probeline.sites import Layer


class ModelJob(Job):
    """A job that brings in a model. The model is on the hub, in the user's folder, or in the folder of a training."""

    rule, writes = "model", ("results/cache/models/{name}.json",)

    path: Context[str]
    dtype: str
    remote_code: bool = False
    hub_id: str | None = None
    revision: str | None = None
    files: dict[str, str] | None = None
    """The checksums of the user's folder."""
    trained: Input[Path | None] = None
    step: str | None = None


class GivenModelJob(OnFiles):
    rule, writes = "given_model", ("results/cache/given/models/{name}.json",)

    format: str
    layers: list[int] | None
    first_layer: int | None
    tokenizer: str | None


class TrainJob(OnModel):
    rule, writes = "train", ("results/cache/trained/{name}",)

    text: Input[Path | None]
    labels: Input[Path | None]
    training: Recipe
    seed: int
    kept: list[int]
    """The steps after which the model is saved."""


class TrainingCheck(Check):
    step = "probeline.jobs.training_check:check_training"

    manifest: Input[Path]
    labels: Input[Path | None]
    property: str | None
    only: dict[str, str]
    sentences: int | None
    randomise: list[int] | None


class DumpJob(Job):
    """A job that writes one split's rows at some layers."""

    manifest: Input[Path]
    text: Input[Path]
    rows: RowSettings
    layers: list[Layer] | None
    dump_dtype: str


class ExtractionJob(DumpJob, OnModel):
    random_seed: int | None
    """The seed of the random weights, if the model is given random weights."""


class ActivationsJob(ExtractionJob):
    rule, writes = "activations", ("results/cache/activations/{name}",)

    parts: Input[list[Path]] = []
    """The parts of the dump. If there are any, the job only joins them."""


class ActivationsPartJob(ExtractionJob):
    rule, writes = "activations_part", ("results/cache/parts/{name}",)

    part: tuple[int, int]
    """The part's number, counted from 0, and the number of parts."""
    shard_mb: float


class GivenActivationsJob(DumpJob, OnFiles):
    rule, writes = "given_activations", ("results/cache/given/activations/{name}",)

    given: Vectors
    tokenizer_sha256: list[str] = []
    compute: Context[Compute]
