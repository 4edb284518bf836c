"""The disk that a study's dumps will take, from the models' configs and tokenizers alone."""

from functools import cache
from pathlib import Path
from typing import Any

from probeline.corpus.annotation import sentences_in
from probeline.errors import concerning
from probeline.models.alignment import Aligner
from probeline.models.fetch import fetch_description
from probeline.models.loading import (
    classes_of,
    decoder_depth_of,
    depth_of,
    load_config,
    load_tokenizer,
    predicts_words,
    text_config,
)
from probeline.models.parts import heads_of
from probeline.models.row_settings import RowSettings
from probeline.models.selection import Selection
from probeline.sites import ATTENTION, DECODER, HEAD, HEADS, MLP, NEURONS, Layer, resolve_layers
from probeline.store.contents import Manifest
from probeline.store.dump import bytes_needed
from probeline.store.records import read_json
from probeline.study.overview.jobs import ForeseenDump, Network

_NEURONS = ("intermediate_size", "n_inner", "hidden_dim", "ffn_dim", "d_ff", "encoder_ffn_dim")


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


def shape_of(config: Any) -> Manifest:
    """The model's sites, if its blocks have all the usual parts."""
    text, depths = text_config(config), {"": depth_of(config), DECODER: decoder_depth_of(config)}
    width, sites = text.hidden_size, dict[str, list[int]]()
    neurons = next((size for key in _NEURONS if isinstance(size := getattr(text, key, None), int)), 4 * width)
    for stack, depth in depths.items():
        parts = {ATTENTION: [width], MLP: [width], NEURONS: [neurons]}
        if heads := heads_of(text, bool(stack)):
            parts[HEADS] = [heads, getattr(text, "head_dim", None) or width // heads]
        sites |= {f"{stack}{block}.{part}": shape for block in range(1, depth + 1) for part, shape in parts.items()}
    return {"depth": depths[""], "decoder_depth": depths[DECODER], "width": width, "sites": sites}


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
        shape = shape_of(config)
        names = [layer for layer in resolve_layers(layers, shape) if layer != HEAD or has_head]
    return bytes_needed(dump_counts(dump)["rows"], names, shape, dump.dump_dtype)
