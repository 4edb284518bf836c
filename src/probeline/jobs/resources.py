"""The threads, memory, run time and GPUs that a rule asks for."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from probeline.errors import ProbelineError
from probeline.jobs.compute import Compute
from probeline.jobs.devices import CPU_BUILD, torch_has_cuda
from probeline.jobs.graph import Graph, Planned
from probeline.jobs.job import HeavyJob
from probeline.jobs.machine import Machine
from probeline.jobs.usage import amend_benchmark
from probeline.jobs.workload import Sizes, Workload, can_use_gpu, workload

CORE_RATE, GPU_RATE = 1.5e10, 2e12  # operations a second: a third of what an old core or GPU does at best
LIBRARIES_MB, START_MINUTES = 1500, 5
MOST_THREADS, THREAD_MINUTES, GPU_THREADS = 16, 10, 4


class Resources:
    """Decides the resources of each job.

    On one machine a heavy job takes all cores, and a GPU is used by one job at a time.

    On a cluster each job asks for what its workload suggests, and every new attempt for twice the memory and time.
    """

    def __init__(self, graph: Graph, compute: Compute, machine: Machine) -> None:
        """Tell each job its device, so that no job looks for a GPU which it has not asked for."""
        self._graph, self._compute, self._machine = graph, compute, machine
        self._sizes = Sizes(graph)
        self._asked: dict[Path, dict[str, float]] = {}
        device = _device(compute.device, machine)
        self._gpu = device.startswith("cuda") or bool(device == "auto" and machine.gpus and torch_has_cuda())
        # Jobs that are all sent to one GPU of several must still take turns.
        self._gpus_a_job = max(machine.gpus, 1) if ":" in device else 1
        for planned in list(graph.planned.values()):
            if isinstance(planned.job, HeavyJob):
                given = device if can_use_gpu(planned.job) else "cpu"
                graph.change(planned, compute=compute.model_copy(update={"device": given}))

    def _workload(self, rule: str, wildcards: Any) -> Workload:
        planned = self._graph.find(rule, wildcards)
        return workload(planned.job, self._sizes) if planned else Workload()

    def threads(self, rule: str) -> int | Callable[[Any], int]:
        if self._compute.threads or not self._machine.cluster:
            at_once = self._machine.gpus // self._gpus_a_job if self._gpu and self._machine.wants_gpus else 1
            return self._compute.threads or max(self._machine.cores // at_once, 1)

        def estimated(wildcards: Any) -> int:
            minutes = self._workload(rule, wildcards).operations / CORE_RATE / 60
            return (
                GPU_THREADS if self._on_gpu(rule, wildcards) else min(1 + int(minutes / THREAD_MINUTES), MOST_THREADS)
            )

        return estimated

    def _on_gpu(self, rule: str, wildcards: Any) -> bool:
        planned = self._graph.find(rule, wildcards)
        return bool(self._gpu and planned and can_use_gpu(planned.job))

    def expected_seconds(self, planned: Planned, threads: int) -> float:
        return 3 + workload(planned.job, self._sizes).operations / 4e10

    def amend_benchmarks(self, directory: Path) -> None:
        for planned in self._graph.planned.values():
            amend_benchmark(directory / planned.log, self._asked.get(planned.log, {}))

    def of(self, rule: str) -> dict[str, Any]:
        def mem_mb(wildcards: Any, attempt: int) -> int:
            return math.ceil(LIBRARIES_MB + self._workload(rule, wildcards).bytes / 1e6) * 2 ** (attempt - 1)

        def gpu(wildcards: Any) -> int | None:
            return self._gpus_a_job if self._on_gpu(rule, wildcards) else None

        def runtime(wildcards: Any, threads: int, attempt: int) -> int:
            rate = GPU_RATE if self._on_gpu(rule, wildcards) else threads * CORE_RATE
            seconds = self._workload(rule, wildcards).operations / rate
            is_heavy = (planned := self._graph.find(rule, wildcards)) and isinstance(planned.job, HeavyJob)
            return math.ceil(START_MINUTES * (2 if is_heavy else 1) + seconds / 60) * 2 ** (attempt - 1)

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
