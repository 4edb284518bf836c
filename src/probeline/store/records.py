"""Small stored results, as JSON or HDF5. Each names its format and version, and says how it was made."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from probeline.errors import ProbelineError
from probeline.files import atomic

VERSIONS = {
    "text": 1,
    "labels": 1,
    "manifest": 1,
    "check": 1,
    "dump": 1,
    "probe": 1,
    "findings": 1,
    "eraser": 1,
    "behaviour": 1,
    "training": 1,
    "items": 1,
    "scores": 1,
    "loss": 1,
    "measures": 1,
    "table": 1,
    "figures": 1,
    "outline": 1,
}


class Record(NamedTuple):
    arrays: dict[str, np.ndarray]
    """By their path in the HDF5 file, such as "layers/3/predicted"."""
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
    fix = "Delete it and run the study again" if path.exists() else "Check the path, or run the study again"
    return ProbelineError(f"{path} is missing or damaged ({cause}). {fix}.")


def write_json(path: Path, kind: str, content: dict[str, Any], indent: int | None = 1) -> None:
    record = {"format": f"probeline-{kind}", "format_version": VERSIONS[kind], **content}
    with atomic(path) as partial:
        partial.write_text(json.dumps(record, ensure_ascii=False, indent=indent), encoding="utf-8")


def read_json(path: Path, kind: str) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error
    _require_format(path, kind, record)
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
            with h5py.File(raw, "w") as file:
                yield file
        finally:
            if raw.error:
                raise raw.error
        os.fsync(raw.fileno())


@contextmanager
def open_hdf5(path: Path, kind: str) -> Iterator[tuple[h5py.File, dict[str, Any]]]:
    """The open file and its `info`."""
    try:
        with h5py.File(path) as file:
            _require_format(path, kind, file.attrs)
            yield file, json.loads(file.attrs["info"])
    except OSError as error:
        raise unreadable(path, error) from error


def write_record(path: Path, kind: str, record: Record, provenance: dict[str, Any]) -> None:
    with new_hdf5(path) as file:
        write_header(file, kind, {**record.info, "provenance": provenance})
        for key, array in record.arrays.items():
            file[key] = array.astype(h5py.string_dtype()) if array.dtype.kind in "UO" else array


def read_record(path: Path, kind: str) -> Record:
    with open_hdf5(path, kind) as (file, info):
        keys: list[str] = []
        file.visit(keys.append)
        return Record({key: _array(file[key]) for key in keys if isinstance(file[key], h5py.Dataset)}, info)


def _array(dataset: h5py.Dataset) -> np.ndarray:
    return dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
