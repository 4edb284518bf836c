import pkgutil

from probeline.jobs.job import Check
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import write_json


def main(job: Check) -> None:
    pkgutil.resolve_name(job.step)(job)
    write_json(job.output, "check", {"provenance": provenance_of(job)})


run(main)
