"""The threads, memory, run time and GPUs that a rule asks for."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from probeline.errors import ProbelineError
from probeline.jobs.compute import Compute
from probeline.jobs.devices import CPU_BUILD, torch_has_cuda
from probeline.jobs.graph import Graph, Planned
from probeline.jobs.job import HeavyJob, Job, OnModel
from probeline.jobs.launch import FOLDER
from probeline.jobs.machine import Machine
from probeline.jobs.model_jobs import ModelJob
from probeline.jobs.pace import Pace
from probeline.jobs.usage import amend_benchmark
from probeline.jobs.workload import Sizes, can_use_gpu, workload

CORE_RATE, GPU_RATE = 8e10, 4e12  # operations a second; `make bench ARGS=estimates` compares with what jobs take
SCALING = 0.75  # n threads are n to this power times as fast as one
MARGIN, LIGHT_SECONDS = 1.6, 20  # light jobs differ too much for a factor alone
FORKED_START = 0.3  # the share of its start that is left to a job whose libraries are imported already
MOST_THREADS, THREAD_MINUTES, GPU_THREADS = 16, 5, 4
CUDA_MB = 2500


class Allowance(NamedTuple):
    expected_s: float
    """The likeliest time on the processor that the rates were measured on."""
    estimated_s: float
    """The most that the job should take here."""
    estimated_mb: int


def _overhead(job: Job) -> tuple[float, float]:
    """Return the seconds and the megabytes that a job takes for its libraries, and for opening any model."""
    if isinstance(job, OnModel | ModelJob):
        return 10 if isinstance(job, OnModel) else 8, 900  # opening is part of a model job's own workload
    return (4, 900) if isinstance(job, HeavyJob) else (2, 500)


class Resources:
    """Decides the resources of each job.

    On one machine a heavy job takes all cores, and a GPU is used by one job at a time.

    On a cluster each job asks for what its workload suggests, and every new attempt for twice the memory and time.
    """

    def __init__(self, graph: Graph, compute: Compute, machine: Machine) -> None:
        """Tell each job its device, so that no job looks for a GPU which it has not asked for."""
        self._graph, self._compute, self._machine = graph, compute, machine
        self._sizes = Sizes(graph)
        self._asked: dict[Path, Allowance] = {}
        self._pace = Pace([planned.log for planned in graph.planned.values() if isinstance(planned.job, HeavyJob)])
        device = _device(compute.device, machine)
        self._gpu = device.startswith("cuda") or bool(device == "auto" and machine.gpus and torch_has_cuda())
        # Jobs that are all sent to one GPU of several must still take turns.
        self._gpus_a_job = max(machine.gpus, 1) if ":" in device else 1
        for planned in list(graph.planned.values()):
            if isinstance(planned.job, HeavyJob):
                given = device if can_use_gpu(planned.job) else "cpu"
                graph.change(planned, compute=compute.model_copy(update={"device": given}))

    def threads(self, rule: str) -> int | Callable[[Any], int]:
        if self._compute.threads or not self._machine.cluster:
            at_once = self._machine.gpus // self._gpus_a_job if self._gpu and self._machine.wants_gpus else 1
            return self._compute.threads or max(self._machine.cores // at_once, 1)

        def estimated(wildcards: Any) -> int:
            if not (planned := self._graph.find(rule, wildcards)):
                return 1
            minutes = workload(planned.job, self._sizes).operations / CORE_RATE / 60
            return GPU_THREADS if self._on_gpu(planned) else min(1 + int(minutes / THREAD_MINUTES), MOST_THREADS)

        return estimated

    def _on_gpu(self, planned: Planned) -> bool:
        return self._gpu and can_use_gpu(planned.job)

    def estimate(self, planned: Planned, threads: int) -> Allowance:
        work, (start, megabytes) = workload(planned.job, self._sizes), _overhead(planned.job)
        seconds = work.operations / (GPU_RATE if self._on_gpu(planned) else CORE_RATE * threads**SCALING)
        megabytes += work.bytes / 1e6 + CUDA_MB * self._on_gpu(planned)
        expected = seconds + start * (FORKED_START if FOLDER in os.environ and not self._machine.cluster else 1)
        most = MARGIN * (start + seconds) * self._pace() + LIGHT_SECONDS * (
            not isinstance(planned.job, HeavyJob | ModelJob)
        )
        return Allowance(round(expected, 1), round(most, 1), math.ceil(megabytes))

    def _ask(self, rule: str, wildcards: Any, threads: int) -> Allowance:
        """Estimate a job for Snakemake, and remember the answer for the job's benchmark."""
        if not (planned := self._graph.find(rule, wildcards)):
            return Allowance(1, 1, 1)  # Snakemake will find that there is no such job
        self._asked[planned.log] = estimate = self.estimate(planned, threads)
        self._pace.expected[planned.log] = estimate.expected_s
        return estimate

    def amend_benchmarks(self, directory: Path) -> None:
        for log, estimate in self._asked.items():
            amend_benchmark(directory / log, estimate._asdict())

    def of(self, rule: str) -> dict[str, Any]:
        def mem_mb(wildcards: Any, threads: int, attempt: int) -> int:
            return self._ask(rule, wildcards, threads).estimated_mb * 2 ** (attempt - 1)

        def gpu(wildcards: Any) -> int | None:
            return (
                self._gpus_a_job if (planned := self._graph.find(rule, wildcards)) and self._on_gpu(planned) else None
            )

        def runtime(wildcards: Any, threads: int, attempt: int) -> int:
            minutes = math.ceil(self._ask(rule, wildcards, threads).estimated_s / 60)
            return (self._compute.start_minutes + minutes) * 2 ** (attempt - 1)

        return {"mem_mb": mem_mb, "gpu": gpu} | ({"runtime": runtime} if self._machine.cluster else {})


def _device(name: str, machine: Machine) -> str:
    """Resolve `compute.device` on this machine."""
    if machine.cluster:
        return name.partition(":")[0]  # the scheduler chooses the GPU
    if not machine.wants_gpus or name == "cpu":
        return name
    if not torch_has_cuda():
        raise ProbelineError(f"the resource `gpu` is set, but {CPU_BUILD}, or run without profiles/gpu.")
    return "cuda" if name == "auto" else name
