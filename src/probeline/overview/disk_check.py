"""Refuse a study whose dumps do not fit the disk, or whose models cannot read its texts, before the first dump."""

from pathlib import Path
from typing import Any

from probeline.job import Job
from probeline.overview.footprint import size_of
from probeline.overview.foresight import coverages
from probeline.store.dump import bytes_written
from probeline.store.records import read_json
from probeline.store.space import free_bytes, require_space


def pending(dumps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A dump that was deleted is made again only if something that reads it is missing too."""
    return [
        one for one in dumps if not Path(one["path"]).exists() and not all(Path(own).exists() for own in one["readers"])
    ]


def check_disk(job: Job) -> None:
    list(coverages(job.context["readings"]))
    dumps, kept_free = pending(job.context["dumps"]), job.context["keep_free_gb"]
    if sum(map(_at_most, dumps)) > free_bytes(kept_free):
        needed = sum(size_of(dump) - bytes_written(Path(dump["path"])) for dump in dumps)
        require_space(needed, kept_free, f"this study's {len(dumps)} further dumps need")


def _at_most(dump: dict[str, Any]) -> float:
    """No text has more pieces than its file has bytes."""
    manifest = read_json(Path(dump["manifest"]), "manifest")
    rows = min(Path(dump["text"]).stat().st_size, dump["rows"]["max_tokens"] or float("inf"))
    return float("inf") if dump["architecture"] else rows * (manifest["depth"] + 2) * manifest["width"] * 4
