from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.probe.jobs import PerturbedMaskingJob
from probeline.kinds.probe.steps.perturbed_masking import parse_by_masking
from probeline.store.records import write_record


def main(job: PerturbedMaskingJob) -> None:
    write_record(job.output, "findings", parse_by_masking(job), provenance_of(job))


run(main)
