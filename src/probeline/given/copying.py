"""Copy a split's rows from a file of existing activations into a dump."""

from pathlib import Path
from typing import Any

from probeline.config.layers import resolve_layers
from probeline.given.files import layer_numbers, opened
from probeline.given.matching import match, rows_of
from probeline.job import Job
from probeline.models.alignment import Aligner
from probeline.models.fetch import fetch_description
from probeline.models.selection import RowSettings, Selection
from probeline.store.dump import bytes_needed, write_dump
from probeline.store.records import read_json
from probeline.store.space import require_space


def _aligner(tokenizer: str | None) -> Aligner | None:
    if not tokenizer:
        return None
    from probeline.models.loading import load_tokenizer  # which takes seconds to import

    return Aligner(load_tokenizer(fetch_description(tokenizer)))


def describe_match(paths: list[str], given: dict[str, Any], text: dict[str, Any]) -> str:
    """Refuses what `copy` would, without reading a vector."""
    with opened(paths, given["format"]) as file:
        matches = match(file, given["format"], given["vectors"], text, _aligner(given["tokenizer"]))
    count, width = file.shape
    layers = ", ".join(map(str, layer_numbers(file.name, count, given["layers"], given["first_layer"])))
    layers += " (by their place in the file)" * (count > 1 and not given["layers"])
    line = f"{file.name} fits {len(matches):,} {text['split']} sentences: layers {layers}, width {width}"
    data_files = list(text["checksums"])[: len(text["source_counts"])]  # any files of labels come after them
    if len(paths) < len(data_files) and given["format"] != "neurox":
        line += f". It is taken to follow the order {', '.join(Path(name).name for name in data_files)}"
    return line


def copy(job: Job) -> None:
    settings, context, given = job.settings, job.context, job.settings["given"]
    manifest, text = read_json(job.inputs["manifest"], "manifest"), read_json(job.inputs["text"], "text")
    first, depth, width = (manifest[key] for key in ("first_layer", "depth", "width"))
    held = manifest["held_layers"]
    layers = resolve_layers(settings["layers"] or ["all"], depth, first, held)
    aligner = _aligner(given["tokenizer"])
    job.data_files()
    with opened(context["paths"], given["format"]) as file:
        matches = match(file, given["format"], given["vectors"], text, aligner)
        selection = Selection((one.pieces for one in matches), RowSettings(**settings["rows"]))
        size = bytes_needed(len(selection.rows), len(layers), width, settings["dump_dtype"])
        require_space(size, context["keep_free_gb"], "its copy needs")
        parts = selection.parts(4 * width * len(held), 1e6 * context["shard_mb"])
        blocks = (rows_of(selection, matches, part, given["vectors"] == "sentence") for part in parts)
        shards = ({layer: block[held.index(int(layer))] for layer in layers} for block in blocks)
        info = {"rows": settings["rows"]["rows"], "text": text["text"], "depth": depth, "first_layer": first}
        info |= {"lowercases": given["lowercases"] or bool(aligner and aligner.lowercases)}
        info |= {"held_layers": held, "counts": selection.counts, "provenance": job.provenance}
        write_dump(job.outputs["dump"], selection.index, shards, settings["dump_dtype"], info)
