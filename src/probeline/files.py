"""Whole-or-nothing writing, checksums and safe file names."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

CACHE = Path("results/cache")
SCRATCH = Path(".snakemake/probeline")
"""What a run keeps for itself, none of which is a result."""


def partial_of(path: Path) -> Path:
    """Return the path of a file until it is whole.

    The name is fixed, so that the next attempt finds what a killed attempt left.
    """
    return path.with_name(f".{path.name}.partial")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which becomes `path` only if the block succeeds."""
    partial = partial_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
        if path.is_dir():
            shutil.rmtree(path)
        partial.replace(path)
    finally:
        remove(partial)


def write_if_changed(file: Path, text: str) -> str:
    """Leaves the file and its time stamp alone if it holds `text` already."""
    if not file.is_file() or file.read_text(encoding="utf-8") != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Not atomic(), whose fixed temporary name two planners could share.
        partial = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            partial.write_text(text, encoding="utf-8")
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
    return str(file)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    """A short hash of JSON data that ignores the order of keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def slug(*parts: object) -> str:
    """Readable text that is safe in a path and a shell. Different parts can give the same slug."""
    words = (re.sub(r"[^A-Za-z0-9_.-]+", "_", str(part)).strip("._-")[:40] for part in parts)
    return "-".join(filter(None, words))[:180] or "unnamed"


def unique_slug(taken: set[str], *parts: object) -> str:
    """A slug that is not yet in `taken`, even on a file system that ignores case; it is added there."""
    name, count = slug(*parts), 1
    while name.lower() in taken:
        count += 1
        name = f"{slug(*parts)}-{count}"
    taken.add(name.lower())
    return name


@cache
def _temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="probeline-")


def temporary_folder() -> str:
    """A new folder that lasts as long as the process, or until `remove_temporary`."""
    return tempfile.mkdtemp(dir=_temporary().name)


def remove_temporary() -> None:
    """A job calls this, since it can end without Python's exit handlers."""
    if _temporary.cache_info().currsize:
        _temporary().cleanup()
        _temporary.cache_clear()
