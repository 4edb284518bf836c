"""The steps that read a split and edit its labels. A plan takes them too, to see what the user's own files hold."""

from collections.abc import Sequence

from probeline.corpus.annotation import Annotation, StoredText
from probeline.corpus.numbers import decimal_signs, joined_signs
from probeline.corpus.relabelling import relabel
from probeline.corpus.splits import annotation_of, read_archive, read_files
from probeline.errors import remarks
from probeline.files import digest
from probeline.jobs.data_inputs import files_of
from probeline.jobs.data_jobs import ParseJob, RelabelJob


def parse(job: ParseJob) -> tuple[StoredText, Annotation]:
    (files, origin), reading = files_of(job), job.reading
    with remarks() as said:
        taken = read_archive(*files[0], reading) if job.is_archive else read_files(files, reading)
    sentences = [sentence.stored for sentence, _ in taken.corpus]
    text = StoredText(split=reading.split, **origin, remarks=said, text=digest(sentences))
    annotation = Annotation(split=reading.split, **origin, remarks=said, text=text["text"])
    text["numbers"], text["source_counts"], text["sentences"] = taken.numbers, taken.counts, sentences
    text["source_lengths"] = [len(sentence.words) for sentence, _ in taken.source]
    annotation |= annotation_of(taken.corpus, files[0][1], reading.split_by)
    annotation["decimal_signs"] = decimal_signs(labels for _, labels in taken.source)
    return text, annotation


def edit_labels(job: RelabelJob, annotation: Annotation, other_splits: Sequence[Annotation]) -> None:
    annotation["decimal_signs"] = joined_signs(split["decimal_signs"] for split in (annotation, *other_splits))
    with remarks() as said:
        relabel(annotation, job.edits, job.continuous, job.decimal, job.seed)
    annotation["remarks"] += said
