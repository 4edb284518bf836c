from probeline.corpus.numbers import joined_signs
from probeline.corpus.relabelling import relabel
from probeline.errors import remarks
from probeline.job import Job, run
from probeline.store.records import read_json, write_json


def main(job: Job) -> None:
    annotation = read_json(job.inputs["labels"], "labels")
    splits = [annotation, *(read_json(path, "labels") for path in job.inputs["other_splits"])]
    annotation["decimal_signs"] = joined_signs(split["decimal_signs"] for split in splits)
    with remarks() as said:
        relabel(annotation, **job.settings)
    more = {"remarks": annotation["remarks"] + said, "provenance": job.provenance}
    write_json(job.outputs["labels"], "labels", annotation | more, indent=None)


run(main)
