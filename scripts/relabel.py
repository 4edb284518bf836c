from probeline.jobs.data_jobs import RelabelJob
from probeline.jobs.parsing import edit_labels
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import read_json, write_json


def main(job: RelabelJob) -> None:
    annotation = read_json(job.labels, "labels")
    edit_labels(job, annotation, [read_json(path, "labels") for path in job.other_splits])
    write_json(job.output, "labels", {**annotation, "provenance": provenance_of(job)}, indent=None)


run(main)
