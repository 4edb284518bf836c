"""The disk that a study's dumps will take, from the models' configs and tokenizers alone."""

from functools import cache
from pathlib import Path
from typing import Any

from probeline.config.layers import HEAD, resolve_layers
from probeline.corpus.sentence import Sentence, sentences_in
from probeline.errors import concerning
from probeline.models.alignment import Aligner
from probeline.models.fetch import fetch_description
from probeline.models.loading import classes_of, load_config, load_tokenizer, predicts_words
from probeline.models.selection import RowSettings, Selection
from probeline.store.dump import bytes_needed
from probeline.store.records import read_json

Planned = dict[str, Any]
"""A dump, as `Sources.dumps` describes it."""


@cache
def _described(path: str, revision: str | None, remote_code: bool) -> tuple[Path, Any]:
    folder = fetch_description(path, revision, remote_code)
    with concerning(f"model '{path}'"):
        return folder, load_tokenizer(folder, remote_code)


def tokenizer_of(dump: Planned) -> Any:
    return _described(*dump["source"])[1]


def sentences_of(dump: Planned) -> list[Sentence]:
    return sentences_in(read_json(Path(dump["text"]), "text"))


@cache
def _count(source: tuple[Any, ...], text: str, settings: RowSettings) -> dict[str, int]:
    return Selection(map(Aligner(_described(*source)[1]).align, sentences_of({"text": text})), settings).counts


def counts_of(dump: Planned) -> dict[str, int]:
    with concerning(dump["subject"]):
        return _count(tuple(dump["source"]), dump["text"], RowSettings(**dump["rows"]))


def size_of(dump: Planned) -> int:
    """In bytes."""
    with concerning(dump["subject"]):
        config = load_config(_described(*dump["source"])[0], dump["source"][2])
        config.update(dump["architecture"])
        text = config.get_text_config() if not getattr(config, "is_encoder_decoder", False) else config
        head = predicts_words(config) or (classes_of(config) and dump["rows"]["rows"] == "sentence")
        layers = [
            one
            for one in resolve_layers(dump["layers"] or ["all", HEAD], text.num_hidden_layers)
            if one != HEAD or head
        ]
    return bytes_needed(counts_of(dump)["rows"], len(layers), text.hidden_size, dump["dump_dtype"])
