"""Refuse a study whose dumps do not fit the disk, or whose models cannot read its texts, before the first dump."""

import math
from pathlib import Path

from probeline.sites import HEAD, is_plain
from probeline.store.dump import bytes_written
from probeline.store.records import read_json
from probeline.store.space import free_bytes, require_space
from probeline.study.overview.footprint import dump_bytes
from probeline.study.overview.foresight import coverages
from probeline.study.overview.jobs import DiskCheck, ForeseenDump


def pending(dumps: list[ForeseenDump]) -> list[ForeseenDump]:
    """Return the dumps that still lack layers.

    A dump that was deleted is made again only if something that reads it is missing too.
    """
    return [dump for dump in dumps if dump.lacks and not all(map(Path.exists, dump.readers))]


def check_disk(job: DiskCheck) -> None:
    list(coverages(job.readings))
    dumps = pending(job.dumps)
    if sum(map(_at_most, dumps)) > free_bytes(job.keep_free_gb):
        needed = sum(dump_bytes(dump, dump.lacks) - bytes_written(dump.path) for dump in dumps)
        require_space(needed, job.keep_free_gb, f"this study's {len(dumps)} further dumps need")


def _at_most(dump: ForeseenDump) -> float:
    """Return an upper bound on the size of a dump. No text has more pieces than its file has bytes."""
    manifest, rows = (
        read_json(dump.manifest, "manifest"),
        min(dump.text.stat().st_size, dump.rows.max_tokens or math.inf),
    )
    is_unusual = dump.network.architecture or not all(is_plain(layer) or layer == HEAD for layer in dump.lacks)
    return math.inf if is_unusual else rows * (manifest["depth"] + 2) * manifest["width"] * 4
