"""A guess at a job's arithmetic and memory, from the sizes of its model and its text.

Snakemake asks again once a job's inputs exist. Until then, BERT-base and a small corpus stand in.
"""

import json
from contextlib import suppress
from functools import singledispatch
from pathlib import Path
from typing import NamedTuple

from probeline.jobs.data_jobs import OnFiles, ParseJob
from probeline.jobs.fit_jobs import EraserJob, ProbeJob, ScrubbingJob
from probeline.jobs.graph import Graph, J
from probeline.jobs.job import HeavyJob, Job, OnModel
from probeline.jobs.model_jobs import (
    ActivationsJob,
    ActivationsPartJob,
    DumpJob,
    ExtractionJob,
    GivenActivationsJob,
    ModelJob,
    TrainJob,
)
from probeline.jobs.weights import parameters_of
from probeline.models.row_settings import RowSettings
from probeline.sites import Layer
from probeline.store.contents import Manifest

MASKED = 30  # tokens through the model for each masked row
PROBE_OPERATIONS, ERASER_OPERATIONS = 8e4, 2.5e5
EDITED_BYTES = 2e9  # the bytes of edited rows that a job holds at once
TRIAL_TOKENS = 2000  # stands for fetching a model, loading it and trying it out


class Workload(NamedTuple):
    operations: float = 0
    bytes: float = 0
    """The memory that the job needs in addition to that of its libraries."""


def size_of(path: str | Path) -> int:
    """Return the size in bytes, or 0 if the path does not exist yet."""
    with suppress(OSError):
        path = Path(path).expanduser()
        return sum(map(size_of, path.iterdir())) if path.is_dir() else path.stat().st_size
    return 0


_BERT = Manifest(parameters=110_000_000, width=768, depth=12, dtype="float32")


def can_use_gpu(job: Job) -> bool:
    """Whether the job can use a GPU. It cannot if it only joins a dump's parts, or spends its time in scikit-learn."""
    joins = isinstance(job, ActivationsJob) and job.parts
    return isinstance(job, HeavyJob) and not joins and all(method.uses_gpu for method in job.methods)


class Sizes:
    """Estimates the sizes of the models and texts that a study's jobs will read."""

    def __init__(self, graph: Graph) -> None:
        self._makers = {path: job for job in graph.jobs(Job) for path in job.outputs}

    def maker(self, path: Path, kind: type[J]) -> J:
        """The job that writes this path."""
        job = self._makers[path]
        assert isinstance(job, kind)
        return job

    def rows(self, text: Path, settings: RowSettings | None = None) -> float:
        """Estimate the number of piece rows in a text. Return 0 if there is nothing to estimate it from."""
        parse = self.maker(text, ParseJob)
        bytes_a_piece = 45 if "conll" in parse.reading.reader else 8
        whole = size_of(text) / 18 or sum(map(size_of, parse.files or parse.shown)) / bytes_a_piece
        caps = [settings.max_tokens, settings.max_masked_rows] if settings else []
        return min(filter(None, [whole, *caps]), default=0)

    def tokens(self, text: Path, settings: RowSettings) -> float:
        """Estimate the number of tokens that go through the model for these rows."""
        return self.rows(text, settings) * (MASKED if settings.view == "masked" else 1)

    def model(self, manifest: Path) -> Manifest:
        with suppress(OSError, ValueError):
            return _BERT | json.loads(manifest.read_bytes())
        return _BERT

    def layers(self, layers: list[Layer], manifest: Path) -> int:
        return len(layers) + self.model(manifest)["depth"] * ("all" in layers)

    def passes(self, job: OnModel, tokens: float, *texts: Path, copies: int = 2, more_bytes: float = 0) -> Workload:
        """Estimate the workload of a job that sends `tokens` through its model.

        The job holds `texts`, and `copies` copies of the weights.
        """
        model = self.model(job.manifest)
        held = 1e3 * sum(map(self.rows, texts)) + 1e9 + copies * _bytes_of(model["parameters"], model["dtype"])
        return Workload(2 * model["parameters"] * tokens, held + more_bytes)

    def fit(self, job: ProbeJob | EraserJob, operations: float, streams: bool, stacks: bool = False) -> Workload:
        """Estimate the workload of a fit.

        `operations` is the number of operations for each value in a layer: about passes × classes × 4.
        """
        dumps = [self.maker(path, DumpJob) for path in job.dumps.values()]
        rows, layers = (
            sum(self.rows(dump.text, dump.rows) for dump in dumps),
            self.layers(job.layers, dumps[0].manifest),
        )
        numbers = rows * self.model(dumps[0].manifest)["width"]
        held = 16 * numbers * (layers if stacks else 1)
        if streams and job.method.streams and can_use_gpu(job):
            held = min(held, 1e6 * job.compute.memory_mb)
        return Workload(operations * numbers * layers * (1 if can_use_gpu(job) else 4), held + 1e3 * rows)


def _bytes_of(parameters: float, dtype: str | None) -> float:
    return parameters * (4 if dtype == "float32" else 2)


@singledispatch
def workload(job: Job, sizes: Sizes) -> Workload:
    """Estimate a job's workload. A light job reads its files once. Each kind's plan registers its heavy jobs."""
    size = sum(map(size_of, {*job.input_paths(), *map(Path, job.shown if isinstance(job, OnFiles) else [])}))
    return Workload(2e3 * size, size if isinstance(job, GivenActivationsJob) else 25 * size)


@workload.register
def _of_model(job: ModelJob, sizes: Sizes) -> Workload:
    if job.output.is_file():
        parameters: float = sizes.model(job.output)["parameters"]
    else:
        parameters = parameters_of(job.path, job.revision, bool(job.hub_id))
    return Workload(TRIAL_TOKENS * 2 * parameters, 2 * _bytes_of(parameters, job.dtype))


@workload.register
def _of_training(job: TrainJob, sizes: Sizes) -> Workload:
    tokens = 3 * job.training.steps * job.training.batch_size * job.training.max_length
    return sizes.passes(job, tokens, *filter(None, [job.text]), copies=6)


@workload.register
def _of_dump(job: ExtractionJob, sizes: Sizes) -> Workload:
    parts = job.part[1] if isinstance(job, ActivationsPartJob) else 1
    return (
        Workload()
        if job.input_paths("parts")
        else sizes.passes(job, sizes.tokens(job.text, job.rows) / parts, job.text)
    )


@workload.register
def _of_probe(job: ProbeJob, sizes: Sizes) -> Workload:
    return sizes.fit(job, PROBE_OPERATIONS, streams=not job.concept.rows, stacks=job.method.reads == "stack")


@workload.register
def _of_eraser(job: EraserJob, sizes: Sizes) -> Workload:
    return sizes.fit(job, ERASER_OPERATIONS, streams=not job.concept.continuous)


@workload.register
def _of_scrubbing(job: ScrubbingJob, sizes: Sizes) -> Workload:
    tokens = sum(sizes.tokens(text, job.rows[split]) for split, text in job.texts.items())
    return sizes.passes(
        job, tokens * sizes.layers(job.layers, job.manifest), *job.texts.values(), more_bytes=EDITED_BYTES
    )
