from probeline.jobs.dumping import dump
from probeline.jobs.model_jobs import ActivationsPartJob
from probeline.jobs.running import run


def main(job: ActivationsPartJob) -> None:
    dump(job, job.shard_mb, job.part)


run(main)
