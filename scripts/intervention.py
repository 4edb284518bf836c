from probeline.devices import choose_device
from probeline.erasers.edit import Edit
from probeline.experiments.intervention import intervene
from probeline.experiments.rows import open_rows
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.store.records import read_json, write_record


def main(job: Job) -> None:
    settings, manifest = job.settings, read_json(job.inputs["manifest"], "manifest")
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
    rows = open_rows(job.inputs["dumps"], job.inputs["labels"], settings["property"], settings["label_of"])
    edit = Edit.load(job.inputs["eraser"], "head")
    record = intervene(model, rows[settings["split"]], edit, settings["draws"], settings["seed"])
    write_record(job.outputs["behaviour"], "behaviour", record, job.provenance)


run(main)
