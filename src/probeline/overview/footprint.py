"""The disk that a study's dumps will take, from the models' configs and tokenizers alone."""

from functools import cache
from pathlib import Path
from typing import Any

from probeline.config.layers import HEAD, resolve_layers
from probeline.corpus.sentence import Sentence, sentences_in
from probeline.errors import concerning
from probeline.models.alignment import Aligner
from probeline.models.fetch import fetch_description
from probeline.models.loading import classes_of, depth_of, load_config, load_tokenizer, predicts_words, text_config
from probeline.models.selection import RowSettings, Selection
from probeline.store.dump import bytes_needed
from probeline.store.records import read_json

Planned = dict[str, Any]
"""A dump, as `Sources.dumps` describes it, or anything else with a model's `source`."""


@cache
def _described(path: str, revision: str | None, remote_code: bool) -> tuple[Path, Any, Aligner]:
    folder = fetch_description(path, revision, remote_code)
    with concerning(f"model '{path}'"):
        tokenizer = load_tokenizer(folder, remote_code)
        return folder, tokenizer, Aligner(tokenizer)


def tokenizer_of(dump: Planned) -> Any:
    return _described(*dump["source"])[1]


def aligner_of(model: Planned) -> Aligner:
    return _described(*model["source"])[2]


def config_of(model: Planned) -> Any:
    """With the changes of its `architecture`, if it is trained here."""
    config = load_config(_described(*model["source"])[0], model["source"][2])
    config.update(model["architecture"])
    return config


def sentences_of(dump: Planned) -> list[Sentence]:
    return sentences_in(read_json(Path(dump["text"]), "text"))


@cache
def _count(source: tuple[Any, ...], text: str, settings: RowSettings) -> dict[str, int]:
    return Selection(map(_described(*source)[2].align, sentences_of({"text": text})), settings).counts


def counts_of(dump: Planned) -> dict[str, int]:
    with concerning(dump["subject"]):
        return _count(tuple(dump["source"]), dump["text"], RowSettings(**dump["rows"]))


def size_of(dump: Planned) -> int:
    """In bytes."""
    with concerning(dump["subject"]):
        config = config_of(dump)
        head = predicts_words(config) or (classes_of(config) and dump["rows"]["rows"] == "sentence")
        layers = [
            one for one in resolve_layers(dump["layers"] or ["all", HEAD], depth_of(config)) if one != HEAD or head
        ]
    return bytes_needed(counts_of(dump)["rows"], len(layers), text_config(config).hidden_size, dump["dump_dtype"])
