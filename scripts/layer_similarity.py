from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.probe.jobs import SimilarityJob
from probeline.kinds.probe.steps.similarity import compare_layers
from probeline.store.records import write_record


def main(job: SimilarityJob) -> None:
    write_record(job.output, "findings", compare_layers(job), provenance_of(job))


run(main)
