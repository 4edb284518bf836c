"""The record of the files that probeline wrote into a study's folder. No other file there is replaced or removed.

A job writes into a draft folder, and `publish` puts the draft's files in their places. The record has one entry for
each job, so that jobs can publish at the same time.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from probeline.errors import ProbelineError
from probeline.files import atomic, partial_of, remove, sha256

RECORD, SET_ASIDE, VERSION = ".written", "set-aside", 1
DRAFT_KEY = ".key"
"""The file in a draft that holds the key of the job that wrote it."""
LISTING = "jobs"
"""The entry of the list of jobs, which is no result."""


class Entry(NamedTuple):
    """What one job wrote. Paths are relative to the study's folder."""

    key: str | None
    """The job's key. It is None until all the job's files are in place."""
    reads: Sequence[str]
    """The entries of the tables that the job's files were made from."""
    files: Mapping[str, str | None]
    """The SHA-256 of each file. It is None for a file that was written before there was a record."""
    beside: Mapping[str, str]
    """For each path that a file of the user's occupies, the path at which our file was written instead."""


NOTHING = Entry(None, [], {}, {})


def entry_name(rule: str, name: str) -> str:
    """Return the name of a job's entry. An exhibit keeps its entry when it changes from a table to a figure."""
    return "report" if rule == "report" else f"{rule.partition('_')[0]}-{name}"


def read_entry(folder: Path, name: str) -> Entry:
    """Read a job's entry. If it is missing or unreadable, the result is empty, so no file counts as ours."""
    file = folder / RECORD / f"{name}.json"
    try:
        content = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return NOTHING
    if content["format_version"] > VERSION:
        raise ProbelineError(f"{file} was written by a newer probeline. Upgrade probeline.")
    return Entry(*(content[field] for field in Entry._fields))


def write_entry(record: Path, name: str, entry: Entry) -> None:
    content = {"format": "probeline-written", "format_version": VERSION, **entry._asdict()}
    with atomic(record / f"{name}.json") as partial:
        partial.write_text(json.dumps(content, indent=1))


def entry_names(folder: Path) -> list[str]:
    return sorted(file.stem for file in (folder / RECORD).glob("*.json"))


def is_current(folder: Path, name: str, key: str, checksum_of: Callable[[Path], str] = sha256) -> bool:
    """Whether the job with this key has published, and all its files are still as it wrote them."""
    entry = read_entry(folder, name)
    return (
        entry.key == key
        and all((folder / path).is_file() and checksum_of(folder / path) == sha for path, sha in entry.files.items())
        and all(os.path.lexists(folder / path) for path in entry.beside)
    )


def place_of(folder: Path, name: str, path: str) -> Path:
    """Return the path of our version of a file."""
    return folder / read_entry(folder, name).beside.get(path, path)


def publish(draft: Path, folder: Path, name: str, key: str | None, reads: Sequence[str]) -> None:
    """Replace the files of the entry `name` by those in `draft`.

    Files made from a table are removed before the table changes, so an interruption never leaves a figure or report
    that disagrees with the tables. Without a `key`, the entry keeps its old key if no file changes.
    """
    files = {
        file.relative_to(draft).as_posix(): sha256(file) for file in sorted(draft.rglob("[!.]*.*")) if file.is_file()
    }
    before, copies = read_entry(folder, name), partial_of(folder / RECORD / name)
    unchanged = {before.beside.get(path, path): checksum for path, checksum in files.items()} == before.files
    remove(copies)
    try:
        for path in files:  # copy first, so that a full disk leaves the old results intact
            (copies / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(draft / path, copies / path)
        if not unchanged:
            _withdraw_readers(folder, name)
        _withdraw(folder, name, files)
        places = {path: _free_place(folder, path, copies / path, files[path]) for path in files}
        beside = {path: place for path, place in places.items() if place != path}
        entry = Entry(None, reads, {places[path]: checksum for path, checksum in files.items()}, beside)
        write_entry(folder / RECORD, name, entry)
        for path, place in places.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(copies / path, folder / place)
        write_entry(folder / RECORD, name, entry._replace(key=key or (before.key if unchanged else None)))
    finally:
        remove(copies)
    for path, place in beside.items():
        print(
            f"note: {folder / path} is yours, and stays as it is. Probeline's own is {folder / place}.", file=sys.stderr
        )


def _withdraw_readers(folder: Path, name: str) -> None:
    for reader in sorted(entry_names(folder), key=lambda other: other != "report"):
        if name in read_entry(folder, reader).reads:
            _withdraw_readers(folder, reader)
            _withdraw(folder, reader, {})


def _withdraw(folder: Path, name: str, coming: Mapping[str, str]) -> None:
    """Remove an entry's files. `coming` has the checksums of those that will replace them.

    The entry stays, since only its own job may write it. With its files gone, it is no longer current.
    """
    entry = read_entry(folder, name)
    for path, checksum in sorted(entry.files.items(), key=lambda item: item[0].count("/")):  # the page goes first
        with suppress(FileNotFoundError):  # the job of another table may be withdrawing the same report
            if _holds(folder / path, checksum) or _holds(folder / path, coming.get(path)):
                (folder / path).unlink()
            elif checksum is None or _is_data(path):
                _set_aside(folder, path)


def _holds(file: Path, checksum: str | None) -> bool:
    return bool(checksum) and file.is_file() and not file.is_symlink() and sha256(file) == checksum


def _is_data(path: str) -> bool:
    """Whether `path` is a table. Figures, the report and `Results` find tables by name, so ours must keep its path."""
    return path.startswith("tables/")


def _free_place(folder: Path, path: str, new: Path, checksum: str) -> str:
    file = folder / path
    if not _holds(file, checksum) and (_is_data(path) or _is_cut_copy(file, new)):
        _set_aside(folder, path)
    places = chain([Path(path)], _numbered(Path(path).with_suffix(f".new{file.suffix}")))
    return next(
        place.as_posix() for place in places if not os.path.lexists(folder / place) or _holds(folder / place, checksum)
    )


def _is_cut_copy(file: Path, whole: Path) -> bool:
    """Whether `file` is a truncated copy of `whole`. It must end mid-line, since a person would delete whole lines."""
    if not file.is_file() or file.stat().st_size >= whole.stat().st_size:
        return False
    start = file.read_bytes()
    return whole.read_bytes().startswith(start) and not start.endswith(b"\n")


def _numbered(path: Path) -> Iterator[Path]:
    return chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))


def _set_aside(folder: Path, path: str) -> None:
    if os.path.lexists(folder / path):
        place = next(place for place in _numbered(folder / SET_ASIDE / path) if not os.path.lexists(place))
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / path, place)
        print(f"note: {folder / path} may hold changes of yours, and is kept as {place}.", file=sys.stderr)
