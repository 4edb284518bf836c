from probeline.given.files import describe
from probeline.job import Job, run
from probeline.models.fetch import fetch_description
from probeline.store.records import write_json


def main(job: Job) -> None:
    settings, paths = job.settings, job.context["paths"]
    manifest = describe(paths, settings["format"], settings["layers"], settings["first_layer"])
    if settings["tokenizer"]:
        fetch_description(settings["tokenizer"])
    manifest["weights"] = dict(zip(paths, settings["sha256"], strict=True))
    write_json(job.outputs["manifest"], "manifest", manifest | {"provenance": job.provenance})


run(main)
