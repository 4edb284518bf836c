from functools import partial

from probeline.config.layers import resolve_layers
from probeline.config.methods import build
from probeline.devices import choose_device
from probeline.experiments.probing import fit_probes
from probeline.experiments.rows import open_rows
from probeline.job import Job, run
from probeline.store.records import write_record


def main(job: Job) -> None:
    settings, device = job.settings, str(choose_device(job.context["device"]))
    rows = open_rows(job.inputs["dumps"], job.inputs["labels"], settings["property"], settings["label_of"])
    layers = resolve_layers(settings["layers"], rows["train"].dump.info["depth"])
    record = fit_probes(partial(build, settings["method"]), rows, settings["split"], layers, settings["seed"], device)
    write_record(job.outputs["probe"], "probe", record, job.provenance)


run(main)
