"""Copy a split's rows from a file of existing activations into a dump."""

from pathlib import Path

from probeline.corpus.annotation import StoredText
from probeline.jobs.data_inputs import files_of
from probeline.jobs.model_jobs import GivenActivationsJob
from probeline.jobs.provenance import provenance_of
from probeline.models.alignment import Aligner
from probeline.models.fetch import fetch_description
from probeline.models.given.config import Vectors
from probeline.models.given.files import layer_numbers, opened
from probeline.models.given.matching import match, rows_of
from probeline.models.selection import Selection
from probeline.store.dump import bytes_needed, write_dump
from probeline.store.records import read_json
from probeline.store.space import require_space


def _aligner(tokenizer: str | None) -> Aligner | None:
    if not tokenizer:
        return None
    from probeline.models.loading import load_tokenizer  # which takes seconds to import

    return Aligner(load_tokenizer(fetch_description(tokenizer)))


def describe_match(paths: list[str], given: Vectors, text: StoredText) -> str:
    """Describe the match without reading a vector. Refuse whatever `copy` would refuse."""
    with opened(paths, given.format) as file:
        matches = match(file, given.format, given.vectors, text, _aligner(given.tokenizer))
    count, width = file.shape
    layers = ", ".join(map(str, layer_numbers(file.name, count, given.layers, given.first_layer)))
    layers += " (by their place in the file)" * (count > 1 and not given.layers)
    line = f"{file.name} fits {len(matches):,} {text['split']} sentences: layers {layers}, width {width}"
    data_files = list(text["checksums"])[: len(text["source_counts"])]  # any files of labels come after them
    if len(paths) < len(data_files) and given.format != "neurox":
        line += f". It is taken to follow the order {', '.join(Path(name).name for name in data_files)}"
    return line


def copy(job: GivenActivationsJob, layers: list[str]) -> None:
    manifest, text, given = read_json(job.manifest, "manifest"), read_json(job.text, "text"), job.given
    first, depth, width, held = manifest["first_layer"], manifest["depth"], manifest["width"], manifest["held_layers"]
    aligner = _aligner(given.tokenizer)
    files_of(job)
    with opened(job.shown, given.format) as file:
        matches = match(file, given.format, given.vectors, text, aligner)
        selection = Selection((found.pieces for found in matches), job.rows)
        size = bytes_needed(len(selection.rows), layers, manifest, job.dump_dtype)
        require_space(size, job.compute.keep_free_gb, "its copy needs")
        parts = selection.parts(4 * width * len(held), 1e6 * job.compute.largest_shard_mb)
        blocks = (rows_of(selection, matches, part, given.vectors == "sentence") for part in parts)
        shards = ({layer: block[held.index(int(layer))] for layer in layers} for block in blocks)
        info = {
            "rows": job.rows.rows,
            "text": text["text"],
            "depth": depth,
            "first_layer": first,
            "lowercases": given.lowercases or bool(aligner and aligner.lowercases),
            "held_layers": held,
            "counts": selection.counts,
            "provenance": provenance_of(job),
        }
        write_dump(job.output, selection.index, shards, job.dump_dtype, info)
