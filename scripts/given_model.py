from probeline.jobs.model_jobs import GivenModelJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.models.fetch import fetch_description
from probeline.models.given.files import describe
from probeline.store.records import write_json


def main(job: GivenModelJob) -> None:
    manifest = describe(job.shown, job.format, job.layers, job.first_layer)
    if job.tokenizer:
        fetch_description(job.tokenizer)
    manifest["weights"], manifest["provenance"] = dict(zip(job.shown, job.sha256, strict=True)), provenance_of(job)
    write_json(job.output, "manifest", manifest)


run(main)
