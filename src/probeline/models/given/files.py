"""Open the files of NeuroX and of structural-probes, and plain arrays."""

import json
import re
import resource
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from probeline.errors import ProbelineError
from probeline.store.contents import Manifest


class Numbered:
    """HDF5 files, each with a dataset of (layers, vectors, width) for each sentence, named from "0" up.

    Sentences are numbered through all the files.
    """

    def __init__(self, files: dict[str, h5py.File]) -> None:
        self._files, self.name = files, _name(list(files))
        self.counts = {name: _sentences_in(file, name) for name, file in files.items()}
        self._places = [(name, number) for name, count in self.counts.items() for number in range(count)]
        self.has_text = all("sentence_to_index" in file for file in files.values())
        self.shape = _common({name: _shape(file["0"], name) for name, file in files.items()})

    def place(self, number: int) -> tuple[str, int]:
        """A sentence's file, and its number there."""
        return self._places[number]

    def sentence(self, number: int) -> Any:
        """Return a sentence's vectors without reading them yet."""
        name, number = self.place(number)
        if _shape(stored := self._files[name][str(number)], name) != self.shape:
            raise ProbelineError(f"{name}: sentence {number} has another shape than the first. Make the file again.")
        return stored

    def texts(self) -> dict[int, str]:
        """NeuroX's own index of its sentences."""
        texts, start = dict[int, str](), 0
        for name, count in self.counts.items():
            texts |= {start + number: text for number, text in _index_of(self._files[name], name, count).items()}
            start += count
        return texts


def _sentences_in(file: h5py.File, name: str) -> int:
    keys = {key for key in file if key.isdecimal()}
    if absent := [number for number in range(len(keys) or 1) if str(number) not in keys]:
        raise ProbelineError(f'{name} has no dataset "{absent[0]}". Check the `format`, or make the file again.')
    return len(keys)


def _index_of(file: h5py.File, name: str, count: int) -> dict[int, str]:
    try:
        index = json.loads(np.ravel(file["sentence_to_index"][()])[0])
        texts = {int(number): " ".join(text.split()) for text, number in index.items()}
    except (KeyError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise ProbelineError(
            f"{name} has no readable `sentence_to_index`, so it is not NeuroX's. Try `format: structural`."
        ) from error
    if not all(0 <= number < count for number in texts):
        raise ProbelineError(f"{name}: `sentence_to_index` names sentences that it lacks. Make it again.")
    return texts


class Flat:
    """Arrays of (layers, vectors, width) or (vectors, width), whose vectors in a row are those of the corpus."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.name = _name(list(arrays))
        self.shape = _common({name: _shape(array, name) for name, array in arrays.items()})
        self.counts = {name: array.shape[-2] for name, array in arrays.items()}
        self._arrays = [array if array.ndim == 3 else array[None] for array in arrays.values()]
        self._starts = np.cumsum([0, *self.counts.values()])

    def vectors(self, start: int, stop: int) -> np.ndarray:
        """Return the vectors of one sentence, which all lie in one array."""
        place = bisect_right(self._starts, start) - 1
        return self._arrays[place][:, start - self._starts[place] : stop - self._starts[place]]


def _name(paths: list[str]) -> str:
    return paths[0] if len(paths) == 1 else f"the set of {paths[0]} to {paths[-1]}"


def _common(shapes: dict[str, tuple[int, int]]) -> tuple[int, int]:
    if len(distinct := {shape: path for path, shape in shapes.items()}) > 1:
        first, second, *_ = (f"{path} has {count} layers of width {width}" for (count, width), path in distinct.items())
        raise ProbelineError(f"{first}, but {second}. Name the files of one network, with the layers as first axis.")
    return next(iter(distinct))


def _shape(array: Any, name: str) -> tuple[int, int]:
    """Return the array's number of layers and its width."""
    if getattr(array, "ndim", 0) not in (2, 3) or array.dtype.kind not in "fiu" or not array.shape[-1]:
        raise ProbelineError(f"{name} holds no numbers of (layers, vectors, width) or (vectors, width). Save it so.")
    return array.shape[0] if array.ndim == 3 else 1, array.shape[-1]


def _open(path: str, format: str) -> Any:
    file = Path(path).expanduser()
    try:
        return np.lib.format.open_memmap(file, "r") if format == "array" else h5py.File(file, locking=False)
    except (OSError, ValueError) as error:
        kind, cause = ".npy" if format == "array" else "HDF5", re.sub(r"\s+", " ", str(error))[:200]
        raise ProbelineError(
            f"{path} is no whole {kind} file ({cause}). Check the `format`, or copy it again."
        ) from error


@contextmanager
def opened(paths: list[str], format: str) -> Iterator[Numbered | Flat]:
    """Open the files. `paths` must be in the order of the dataset's files."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # all files stay open, and a corpus may have thousands
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, len(paths) + 256), most))
    if format == "array":
        yield Flat({path: _open(path, format) for path in paths})
    else:
        with ExitStack() as stack:
            yield Numbered({path: stack.enter_context(_open(path, format)) for path in paths})


def layer_numbers(name: str, count: int, layers: list[int] | None, first_layer: int | None) -> list[int]:
    """Number a file's `count` layers, by the config's `layers` or else by its `first_layer`."""
    if layers and len(layers) != count:
        raise ProbelineError(
            f"{name} has {count} layers, but `activations.layers` names {len(layers)}. "
            "Give a number for each, and save the layers as first axis."
        )
    return layers or [(first_layer or 0) + place for place in range(count)]


def describe(paths: list[str], format: str, layers: list[int] | None, first_layer: int | None) -> Manifest:
    """Make a manifest for the files, as if for a model that cannot be run."""
    shapes = {}
    for path in paths:
        with opened([path], format) as file:
            shapes[path] = file.shape
    count, width = _common(shapes)
    held = layer_numbers(paths[0], count, layers, first_layer)
    return Manifest(
        architecture=format,
        kind="given",
        classes=None,
        revision=None,
        dtype=None,
        window=None,
        first_layer=min(held),
        depth=max(held),
        width=width,
        held_layers=held,
        layers_by_place=count > 1 and not layers,
        head=False,
        linear_head=False,
        mask_token=False,
        start_token=False,
        next_sentence=False,
        attention=False,
    )
