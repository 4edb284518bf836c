"""Small stored results, as JSON or HDF5. Each names its format and version, and says how it was made."""

import errno
import io
import json
import math
import mmap
import os
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, overload

import h5py
import numpy as np

from probeline.corpus.annotation import Annotation, StoredText
from probeline.corpus.items import StoredItems
from probeline.errors import Damaged, ProbelineError
from probeline.files import atomic
from probeline.store.contents import Manifest, TableProvenance

_CHECKED_LAYOUT = ("v110", "v110")  # in this layout, HDF5's own headers and indexes have checksums
_CHUNK_BYTES = 1 << 18
VERSIONS = {
    "text": 1,
    "labels": 1,
    "manifest": 1,
    "check": 1,
    "dump": 2,
    "probe": 1,
    "saved": 1,
    "findings": 1,
    "eraser": 2,
    "nonlinear": 1,
    "behaviour": 1,
    "training": 1,
    "items": 1,
    "scores": 1,
    "sweep": 1,
    "loss": 1,
    "measures": 1,
    "table": 1,
    "figures": 1,
    "outline": 1,
}


class Record(NamedTuple):
    arrays: dict[str, np.ndarray]
    """The arrays, by their path in the HDF5 file, such as "layers/3/predicted"."""
    info: dict[str, Any]

    def under(self, group: str) -> dict[str, np.ndarray]:
        prefix = f"{group}/"
        return {key.removeprefix(prefix): value for key, value in self.arrays.items() if key.startswith(prefix)}


def _require_format(path: Path, kind: str, header: Any) -> None:
    if header.get("format") != f"probeline-{kind}":
        raise ProbelineError(f"{path} is not a probeline {kind} file. Check the path.")
    if header["format_version"] > VERSIONS[kind]:
        raise ProbelineError(
            f"{path} has format version {header['format_version']}, and this probeline reads up to "
            f"{VERSIONS[kind]}. Upgrade probeline."
        )


def unreadable(path: Path, cause: object) -> ProbelineError:
    # The system's errors are not the file's fault, except that a damaged file can lead a reader to an invalid place.
    if isinstance(cause, OSError) and cause.errno not in (None, errno.ENOENT, errno.EINVAL):
        return ProbelineError(f"cannot read {path}: {cause.strerror}. Check its permissions and its disk.")
    fix = "Delete it and run the study again" if path.exists() else "Check the path, or run the study again"
    return Damaged(f"{path} is missing or damaged ({cause}). {fix}.", path)


def write_json(path: Path, kind: str, content: Mapping[str, object], indent: int | None = 1) -> None:
    record = {"format": f"probeline-{kind}", "format_version": VERSIONS[kind], **content}
    with atomic(path) as partial:
        partial.write_text(json.dumps(record, ensure_ascii=False, indent=indent), encoding="utf-8")


@overload
def read_json(path: Path, kind: Literal["manifest"]) -> Manifest: ...
@overload
def read_json(path: Path, kind: Literal["labels"]) -> Annotation: ...
@overload
def read_json(path: Path, kind: Literal["text"]) -> StoredText: ...
@overload
def read_json(path: Path, kind: Literal["items"]) -> StoredItems: ...
@overload
def read_json(path: Path, kind: Literal["table"]) -> TableProvenance: ...
@overload
def read_json(path: Path, kind: Literal["figures", "outline", "check", "training"]) -> dict[str, Any]: ...
def read_json(path: Path, kind: str) -> Any:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error
    _require_format(path, kind, record if isinstance(record, dict) else {})
    return record


def write_header(file: h5py.File, kind: str, info: dict[str, Any]) -> None:
    file.attrs.update(format=f"probeline-{kind}", format_version=VERSIONS[kind], info=json.dumps(info))


class _Uncomplaining(io.FileIO):
    """Keeps an error to itself: the HDF5 library can crash when it meets a full disk."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.error = error
        return size or 0


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    with atomic(path) as partial, _Uncomplaining(partial, "w+") as raw:
        try:
            with h5py.File(raw, "w", libver=_CHECKED_LAYOUT) as file:
                yield file
        finally:
            if raw.error:
                raise raw.error
        os.fsync(raw.fileno())


def write_array(group: h5py.Group, name: str, array: np.ndarray) -> None:
    """Write an array with checksums, which any reader of HDF5 verifies."""
    if array.dtype.kind in "UO":  # text of varying length would lie outside the chunks
        encoded = np.array([text.encode() for text in array.ravel()], "S").reshape(array.shape)
        array = encoded.astype(h5py.string_dtype(length=encoded.itemsize))
    if not (array.ndim and array.size):  # it cannot have chunks, and goes into the header
        (layout := h5py.h5p.create(h5py.h5p.DATASET_CREATE)).set_layout(h5py.h5d.COMPACT)
        group.create_dataset(name, data=array, dcpl=layout)
        return
    rows = math.ceil(len(array) / math.ceil(array.nbytes / _CHUNK_BYTES))  # even, since the last chunk is padded
    # A chunk that is zeroed together with its Fletcher checksum passes that test, but is no gzip stream. At level 0,
    # gzip only frames the bytes. Texts are padded to one length, which real compression takes back.
    checked = {"fletcher32": True, "compression": "gzip", "compression_opts": int(array.dtype.kind == "S")}
    group.create_dataset(name, data=array, chunks=(rows, *array.shape[1:]), **checked)


@contextmanager
def reading_hdf5(path: Path) -> Iterator[h5py.File]:
    """Open an HDF5 file through a Python file, so that HDF5 takes no lock.

    Many clusters' file systems have no locks.
    """
    try:
        with path.open("rb", buffering=0) as raw, h5py.File(raw) as file:
            yield file
    except (OSError, KeyError, RuntimeError, ValueError, OverflowError) as error:  # as h5py reports damage
        raise unreadable(path, error) from error


def _require_sound_heaps(path: Path) -> None:
    """Refuse a file whose global heaps are damaged.

    Texts in attributes lie in these heaps, which have no checksum. Zeroed bytes leave an entry of length zero, on which
    the HDF5 library hangs.
    """
    with path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for heap in [match.start() for match in re.finditer(rb"GCOL\x01\0\0\0", content)]:
            place, end = heap + 16, min(heap + int.from_bytes(content[heap + 8 : heap + 16], "little"), len(content))
            while place + 16 <= end:
                number, length = struct.unpack_from("<H6xQ", content, place)
                if not (number or length):
                    raise ValueError("a part of it is zeroed")
                place += 16 + (length + 7) // 8 * 8 if number else length


@contextmanager
def open_hdf5(path: Path, kind: str | None) -> Iterator[tuple[h5py.File, dict[str, Any]]]:
    """Open the file, and give it with its `info`. If a `kind` is given, the file must have that format."""
    with reading_hdf5(path) as file:
        _require_sound_heaps(path)
        header = {key: file.attrs[key] for key in file.attrs}
        if "info" in header and not re.fullmatch(r"probeline-[a-z]+", header.get("format", "")):
            raise ValueError("its format has no name")
        if kind:
            _require_format(path, kind, header)
        yield file, json.loads(header["info"])


def write_record(path: Path, kind: str, record: Record, provenance: Mapping[str, object]) -> None:
    with new_hdf5(path) as file:
        write_header(file, kind, {**record.info, "provenance": provenance})
        for key, array in record.arrays.items():
            write_array(file, key, np.asarray(array))


def read_record(path: Path, kind: str) -> Record:
    with open_hdf5(path, kind) as (file, info):
        return Record(dict(_arrays_in(file)), info)


def read_through(file: h5py.File) -> None:
    """Test every checksum."""
    for _ in _arrays_in(file):
        pass


def _arrays_in(file: h5py.File) -> Iterator[tuple[str, np.ndarray]]:
    """List the arrays that the file itself holds, which excludes virtual datasets."""
    keys: list[str] = []
    file.visit(keys.append)
    for key in keys:
        if isinstance(dataset := file[key], h5py.Dataset) and not dataset.is_virtual:
            yield key, dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
