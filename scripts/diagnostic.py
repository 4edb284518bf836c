from probeline.devices import choose_device
from probeline.experiments.diagnosis import diagnose
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.store.records import read_json, read_record, write_record


def main(job: Job) -> None:
    manifest, items = read_json(job.inputs["manifest"], "manifest"), read_json(job.inputs["items"], "items")["items"]
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
    eraser = read_record(job.inputs["eraser"], "eraser") if "eraser" in job.inputs else None
    record = diagnose(model, manifest, items, job.settings, eraser, job.context["batch_tokens"])
    write_record(job.outputs["scores"], "scores", record, job.provenance)


run(main)
