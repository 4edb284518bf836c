from probeline.corpus.numbers import decimal_signs
from probeline.corpus.splits import Reading, annotation_of, read_archive, read_files
from probeline.errors import remarks
from probeline.files import digest
from probeline.job import Job, run
from probeline.store.records import write_json


def main(job: Job) -> None:
    reading, (files, checksums) = Reading(**job.settings["reading"]), job.data_files()
    with remarks() as said:
        taken = read_archive(*files[0], reading) if "archive" in job.inputs else read_files(files, reading)
    sentences = [sentence for sentence, _ in taken.corpus]
    about = {"split": reading.split, **checksums, "remarks": said, "text": digest(sentences)}
    about["provenance"] = job.provenance
    places = {"numbers": taken.numbers, "source_lengths": [len(sentence.words) for sentence, _ in taken.source]}
    places["source_counts"] = taken.counts
    write_json(job.outputs["text"], "text", about | places | {"sentences": sentences}, indent=None)
    annotation = annotation_of(taken.corpus, files[0][1], reading.split_by)
    annotation["decimal_signs"] = decimal_signs(labels for _, labels in taken.source)
    write_json(job.outputs["labels"], "labels", about | annotation, indent=None)


run(main)
