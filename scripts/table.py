from probeline.experiments.tabulation import tabulate
from probeline.job import Job, run
from probeline.store.records import read_json, read_record
from probeline.store.table import write_table

KINDS = {"probes": "probe", "random_probes": "probe", "erasers": "eraser", "behaviours": "behaviour"}


def main(job: Job) -> None:
    results = (
        {role: {name: read_record(path, KINDS[role]) for name, path in files.items()} for role, files in cell.items()}
        for cell in job.inputs["cells"]
    )
    manifests = {name: read_json(path, "manifest") for name, path in job.inputs["models"].items()}
    annotations = (
        (name, {split: read_json(path, "labels") for split, path in files.items()})
        for name, files in job.inputs["labels"].items()
    )
    write_table(job.outputs["table"], *tabulate(job.provenance, results, manifests, annotations))


run(main)
