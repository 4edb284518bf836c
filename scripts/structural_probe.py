from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.probe.jobs import StructuralProbeJob
from probeline.kinds.probe.steps.structural import fit_structural_probes
from probeline.store.records import write_record


def main(job: StructuralProbeJob) -> None:
    write_record(job.output, "findings", fit_structural_probes(job), provenance_of(job))


run(main)
