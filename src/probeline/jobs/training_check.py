"""Refuse a training run whose data or model is unsuitable, before any heavy job starts."""

from probeline.corpus.annotation import Annotation
from probeline.corpus.checks import check_property, require_present
from probeline.corpus.training_data import choose
from probeline.errors import ProbelineError
from probeline.jobs.model_jobs import TrainingCheck
from probeline.store.records import read_json


def check_training(job: TrainingCheck) -> None:
    depth = read_json(job.manifest, "manifest")["depth"]
    if (block := max(job.randomise or [0])) > depth:
        raise ProbelineError(f"the model has no block {block} for `randomise`. Choose from 1 to {depth}.")
    if job.labels:
        annotation = read_json(job.labels, "labels")
        for name, label in job.only.items():
            require_present(annotation, f"{name}={label}", "training")
        kept = choose(annotation, job.only, None, 0)
        choose(annotation, job.only, job.sentences, 0)
        if job.property:
            left = Annotation(
                words=[annotation["words"][number] for number in kept],
                labels=[annotation["labels"][number] for number in kept],
            )
            check_property({"train": left}, job.property)
