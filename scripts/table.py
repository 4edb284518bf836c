import sys

from probeline.experiments.diagnostic_table import tabulate_diagnostics
from probeline.experiments.reliability_table import tabulate_reliability
from probeline.experiments.tabulation import tabulate
from probeline.job import Job, run
from probeline.store.records import read_json, read_record
from probeline.store.table import Tabulated, write_table

KINDS = {"probes": "probe", "random_probes": "probe", "erasers": "eraser", "behaviours": "behaviour"}
KINDS |= {"skyline": "probe", "findings": "findings", "random_findings": "findings"}
KINDS |= {"stand_in_erasers": "eraser", "stand_in_behaviours": "behaviour"}


def tabulated(job: Job) -> Tabulated:
    inputs, kind = job.inputs, job.settings["experiment"]["kind"]
    if kind == "reliability":
        losses = {model: read_record(path, "loss") for model, path in inputs["losses"].items()}
        return tabulate_reliability(job.provenance, inputs["tables"], losses, read_json(inputs["labels"], "labels"))
    manifests = {name: read_json(path, "manifest") for name, path in inputs["models"].items()}
    if kind == "diagnostic":
        scores = ([read_record(path, "scores") for path in cell] for cell in inputs["cells"])
        items = {name: read_json(path, "items") for name, path in inputs["items"].items()}
        return tabulate_diagnostics(job.provenance, scores, manifests, items)
    results = (
        {role: {name: read_record(path, KINDS[role]) for name, path in files.items()} for role, files in cell.items()}
        for cell in inputs["cells"]
    )
    annotations = (
        (name, {split: read_json(path, "labels") for split, path in files.items()})
        for name, files in inputs["labels"].items()
    )
    return tabulate(job.provenance, results, manifests, annotations)


def main(job: Job) -> None:
    result = tabulated(job)
    write_table(job.outputs["table"], *result)
    for note in result.table.provenance["notes"]:
        if note.startswith("warning:"):
            print(note, file=sys.stderr)


run(main)
