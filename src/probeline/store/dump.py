"""The activation dump: shards of rows under an index of virtual datasets (see docs/formats.md)."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from probeline.errors import ProbelineError
from probeline.files import atomic
from probeline.store.records import open_hdf5, unreadable, write_header

INDEX = "index.h5"


def write_dump(
    folder: Path,
    index: dict[str, np.ndarray],
    shards: Iterable[dict[str, np.ndarray]],
    dtype: str,
    info: dict[str, Any],
) -> None:
    """Stream `shards`, each a (rows, width) array for each layer, whose rows in order are those of `index`."""
    with atomic(folder) as partial:
        partial.mkdir()
        layouts: dict[str, h5py.VirtualLayout] = {}
        written: list[dict[str, Any]] = []
        start = stop = 0
        for shard in shards:
            path = partial / f"shard-{len(written):05}.h5"
            with h5py.File(path, "w") as file:
                for layer in list(shard):
                    rows = shard.pop(layer)  # frees the memory before the next shard is computed
                    file[f"layers/{layer}"] = _storable(rows, layer, dtype)
                    if layer not in layouts:
                        layouts[layer] = h5py.VirtualLayout((len(index["word"]), rows.shape[1]), dtype)
                    stop = start + len(rows)
                    layouts[layer][start:stop] = h5py.VirtualSource(path.name, f"layers/{layer}", rows.shape)
            written.append({"file": path.name, "start": start, "stop": stop, "bytes": path.stat().st_size})
            start = stop
        with h5py.File(partial / INDEX, "w") as file:
            write_header(file, "dump", {**info, "layers": list(layouts), "shards": written})
            for name, column in index.items():
                file[name] = column
            for layer, layout in layouts.items():
                # Plain h5py fills in for a missing shard; NaN cannot pass for data as zeros would.
                file.create_virtual_dataset(f"layers/{layer}", layout, fillvalue=np.nan)


def _storable(rows: np.ndarray, layer: str, dtype: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        stored = rows.astype(dtype, copy=False)
    if np.isfinite(stored).all():
        return stored
    if np.isfinite(rows).all():
        raise ProbelineError(
            f"layer {layer} reaches {np.abs(rows).max():.0f}, beyond the range of {dtype}. "
            "Set the model's `dump_dtype: float32`."
        )
    raise ProbelineError(f"layer {layer} has values that are not finite. Check the weights, or set `dtype: float32`.")


class Dump:
    """An open dump. `sentence`, `word`, `token` and `target` give a number for each row."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with open_hdf5(self.folder / INDEX, "dump") as (file, self.info):
            self.sentence: np.ndarray = file["sentence"][:]
            self.word: np.ndarray = file["word"][:]
            self.token: np.ndarray = file["token"][:]
            self.target: np.ndarray = file["target"][:]
            self.widths: dict[str, int] = {name: file["layers"][name].shape[1] for name in self.info["layers"]}
        for shard in self.info["shards"]:
            path = self.folder / shard["file"]
            if not path.is_file() or path.stat().st_size != shard["bytes"]:
                raise unreadable(self.folder, f"{path.name} is absent or has another size")

    def read(self, layer: str | int, rows: np.ndarray | None = None) -> np.ndarray:
        """One layer as float32, (rows, width). `rows` are row numbers; by default all."""
        if str(layer) not in self.widths:
            raise ProbelineError(f"{self.folder} has no layer {layer}. It holds: {', '.join(self.widths)}.")
        rows = np.arange(len(self.word)) if rows is None else np.arange(len(self.word))[rows]
        values = np.empty((len(rows), self.widths[str(layer)]), np.float32)
        for shard in self.info["shards"]:
            inside = (shard["start"] <= rows) & (rows < shard["stop"])
            if inside.any():
                with h5py.File(self.folder / shard["file"]) as file:
                    values[inside] = file[f"layers/{layer}"][:][rows[inside] - shard["start"]]
        return values
