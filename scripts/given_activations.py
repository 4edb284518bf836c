from probeline.jobs.copying import copy
from probeline.jobs.growing import grow
from probeline.jobs.model_jobs import GivenActivationsJob
from probeline.jobs.running import run


def main(job: GivenActivationsJob) -> None:
    grow(job, copy)


run(main)
