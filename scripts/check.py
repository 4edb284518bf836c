import pkgutil

from probeline.job import Job, run
from probeline.store.records import write_json


def main(job: Job) -> None:
    pkgutil.resolve_name(job.settings["procedure"])(job)
    write_json(job.outputs["check"], "check", {"provenance": job.provenance})


run(main)
