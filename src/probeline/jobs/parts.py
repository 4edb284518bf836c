"""Spread a large dump's shards over several jobs."""

import json
import math
from pathlib import Path

from probeline.files import SCRATCH, digest, partial_of, write_if_changed
from probeline.jobs.graph import Graph
from probeline.jobs.machine import Machine
from probeline.jobs.model_jobs import ActivationsJob, ActivationsPartJob
from probeline.jobs.receipts import missing_layers
from probeline.jobs.recovery import LOCKS
from probeline.jobs.workload import Sizes

CLUSTER_TOKENS = 1_000_000
MOST_PARTS = 32  # each part tokenises the whole text
_CHOICES = SCRATCH / "parts.json"


def spread_dumps(graph: Graph, job_tokens: int | None, machine: Machine) -> None:
    """Choose which dumps are made in parts.

    The choice for a dump stays fixed once work on it has begun, and while a run is alive, since a cluster's jobs
    must find the same one.
    """
    chosen = json.loads(_CHOICES.read_bytes()) if _CHOICES.is_file() else {}
    job_tokens = job_tokens or (CLUSTER_TOKENS if machine.cluster else None)
    if not (chosen or job_tokens):
        return
    sizes, is_free = Sizes(graph), machine.main and not any(LOCKS.glob("*"))
    for planned in list(graph.planned.values()):
        if not isinstance(job := planned.job, ActivationsJob):
            continue
        name = f"{planned.name}-{digest(job.layers)}"
        begun = [partial_of(job.output), *map(Path, chosen.get(name, {}).get("paths", []))]
        if is_free and not any(path.exists() or partial_of(path).exists() for path in begun):
            count = min(math.ceil(sizes.tokens(job.text, job.rows) / (job_tokens or math.inf)), MOST_PARTS)
            layers = missing_layers(job) or job.layers  # a dump that is whole can still be forced
            chosen[name] = {"parts": count, "shard_mb": job.compute.largest_shard_mb, "layers": layers}
        if (choice := chosen.get(name)) and (count := choice["parts"]) > 1:
            whole = job.model_dump(exclude={"parts"}) | {"layers": choice["layers"], "shard_mb": choice["shard_mb"]}
            parts = (ActivationsPartJob(**whole, part=(part, count)) for part in range(count))
            paths = [graph.add(part, planned.name, number).output for number, part in enumerate(parts, 1)]
            choice["paths"] = list(map(str, paths))
            graph.change(planned, parts=paths)
    if is_free:
        write_if_changed(_CHOICES, json.dumps({name: choice for name, choice in chosen.items() if choice["parts"] > 1}))
