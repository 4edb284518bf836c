"""Read a cached result through, to find bytes that were cut off or zeroed. Each function gives the cause, or ""."""

import json
from pathlib import Path

import safetensors

from probeline.errors import Damaged
from probeline.store.dump import Dump
from probeline.store.records import open_hdf5, read_through, reading_hdf5


def damage_of_file(file: Path) -> str:
    try:
        if file.match("shard-?????.h5"):
            with reading_hdf5(file) as stored:
                read_through(stored)
        elif file.suffix == ".h5":
            with open_hdf5(file, None) as (stored, _):
                read_through(stored)
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".jsonl":
            with file.open("rb") as lines:
                return "" if sum(json.loads(line) is not None for line in lines) else "it is empty"
        elif file.suffix == ".safetensors":
            safetensors.safe_open(file, "np")
    except (Damaged, ValueError, safetensors.SafetensorError) as error:
        return str(error.__cause__ or error)
    return ""


def damage_of_dump(folder: Path) -> str:
    """Return the damage to the dump's index, or say that a shard is absent or has the wrong size."""
    try:
        Dump(folder)
    except Damaged as error:
        return str(error.__cause__ or "a shard is absent or has another size")
    return ""
