from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.probe.jobs import MeasureJob
from probeline.kinds.probe.steps.measure import take_measure
from probeline.store.records import write_record


def main(job: MeasureJob) -> None:
    write_record(job.output, "findings", take_measure(job), provenance_of(job))


run(main)
