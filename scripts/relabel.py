from probeline.corpus.numbers import joined_signs
from probeline.corpus.relabelling import relabel
from probeline.errors import remarks
from probeline.jobs.data_jobs import RelabelJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import read_json, write_json


def main(job: RelabelJob) -> None:
    annotation = read_json(job.labels, "labels")
    splits = [annotation, *(read_json(path, "labels") for path in job.other_splits)]
    annotation["decimal_signs"] = joined_signs(split["decimal_signs"] for split in splits)
    with remarks() as said:
        relabel(annotation, job.edits, job.continuous, job.decimal, job.seed)
    annotation["remarks"] += said
    write_json(job.output, "labels", {**annotation, "provenance": provenance_of(job)}, indent=None)


run(main)
