"""The checks that need only the models' configs and tokenizers alone, before any weights are fetched."""

import pkgutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import transformers

from probeline.corpus.annotation import sentences_in
from probeline.corpus.items import texts_of
from probeline.corpus.sentence import Sentence
from probeline.errors import concerning
from probeline.jobs.job import Check
from probeline.models.coverage import Coverage
from probeline.models.loading import SEES_AHEAD, classes_of, kind_of, predicts_words
from probeline.store.contents import Manifest
from probeline.store.records import read_json, write_json
from probeline.study.overview.footprint import aligner_of, config_of, shape_of
from probeline.study.overview.jobs import ForeseenText, Network


def outline(model: Network) -> Manifest:
    """Build the manifest as far as the config shows it. Any ability that only the weights could rule out is assumed."""
    config, aligner = config_of(model), aligner_of(model)
    both_ways = getattr(config, "use_bidirectional_attention", None) in (True, "all")
    sees_ahead = kind_of(config) == "causal" and (both_ways or getattr(config, "is_causal", None) is False)
    classes = None if model.is_tagger or sees_ahead else classes_of(config)
    return shape_of(config) | {
        "kind": "encoder" if sees_ahead else kind_of(config),
        "head": bool(classes or (predicts_words(config) and not model.is_tagger and not sees_ahead)),
        "head_obstacle": SEES_AHEAD if sees_ahead else "",
        "classes": classes,
        "mask_token": aligner.mask_id is not None,
        "start_token": bool(aligner.start),
        "class_token": bool(aligner.prefix),
        "next_sentence": type(config) in transformers.MODEL_FOR_NEXT_SENTENCE_PREDICTION_MAPPING,
        "linear_head": True,
        "attention": True,
    }


def check_ahead(check: Check, model: Network) -> None:
    """Run a check that needs a model's manifest on its outline."""
    with tempfile.TemporaryDirectory() as folder, concerning(check.subject):
        write_json(manifest := Path(folder, "outline.json"), "manifest", outline(model))
        pkgutil.resolve_name(check.step)(check.model_copy(update={"manifest": manifest}))


def coverages(readings: list[ForeseenText]) -> Iterator[tuple[str, Coverage]]:
    """Measure each model's coverage of each `text` or set of `items` that it reads. Refuse any that it cannot read."""
    for reading in readings:
        if reading.format == "text":
            sentences = sentences_in(read_json(reading.file, "text"))
        else:
            items = read_json(reading.file, "items")["items"]
            sentences = [Sentence.from_text(text) for item in items for text in texts_of(item)]
        aligner = aligner_of(reading.network)
        with concerning(reading.subject):
            coverage = Coverage.of_text(aligner, sentences)
            coverage.require_readable()
        yield reading.subject, coverage
