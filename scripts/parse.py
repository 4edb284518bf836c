from probeline.corpus.numbers import decimal_signs
from probeline.corpus.splits import annotation_of, read_archive, read_files
from probeline.errors import remarks
from probeline.files import digest
from probeline.jobs.data_inputs import files_of
from probeline.jobs.data_jobs import ParseJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.store.records import write_json


def main(job: ParseJob) -> None:
    (files, origin), reading, (text_file, labels_file) = files_of(job), job.reading, job.outputs
    with remarks() as said:
        taken = read_archive(*files[0], reading) if job.is_archive else read_files(files, reading)
    sentences = [sentence for sentence, _ in taken.corpus]
    about = {
        "split": reading.split,
        **origin,
        "remarks": said,
        "text": digest(sentences),
        "provenance": provenance_of(job),
    }
    lengths = [len(sentence.words) for sentence, _ in taken.source]
    places = {"numbers": taken.numbers, "source_lengths": lengths, "source_counts": taken.counts}
    write_json(text_file, "text", {**about, **places, "sentences": sentences}, indent=None)
    annotation = annotation_of(taken.corpus, files[0][1], reading.split_by)
    annotation["decimal_signs"] = decimal_signs(labels for _, labels in taken.source)
    write_json(labels_file, "labels", {**about, **annotation}, indent=None)


run(main)
