from functools import partial

from probeline.config.methods import build
from probeline.devices import choose_device
from probeline.experiments.division import open_division
from probeline.experiments.erasure import FitSettings, fit_erasers
from probeline.experiments.labels import Concept
from probeline.experiments.rows import open_rows
from probeline.job import Job, run
from probeline.store.records import write_record


def main(job: Job) -> None:
    settings, device = job.settings, str(choose_device(job.context["device"]))
    division = open_division(job.inputs, settings)
    rows = open_rows(job.inputs["dumps"], division, Concept(**settings["concept"]))
    layers = rows["train"].dump.resolve(settings["layers"])
    make, memory_mb = partial(build, settings["method"]), job.context["memory_mb"]
    record = fit_erasers(make, rows, layers, FitSettings(**settings["fit"]), device, memory_mb)
    write_record(job.outputs["eraser"], "eraser", record, job.provenance)


run(main)
