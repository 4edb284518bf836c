"""The disk that a study's dumps will take, from the models' configs and tokenizers alone."""

from functools import cache
from pathlib import Path
from typing import Any

from probeline.corpus.annotation import sentences_in
from probeline.errors import concerning
from probeline.models.alignment import Aligner
from probeline.models.fetch import fetch_description
from probeline.models.loading import classes_of, depth_of, load_config, load_tokenizer, predicts_words, text_config
from probeline.models.row_settings import RowSettings
from probeline.models.selection import Selection
from probeline.sites import HEAD, Layer, resolve_layers
from probeline.store.dump import bytes_needed
from probeline.store.records import read_json
from probeline.study.overview.jobs import ForeseenDump, Network


@cache
def _described(network: Network) -> tuple[Path, Any, Aligner]:
    folder = fetch_description(network.path, network.revision, network.remote_code)
    with concerning(f"model '{network.path}'"):
        tokenizer = load_tokenizer(folder, network.remote_code)
        return folder, tokenizer, Aligner(tokenizer)


def tokenizer_of(network: Network) -> Any:
    return _described(network)[1]


def aligner_of(network: Network) -> Aligner:
    return _described(network)[2]


def config_of(network: Network) -> Any:
    """Load the model's config. If the model is trained here, apply the changes in its `architecture`."""
    config = load_config(_described(network)[0], network.remote_code)
    config.update(network.architecture)
    return config


@cache
def _count(network: Network, text: Path, settings: RowSettings) -> dict[str, int]:
    return Selection(map(aligner_of(network).align, sentences_in(read_json(text, "text"))), settings).counts


def dump_counts(dump: ForeseenDump) -> dict[str, int]:
    with concerning(dump.subject):
        return _count(dump.network, dump.text, dump.rows)


def dump_bytes(dump: ForeseenDump, layers: list[Layer]) -> int:
    with concerning(dump.subject):
        config = config_of(dump.network)
        has_head = predicts_words(config) or (classes_of(config) and dump.rows.rows == "sentence")
        count = sum(bool(layer != HEAD or has_head) for layer in resolve_layers(layers, depth_of(config)))
    return bytes_needed(dump_counts(dump)["rows"], count, text_config(config).hidden_size, dump.dump_dtype)
