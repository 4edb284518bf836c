"""Spread a large dump's shards over several jobs."""

import json
import math
from dataclasses import replace
from pathlib import Path

from probeline.files import SCRATCH, partial_of
from probeline.plan.graph import Graph, write_if_changed
from probeline.plan.machine import Machine
from probeline.plan.workload import Workloads
from probeline.recovery import LOCKS

CLUSTER_TOKENS = 1_000_000
MOST_PARTS = 32  # each tokenises the whole text
_CHOICES = SCRATCH / "parts.json"


def spread_dumps(graph: Graph, job_tokens: int | None, machine: Machine) -> None:
    """The choice for a dump stands once work on it has begun, and while a run is alive: a cluster's jobs must find the
    same one, and Snakemake would make a dump again if its inputs changed."""
    chosen = json.loads(_CHOICES.read_bytes()) if _CHOICES.is_file() else {}
    job_tokens = job_tokens or (CLUSTER_TOKENS if machine.cluster else None)
    if not (chosen or job_tokens):
        return
    workloads, is_free = Workloads(graph), machine.main and not any(LOCKS.glob("*"))
    for job in [job for job in graph.jobs.values() if job.rule == "activations"]:
        made = [Path(path) for path in (job.outputs["dump"], *chosen.get(job.name, {}).get("paths", []))]
        if is_free and not any(path.exists() or partial_of(path).exists() for path in made):
            tokens = workloads.tokens(job.inputs["text"], job.settings["rows"])
            count = min(math.ceil(tokens / (job_tokens or math.inf)), MOST_PARTS)
            chosen[job.name] = {"parts": count, "shard_mb": job.context["shard_mb"]}
        if (count := chosen.get(job.name, {}).get("parts", 1)) > 1:
            paths = chosen[job.name]["paths"] = []
            for part in range(count):
                settings = job.settings | {"shard_mb": chosen[job.name]["shard_mb"], "part": (part, count)}
                paths.append(
                    graph.add("activations_part", [job.name, part + 1], job.inputs, settings, job.context)["dump"]
                )
            graph.jobs[job.rule, job.name] = replace(job, inputs=job.inputs | {"parts": paths})
    if is_free:
        write_if_changed(_CHOICES, json.dumps({name: one for name, one in chosen.items() if one["parts"] > 1}))
