from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.reliability.jobs import YardstickJob
from probeline.kinds.reliability.steps import measure_yardstick
from probeline.store.records import write_record


def main(job: YardstickJob) -> None:
    write_record(job.output, "loss", measure_yardstick(job), provenance_of(job))


run(main)
