"""The threads, memory, run time and GPUs that a rule asks for."""

import math
from collections.abc import Callable
from typing import Any

from probeline.config.study import Compute
from probeline.plan.graph import Graph
from probeline.plan.machine import Machine
from probeline.plan.workload import Workload, Workloads, needs_no_gpu

HEAVY = (
    "activations",
    "activations_part",
    "train",
    "probe",
    "eraser",
    "scrubbing",
    "intervention",
    "diagnostic",
    "yardstick",
)
CORE_RATE, GPU_RATE = 1.5e10, 2e12  # operations a second: a third of what an old core or GPU does at best
LIBRARIES_MB, START_MINUTES = 1500, 5
MOST_THREADS, THREAD_MINUTES, GPU_THREADS = 16, 10, 4


class Resources:
    """On one machine a heavy job takes all cores, or one GPU with its share of them.

    On a cluster each job asks for what its workload suggests, and every new attempt for twice the memory and time.
    """

    def __init__(self, graph: Graph, compute: Compute, machine: Machine) -> None:
        self._graph, self._compute, self._machine = graph, compute, machine
        self._workloads = Workloads(graph)
        self._gpu = compute.device.startswith("cuda") if machine.cluster else machine.gpus and compute.device != "cpu"

    def _workload(self, rule: str, wildcards: Any) -> Workload:
        job = self._graph.job(rule, wildcards)
        return self._workloads.of(job) if job else Workload()

    def threads(self, rule: str) -> int | Callable[[Any], int]:
        if self._compute.threads or not self._machine.cluster:
            return self._compute.threads or max(self._machine.cores // (self._machine.gpus or 1), 1)

        def estimated(wildcards: Any) -> int:
            minutes = self._workload(rule, wildcards).operations / CORE_RATE / 60
            return (
                GPU_THREADS if self._on_gpu(rule, wildcards) else min(1 + int(minutes / THREAD_MINUTES), MOST_THREADS)
            )

        return estimated

    def _on_gpu(self, rule: str, wildcards: Any) -> bool:
        job = self._graph.job(rule, wildcards)
        return bool(self._gpu and rule in HEAVY and job and not needs_no_gpu(job))

    def of(self, rule: str) -> dict[str, Any]:
        if not self._machine.cluster:
            return {"gpu": 1} if self._gpu and rule in HEAVY else {}

        def mem_mb(wildcards: Any, attempt: int) -> int:
            return math.ceil(LIBRARIES_MB + self._workload(rule, wildcards).bytes / 1e6) * 2 ** (attempt - 1)

        def runtime(wildcards: Any, threads: int, attempt: int) -> int:
            rate = GPU_RATE if self._on_gpu(rule, wildcards) else threads * CORE_RATE
            seconds = self._workload(rule, wildcards).operations / rate
            return math.ceil(START_MINUTES * (2 if rule in HEAVY else 1) + seconds / 60) * 2 ** (attempt - 1)

        return {
            "mem_mb": mem_mb,
            "runtime": runtime,
            "gpu": lambda wildcards: int(self._on_gpu(rule, wildcards)) or None,
        }
