"""The low-rank affine edit that every eraser and control comes down to."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from probeline.store.records import open_hdf5


class Edit(NamedTuple):
    """x − (x − centre) @ read @ write, with `read` (width, rank) and `write` (rank, width)."""

    centre: np.ndarray
    read: np.ndarray
    write: np.ndarray

    @classmethod
    def projection(cls, directions: np.ndarray, centre: np.ndarray) -> "Edit":
        """Remove the orthonormal columns of `directions`."""
        return cls(centre, directions, directions.T)

    @classmethod
    def load(cls, path: str | Path, layer: str = "head") -> "Edit":
        """The edit in an eraser file."""
        with open_hdf5(Path(path), "eraser") as (file, _):
            return cls(*(file[f"layers/{layer}/{part}"][()] for part in cls._fields))

    @property
    def rank(self) -> int:
        return self.read.shape[1]

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        """How much of each row of `write` the edit takes from each row of `x`."""
        return (x - self.centre.astype(x.dtype)) @ self.read.astype(x.dtype)

    def apply(self, x: np.ndarray) -> np.ndarray:
        return x - self.coordinates(x) @ self.write.astype(x.dtype)

    def displacement(self, x: np.ndarray) -> np.ndarray:
        """The squared distance by which each row moves."""
        return np.square(self.coordinates(x) @ self.write.astype(x.dtype)).sum(axis=1, dtype=np.float64)
