from probeline.devices import choose_device
from probeline.experiments.diagnosis import diagnose, seen_items
from probeline.experiments.division import texts_in
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.store.records import read_json, read_record, write_record


def main(job: Job) -> None:
    manifest, items = read_json(job.inputs["manifest"], "manifest"), read_json(job.inputs["items"], "items")["items"]
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
    eraser = read_record(job.inputs["eraser"], "eraser") if "eraser" in job.inputs else None
    record = diagnose(model, manifest, items, job.settings, eraser, job.context["batch_tokens"])
    if seen := job.inputs.get("seen"):
        record.arrays["seen_items"] = seen_items(items, texts_in(seen))
    write_record(job.outputs["scores"], "scores", record, job.provenance)


run(main)
