"""Refuse, before any heavy job, a text of which other fits have seen too much."""

from probeline.experiments.division import texts_in, without_seen, without_tuned
from probeline.job import Job
from probeline.store.records import read_json


def of_scored_text(job: Job) -> None:
    without_seen(read_json(job.inputs["labels"], "labels"), texts_in(job.inputs["seen"]), job.settings["score_seen"])


def of_training_text(job: Job) -> None:
    without_tuned(read_json(job.inputs["labels"], "labels"), texts_in(job.inputs["tuned_on"]))
