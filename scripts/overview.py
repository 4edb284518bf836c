from collections.abc import Iterator

from probeline.given.copying import describe_match
from probeline.job import Job, run
from probeline.overview.account import of_alignment, of_corpus, of_coverage, of_dumps, of_items, printable
from probeline.overview.foresight import check_ahead, coverages
from probeline.overview.sizes import size_warnings
from probeline.store.records import read_json


def lines(job: Job) -> Iterator[str]:
    for name, files in job.inputs["labels"].items():
        splits = {split: read_json(path, "labels") for split, path in files.items()}
        yield from (*of_corpus(name, job.settings[name], splits), "")
    for name, path in job.inputs["items"].items():
        yield from (*of_items(name, job.settings[name], read_json(path, "items")), "")
    erasures = job.context["erasures"].items()
    if warnings := [line for name, erasure in erasures for line in size_warnings(name, **erasure)]:
        yield from (*warnings, "")
    yield from of_alignment(job.context["dumps"])
    yield from of_coverage(coverages(job.context["readings"]))
    copies = list(zip(job.context["copies"], job.inputs["given"], strict=True))
    yield from dict.fromkeys(describe_match(paths, given, read_json(text, "text")) for (paths, given), text in copies)
    yield from of_dumps(
        job.context["dumps"], sorted({path for (paths, _), _ in copies for path in paths}), job.context["keep_free_gb"]
    )


def main(job: Job) -> None:
    for check, inputs in zip(job.context["model_checks"], job.inputs["model_checks"], strict=True):
        check_ahead(check, inputs)
    print("\n".join(map(printable, lines(job))))


run(main)
