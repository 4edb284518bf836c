from functools import partial

from probeline.config.layers import resolve_layers
from probeline.config.methods import build
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.experiments.division import open_division
from probeline.experiments.erasure import FitSettings, fit_erasers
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
    concept, division = Concept(**settings["concept"]), open_division(inputs, settings)
    rows, pool = open_rows(inputs["dumps"], division, concept), settings["rows"]["train"]["pool"]
    upstream = edited_rows(
        rows,
        {role: sentences_in(read_json(inputs["texts"][part.split], "text")) for role, part in rows.items()},
        {role: RowSettings(**settings["rows"][part.split]) for role, part in rows.items()},
        {role: Placement(model, annotation, pool) for role, annotation in division.items()},
        job.context["batch_tokens"],
    )
    make, layers = partial(build, settings["method"]), resolve_layers(settings["layers"], manifest["depth"])
    record = fit_erasers(make, rows, layers, FitSettings(**settings["fit"]), str(model.device), upstream=upstream)
    write_record(job.outputs["eraser"], "eraser", record, job.provenance)


run(main)
