"""The low-rank edit that every eraser and control comes down to."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from probeline.errors import BadArray, ProbelineError
from probeline.store.records import read_record

Vectors = TypeVar("Vectors", np.ndarray, Tensor)


def _like(array: np.ndarray, x: Tensor) -> Tensor:
    return torch.as_tensor(array, dtype=x.dtype, device=x.device)


@dataclass(frozen=True, eq=False)
class Edit:
    """x − (x − centre) @ read @ write, with `read` (width, rank) and `write` (rank, width).

    It takes arrays or tensors of (..., width).
    """

    centre: np.ndarray
    read: np.ndarray
    write: np.ndarray
    limit: float | np.ndarray = field(default=np.inf, kw_only=True)
    """A row with a larger norm is left alone, as it was left out of the fit."""

    @staticmethod
    def projection(directions: np.ndarray, centre: np.ndarray) -> "Edit":
        """Remove the orthonormal columns of `directions`."""
        return Edit(centre, directions, directions.T)

    @staticmethod
    def load(path: str | Path, layer: str | int = "head") -> "Edit":
        """The edit in an eraser file."""
        record = read_record(Path(path), "eraser")
        if str(layer) not in record.info["layers"]:
            raise ProbelineError(f"{path} has no layer {layer}. It holds: {', '.join(record.info['layers'])}.")
        return Edit.from_arrays(record.under(f"layers/{layer}"))

    @staticmethod
    def from_arrays(arrays: dict[str, np.ndarray]) -> "Edit":
        kind = Push if "alpha" in arrays else GradientStep if "goal" in arrays else Edit
        return kind(**{part.name: arrays[part.name] for part in fields(kind) if part.name in arrays})

    def arrays(self) -> dict[str, np.ndarray]:
        """What to store."""
        return {part.name: np.asarray(getattr(self, part.name)) for part in fields(self)}

    @property
    def rank(self) -> int:
        return self.read.shape[1]

    def first(self, rank: int) -> "Edit":
        """The edit along its first `rank` directions alone."""
        return replace(self, read=self.read[:, :rank], write=self.write[:rank])

    def centred(self, x: np.ndarray | Tensor) -> Tensor:
        rows = torch.as_tensor(x)
        if rows.shape[-1] != len(self.centre):
            raise BadArray(f"the edit is for width {len(self.centre)}, not {rows.shape[-1]}. Use its model's rows.")
        rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
        return rows - _like(self.centre, rows)

    def _amounts(self, readings: Tensor) -> Tensor:
        return readings

    def coordinates(self, x: np.ndarray | Tensor) -> Tensor:
        """How much of each row of `write` the edit takes from each row of `x`."""
        rows = self.centred(x)
        amounts = self._amounts(rows @ _like(self.read, rows))
        if np.isinf(self.limit):
            return amounts
        return amounts * (torch.as_tensor(x).to(rows.dtype).norm(dim=-1, keepdim=True) <= float(self.limit))

    def removed(self, x: np.ndarray | Tensor) -> Tensor:
        amounts = self.coordinates(x)
        return amounts @ _like(self.write, amounts)

    def apply(self, x: Vectors) -> Vectors:
        if isinstance(x, Tensor):
            return (x - self.removed(x)).to(x.dtype)
        return x - self.removed(x).numpy()

    def hook(self, _module: Any, _inputs: Any, output: Any) -> Any:
        """For `block.register_forward_hook`: edits the block's output at every position."""
        return (self.apply(output[0]), *output[1:]) if isinstance(output, tuple) else self.apply(output)


class Shift(Edit):
    """Takes the same vector, the one row of `write`, from every row."""

    @property
    def rank(self) -> int:
        return 0

    def _amounts(self, readings: Tensor) -> Tensor:
        return torch.ones_like(readings)


@dataclass(frozen=True, eq=False, kw_only=True)
class Push(Edit):
    """Sets each coordinate c to alpha × |c|, which is on the side that its direction points to."""

    alpha: np.ndarray

    def _amounts(self, readings: Tensor) -> Tensor:
        return readings - float(self.alpha) * readings.abs()


@dataclass(frozen=True, eq=False, kw_only=True)
class GradientStep(Edit):
    """Descends the cross-entropy between the distribution `goal` and a probe with the weights `read`."""

    intercept: np.ndarray
    goal: np.ndarray

    @property
    def rank(self) -> int:
        return self.read.shape[1] - 1  # the amounts sum to zero

    def _amounts(self, readings: Tensor) -> Tensor:
        return (readings + _like(self.intercept, readings)).softmax(-1) - _like(self.goal, readings)
