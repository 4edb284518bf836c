from probeline.job import Job, run
from probeline.models.dumping import dump
from probeline.store.dump import Dump, join_dumps


def main(job: Job) -> None:
    if parts := job.inputs.get("parts"):
        join_dumps(job.outputs["dump"], [Dump(part) for part in parts if any(part.glob("*.h5"))], job.provenance)
    else:
        dump(job)


run(main)
