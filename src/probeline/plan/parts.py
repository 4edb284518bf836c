"""Spread a large dump's shards over several jobs."""

import json
import math
from dataclasses import replace
from pathlib import Path

from probeline.files import SCRATCH
from probeline.plan.graph import Graph, write_if_changed
from probeline.plan.machine import Machine
from probeline.plan.workload import Workloads

CLUSTER_TOKENS = 1_000_000
MOST_PARTS = 32  # each tokenises the whole text
_CHOICES = SCRATCH / "parts.json"


def spread_dumps(graph: Graph, job_tokens: int | None, machine: Machine) -> None:
    """The choice for each dump is remembered: a cluster's jobs must find the same one, and Snakemake would make a
    dump again if its inputs changed."""
    chosen = json.loads(_CHOICES.read_bytes()) if _CHOICES.is_file() else {}
    job_tokens = job_tokens or (CLUSTER_TOKENS if machine.cluster else None)
    if not (chosen or job_tokens):
        return
    workloads = Workloads(graph)
    for job in [job for job in graph.jobs.values() if job.rule == "activations"]:
        is_open = chosen.get(job.name, {}).get("job_tokens") != job_tokens and not Path(job.outputs["dump"]).exists()
        if machine.main and job_tokens and is_open:
            count = math.ceil(workloads.tokens(job.inputs["text"], job.settings["rows"]) / job_tokens)
            choice = {"parts": min(count, MOST_PARTS), "shard_mb": job.context["shard_mb"], "job_tokens": job_tokens}
            chosen |= {job.name: choice} if count else {}
        if (count := chosen.get(job.name, {}).get("parts", 1)) > 1:
            settings = job.settings | {"shard_mb": chosen[job.name]["shard_mb"]}
            parts = [
                graph.add(
                    "activations_part",
                    [job.name, part + 1],
                    job.inputs,
                    settings | {"part": (part, count)},
                    job.context,
                )
                for part in range(count)
            ]
            graph.jobs[job.rule, job.name] = replace(job, inputs=job.inputs | {"parts": [one["dump"] for one in parts]})
    if machine.main:
        write_if_changed(_CHOICES, json.dumps(chosen))
