from functools import partial

from probeline.config.layers import resolve_layers
from probeline.config.methods import build
from probeline.devices import choose_device
from probeline.experiments.labels import Concept
from probeline.experiments.probing import fit_probes
from probeline.experiments.rows import open_rows
from probeline.job import Job, run
from probeline.store.records import write_record


def main(job: Job) -> None:
    settings, device = job.settings, str(choose_device(job.context["device"]))
    rows = open_rows(job.inputs["dumps"], job.inputs["labels"], Concept(**settings["concept"]))
    layers = resolve_layers(settings["layers"], rows["train"].dump.info["depth"])
    make, trained = partial(build, settings["method"]), not settings["random_model"]
    # Nothing reads a control task on the model with random weights.
    own = {"with_control": trained, "train_share": settings["train_share"]}
    record = fit_probes(make, rows, settings["split"], layers, settings["seed"], device, **own)
    write_record(job.outputs["probe"], "probe", record, job.provenance)


run(main)
