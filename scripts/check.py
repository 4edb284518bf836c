from probeline.experiments.check import check_model, check_property
from probeline.job import Job, run
from probeline.store.records import read_json, write_json


def main(job: Job) -> None:
    if "manifest" in job.inputs:
        check_model(read_json(job.inputs["manifest"], "manifest"), job.settings["dumped"], job.settings["experiment"])
    else:
        annotations = {split: read_json(path, "labels") for split, path in job.inputs["labels"].items()}
        check_property(annotations, job.settings["property"])
    write_json(job.outputs["check"], "check", {"provenance": job.provenance})


run(main)
