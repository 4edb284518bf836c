"""Measure a model's loss on held-out text."""

from probeline.behaviours.diagnostics.fit import obstacle
from probeline.behaviours.diagnostics.registry import Needs
from probeline.behaviours.held_out import held_out_loss
from probeline.corpus.annotation import sentences_in
from probeline.corpus.division import without_seen
from probeline.jobs.model_inputs import model_of
from probeline.kinds.reliability.jobs import YardstickJob
from probeline.models.scoring import Scorer
from probeline.store.divided import texts_in
from probeline.store.records import Record, read_json


def measure_yardstick(job: YardstickJob) -> Record:
    """Measure the held-out loss. A model that predicts no words gets a record with the `obstacle` and no loss."""
    annotation, arrays = without_seen(read_json(job.labels, "labels"), texts_in(job.seen), job.score_seen), {}
    if not (cause := obstacle(Needs("words"), read_json(job.manifest, "manifest"))):
        scorer, sentences = (
            Scorer(model_of(job), batch_tokens=job.compute.batch_tokens),
            sentences_in(read_json(job.text, "text")),
        )
        arrays = held_out_loss(scorer, sentences, job.tokens, job.seed, {*annotation.get("left_out", [])})
    return Record(arrays, {"obstacle": cause, "overlap": annotation["overlap"]})
