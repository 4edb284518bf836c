"""The jobs that refuse a model or data which do not fit an amnesic experiment."""

from probeline.experiments.corpus_check import check_places, check_property, check_scored
from probeline.experiments.division import divide, texts_in
from probeline.experiments.model_check import check_model
from probeline.job import Job
from probeline.store.records import read_json


def of_model(job: Job) -> None:
    check_model(read_json(job.inputs["manifest"], "manifest"), job.settings["dumped"], job.settings["experiment"])


def of_property(job: Job) -> None:
    annotations = {split: read_json(path, "labels") for split, path in job.inputs["labels"].items()}
    check_property(annotations, **job.settings["needs"])
    divide(annotations, texts_in(job.inputs.get("seen", [])), job.settings["score_seen"])


def of_training_text(job: Job) -> None:
    check_places(read_json(job.inputs["labels"], "labels"), job.settings["at"], "training")


def of_scored_text(job: Job) -> None:
    manifest = read_json(job.inputs["manifest"], "manifest")
    check_scored(read_json(job.inputs["scored"], "labels"), manifest, job.settings["experiment"])
