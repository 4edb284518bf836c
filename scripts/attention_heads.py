from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.kinds.probe.jobs import AttentionJob
from probeline.kinds.probe.steps.attention import parse_by_attention
from probeline.store.records import write_record


def main(job: AttentionJob) -> None:
    write_record(job.output, "findings", parse_by_attention(job), provenance_of(job))


run(main)
