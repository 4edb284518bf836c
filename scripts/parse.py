from pathlib import Path

from probeline.corpus.splits import read_archive, read_file
from probeline.errors import ProbelineError
from probeline.files import digest, sha256
from probeline.job import Job, run
from probeline.store.records import write_json


def main(job: Job) -> None:
    settings, shown = job.settings, job.context["shown"]
    path = job.inputs.get("archive") or job.inputs.get("file") or Path(job.context["path"])
    checksum = sha256(path)
    if settings.get("sha256", checksum) != checksum:
        raise ProbelineError(f"{shown} changed while the study was running. Run it again.")
    if "archive" in job.inputs:
        corpus = read_archive(path, shown, settings["reader"], settings["split"], settings["seed"])
    else:
        corpus = read_file(path, shown, settings["reader"], settings["share"], settings["seed"])
    sentences, labels = zip(*corpus, strict=True)
    about = {
        "split": settings["split"],
        "sha256": checksum,
        "text": digest(sentences),
        "provenance": job.provenance,
    }
    words = [sentence.words for sentence in sentences]
    write_json(job.outputs["text"], "text", about | {"sentences": sentences}, indent=None)
    write_json(job.outputs["labels"], "labels", about | {"words": words, "labels": labels}, indent=None)


run(main)
