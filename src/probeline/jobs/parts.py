"""Spread a large dump's shards over several jobs."""

import json
import math
from pathlib import Path

from probeline.files import SCRATCH, partial_of, write_if_changed
from probeline.jobs.graph import Graph
from probeline.jobs.machine import Machine
from probeline.jobs.model_jobs import ActivationsJob, ActivationsPartJob
from probeline.jobs.recovery import LOCKS
from probeline.jobs.workload import Sizes

CLUSTER_TOKENS = 1_000_000
MOST_PARTS = 32  # each part tokenises the whole text
_CHOICES = SCRATCH / "parts.json"


def spread_dumps(graph: Graph, job_tokens: int | None, machine: Machine) -> None:
    """Choose which dumps are made in parts.

    The choice for a dump stays fixed once work on it has begun, and while a run is alive: a cluster's jobs must find
    the same one, and Snakemake would make a dump again if its inputs changed.
    """
    chosen = json.loads(_CHOICES.read_bytes()) if _CHOICES.is_file() else {}
    job_tokens = job_tokens or (CLUSTER_TOKENS if machine.cluster else None)
    if not (chosen or job_tokens):
        return
    sizes, is_free = Sizes(graph), machine.main and not any(LOCKS.glob("*"))
    for planned in list(graph.planned.values()):
        if not isinstance(job := planned.job, ActivationsJob):
            continue
        made = [job.output, *map(Path, chosen.get(planned.name, {}).get("paths", []))]
        if is_free and not any(path.exists() or partial_of(path).exists() for path in made):
            count = min(math.ceil(sizes.tokens(job.text, job.rows) / (job_tokens or math.inf)), MOST_PARTS)
            chosen[planned.name] = {"parts": count, "shard_mb": job.compute.largest_shard_mb}
        if (choice := chosen.get(planned.name)) and (count := choice["parts"]) > 1:
            parts = (
                ActivationsPartJob(**job.model_dump(exclude={"parts"}), part=(part, count), shard_mb=choice["shard_mb"])
                for part in range(count)
            )
            paths = [graph.add(part, planned.name, number).output for number, part in enumerate(parts, 1)]
            choice["paths"] = list(map(str, paths))
            graph.change(planned, parts=paths)
    if is_free:
        write_if_changed(_CHOICES, json.dumps({name: choice for name, choice in chosen.items() if choice["parts"] > 1}))
