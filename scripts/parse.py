from pathlib import Path

from probeline.corpus.splits import Reading, clusters_of, read_archive, read_files
from probeline.errors import ProbelineError
from probeline.files import digest, sha256
from probeline.job import Job, run
from probeline.store.records import write_json


def main(job: Job) -> None:
    reading, shown = Reading(**job.settings["reading"]), job.context["shown"]
    paths = job.inputs.get("archive") or job.inputs.get("files") or [Path(job.context["path"])]
    checksums = [sha256(path) for path in paths]
    if job.settings.get("sha256", checksums[0]) != checksums[0]:
        raise ProbelineError(f"{shown[0]} changed while the study was running. Run it again.")
    if "archive" in job.inputs:
        corpus = read_archive(paths[0], shown[0], reading)
    else:
        corpus = read_files(list(zip(paths, shown, strict=True)), reading)
    sentences, labels = zip(*corpus, strict=True)
    about = {
        "split": reading.split,
        "sha256": checksums[0] if len(checksums) == 1 else None,  # those of several files are in the provenance
        "text": digest(sentences),
        "provenance": job.provenance,
    }
    write_json(job.outputs["text"], "text", about | {"sentences": sentences}, indent=None)
    annotation = {
        "words": [sentence.words for sentence in sentences],
        "labels": labels,
        "clusters": clusters_of(corpus, reading.split_by),
    }
    write_json(job.outputs["labels"], "labels", about | annotation, indent=None)


run(main)
