from probeline.jobs.dumping import dump
from probeline.jobs.model_jobs import ActivationsJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.dump import Dump, join_dumps


def main(job: ActivationsJob) -> None:
    if job.parts:
        join_dumps(job.output, [Dump(part) for part in job.parts if any(part.glob("*.h5"))], provenance_of(job))
    else:
        dump(job, job.compute.largest_shard_mb)


run(main)
