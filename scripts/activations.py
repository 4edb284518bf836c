from probeline.jobs.dumping import dump
from probeline.jobs.growing import grow
from probeline.jobs.model_jobs import ActivationsJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.dump import Dump, join_dumps, layers_held


def write(job: ActivationsJob, layers: list[str]) -> None:
    if parts := [Dump(part) for part in job.parts if any(part.glob("*.h5"))]:
        join_dumps(job.output, parts, provenance_of(job))
    if layers := [layer for layer in layers if layer not in layers_held(job.output)]:
        dump(job, layers, job.compute.largest_shard_mb)


def main(job: ActivationsJob) -> None:
    grow(job, write)


run(main)
