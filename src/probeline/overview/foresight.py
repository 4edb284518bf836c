"""What can be refused from the models' configs and tokenizers alone, before any weights are fetched."""

import pkgutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import transformers

from probeline.corpus.items import texts_of
from probeline.corpus.sentence import Sentence, sentences_in
from probeline.errors import concerning
from probeline.job import Job
from probeline.models.coverage import Coverage
from probeline.models.loading import SEES_AHEAD, classes_of, depth_of, kind_of, predicts_words
from probeline.overview.footprint import Planned, aligner_of, config_of
from probeline.store.records import read_json, write_json


def outline(model: Planned) -> dict[str, Any]:
    """The manifest as far as the config shows it. Whatever only the weights can deny is granted."""
    config, aligner = config_of(model), aligner_of(model)
    both_ways = getattr(config, "use_bidirectional_attention", None) in (True, "all")
    sees_ahead = kind_of(config) == "causal" and (both_ways or getattr(config, "is_causal", None) is False)
    classes = None if model["tagger"] or sees_ahead else classes_of(config)
    return {
        "kind": "encoder" if sees_ahead else kind_of(config),
        "depth": depth_of(config),
        "head": bool(classes or (predicts_words(config) and not model["tagger"] and not sees_ahead)),
        "head_obstacle": SEES_AHEAD if sees_ahead else "",
        "classes": classes,
        "mask_token": aligner.mask_id is not None,
        "start_token": bool(aligner.start),
        "class_token": bool(aligner.prefix),
        "next_sentence": type(config) in transformers.MODEL_FOR_NEXT_SENTENCE_PREDICTION_MAPPING,
        "linear_head": True,
        "attention": True,
    }


def check_ahead(check: Planned, inputs: dict[str, Any]) -> None:
    """Run a check job that needs a model's manifest on its outline. `inputs` are the job's others."""
    with tempfile.TemporaryDirectory() as folder, concerning(check["context"]["subject"]):
        write_json(manifest := Path(folder, "outline.json"), "manifest", outline(check))
        job = Job(inputs | {"manifest": manifest}, {}, check["settings"], check["context"])
        pkgutil.resolve_name(job.settings["procedure"])(job)


def coverages(readings: list[Planned]) -> Iterator[tuple[str, Coverage]]:
    """For each model and each `text` or set of `items` that it reads. Refuses one that it cannot read."""
    for reading in readings:
        if "text" in reading:
            sentences = sentences_in(read_json(Path(reading["text"]), "text"))
        else:
            items = read_json(Path(reading["items"]), "items")["items"]
            sentences = [Sentence.from_text(text) for item in items for text in texts_of(item)]
        coverage = Coverage.of_text(aligner_of(reading), sentences)
        with concerning(reading["subject"]):
            coverage.require_readable()
        yield reading["subject"], coverage
