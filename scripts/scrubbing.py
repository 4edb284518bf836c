from functools import partial

from probeline.config.layers import resolve_layers
from probeline.config.methods import build
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.experiments.erasure import fit_erasers
from probeline.experiments.labels import Concept
from probeline.experiments.placement import Placement
from probeline.experiments.rows import open_rows
from probeline.experiments.scrubbing import edited_rows
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.models.selection import RowSettings
from probeline.store.records import read_json, write_record


def main(job: Job) -> None:
    settings, inputs, manifest = job.settings, job.inputs, read_json(job.inputs["manifest"], "manifest")
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
    concept = Concept(**settings["concept"])
    rows, pool = open_rows(inputs["dumps"], inputs["labels"], concept), settings["rows"]["train"]["pool"]
    upstream = edited_rows(
        rows,
        {split: sentences_in(read_json(inputs["texts"][split], "text")) for split in rows},
        {split: RowSettings(**settings["rows"][split]) for split in rows},
        {split: Placement(model, read_json(inputs["labels"][split], "labels"), pool) for split in rows},
        job.context["batch_tokens"],
    )
    make, layers = partial(build, settings["method"]), resolve_layers(settings["layers"], manifest["depth"])
    record = fit_erasers(make, rows, layers=layers, device=str(model.device), upstream=upstream, **settings["fit"])
    write_record(job.outputs["eraser"], "eraser", record, job.provenance)


run(main)
