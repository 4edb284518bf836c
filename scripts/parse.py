from probeline.jobs.data_jobs import ParseJob
from probeline.jobs.parsing import parse
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import write_json


def main(job: ParseJob) -> None:
    (text, annotation), (text_file, labels_file) = parse(job), job.outputs
    write_json(text_file, "text", {**text, "provenance": provenance_of(job)}, indent=None)
    write_json(labels_file, "labels", {**annotation, "provenance": provenance_of(job)}, indent=None)


run(main)
