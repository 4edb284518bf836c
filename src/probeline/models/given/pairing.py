"""Which files of existing activations go with a dataset's files."""

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from probeline.corpus.config import Dataset
from probeline.corpus.data_files import data_files, in_order
from probeline.corpus.formats import suffix_of
from probeline.models.given.config import NAME, Activations
from probeline.settings.section import BadKey

# How a program may have sorted the files: as text, as paths, as a shell or a file manager does.
_SORT_KEYS: list[Callable[[Path], Any]] = [
    str,
    lambda file: file.parts,
    lambda file: str(file).casefold(),
    lambda file: "".join(filter(str.isalnum, str(file).casefold())),
    lambda file: file.with_suffix("").parts,
]


def _data_files(dataset: Dataset, source: str) -> list[Path]:
    """List the data files in the order in which they are read.

    A treebank's archive and a Hugging Face dataset have none.
    """
    if dataset.entry:
        return [Path(str(file.url or file.bundled)) for file in dataset.entry.files.get(source, [])]
    return data_files(dataset.own_files[source]) if source in dataset.own_files else []


def vector_files(pattern: str, dataset: Dataset, source: str) -> list[Path]:
    """List the files of vectors that a pattern names.

    `{name}` stands for each data file's path below their common folder, without its suffixes.
    """
    if NAME not in pattern:
        return [Path(pattern)]
    files = [file.absolute() for file in _data_files(dataset, source)]
    folder = os.path.commonpath([file.parent for file in files]) if files else ""
    return [Path(pattern.replace(NAME, _without_suffixes(file.relative_to(folder)))) for file in files]


def _without_suffixes(file: Path) -> str:
    """Remove the suffix of the file's format, and any suffix of compression."""
    is_packed = suffix_of(file) != file.suffix.lower()
    return str((file.with_suffix("") if is_packed else file).with_suffix(""))


def require_vectors(given: Activations, name: str, dataset: Dataset, splits: Sequence[str], *keys: str) -> None:
    """The dataset of this `name` must have activations for each of these splits."""
    sources = dict.fromkeys(dataset.source_of(split)[0] for split in splits)
    if not sources.keys() <= given.patterns_of(name).keys():
        shape = "a file" if "path" in sources else "{" + ", ".join(f"{key}: a file" for key in sources) + "}"
        raise BadKey(f"dataset '{name}' needs its activations. Write `{name}: {shape}`.", *keys)
    if dataset.huggingface and given.format != "neurox":
        raise BadKey("vectors without their text follow a file's order. Save the dataset as files.", *keys)
    for source in sorted(given.patterns_of(name).keys() & dataset.sources):
        _require_paired(given, name, dataset, source, *keys)


def _require_paired(given: Activations, name: str, dataset: Dataset, source: str, *keys: str) -> None:
    """Refuse several data files whose order is in doubt, since vectors without their text are matched by order."""
    pattern, files = given.patterns_of(name)[source], _data_files(dataset, source)
    if NAME in pattern:
        _require_one_each(files, vector_files(pattern, dataset, source), *keys)
    elif given.format != "neurox":
        for order in (in_order(files), *(sorted(files, key=key) for key in _SORT_KEYS)):
            place = {file: number for number, file in enumerate(order)}
            if swapped := next((pair for pair in pairwise(files) if place[pair[0]] > place[pair[1]]), None):
                raise BadKey(
                    f"dataset '{name}' has {len(files)} files, and '{pattern}' does not say whether {swapped[0]} or "
                    f"{swapped[1]} comes first in it. Save the vectors of each file on their own, and write "
                    f"'vectors/{NAME}{Path(pattern).suffix}'.",
                    *keys,
                )


def _require_one_each(files: list[Path], vectors: list[Path], *keys: str) -> None:
    if not vectors:
        raise BadKey(f"this dataset has no files for `{NAME}` to stand for. Name one file of vectors.", *keys)
    owners: dict[Path, Path] = {}
    for file, path in zip(files, vectors, strict=True):
        if not path.expanduser().is_file():
            raise BadKey(f"there is no file '{path}' for {file}. Save its vectors there, or correct the path.", *keys)
        if owners.setdefault(path, file) != file:
            raise BadKey(f"'{path}' would serve both {owners[path]} and {file}. Rename one of those.", *keys)
