"""The low-rank edit that every eraser and control produces."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from probeline.errors import BadArray, ProbelineError
from probeline.store.records import read_record

ArrayOrTensor = TypeVar("ArrayOrTensor", np.ndarray, Tensor)


def _like(array: np.ndarray, x: Tensor) -> Tensor:
    return torch.as_tensor(array, dtype=x.dtype, device=x.device)


@dataclass(frozen=True, eq=False)
class Edit:
    """The low-rank edit `x - (x - centre) @ read @ write`, for arrays and tensors.

    A fitted eraser has one as `edit_`, and `Results.eraser` loads one from a study. The parameters are kept as
    read-only attributes.

    Parameters
    ----------
    centre : ndarray of shape (width,)
        The point that the edit leaves in place.
    read : ndarray of shape (width, rank)
        Its columns measure the coordinates of a centred row.
    write : ndarray of shape (rank, width)
        Its rows are the directions that are subtracted, each in proportion to its coordinate.
    limit : float, default inf
        A row with a larger norm is not edited, because such rows were left out of the fit.

    Examples
    --------
    >>> import numpy as np
    >>> from probeline.api import Edit
    >>> edit = Edit.projection(np.eye(3)[:, :2], centre=np.zeros(3))  # removes the first two units
    >>> x = np.array([[1.0, 2.0, 3.0]])
    >>> edit.apply(x).tolist()
    [[0.0, 0.0, 3.0]]
    >>> edit.coordinates(x).tolist()
    [[1.0, 2.0]]
    >>> edit.first(1).apply(x).tolist()
    [[0.0, 2.0, 3.0]]
    """

    centre: np.ndarray
    read: np.ndarray
    write: np.ndarray
    limit: float | np.ndarray = field(default=np.inf, kw_only=True)
    """A row with a larger norm is left alone, as it was left out of the fit."""

    @staticmethod
    def projection(directions: np.ndarray, centre: np.ndarray) -> "Edit":
        """Make the orthogonal projection that removes some directions.

        Parameters
        ----------
        directions : ndarray of shape (width, rank)
            The directions to remove, as orthonormal columns.
        centre : ndarray of shape (width,)
            The point that the projection leaves in place.

        Returns
        -------
        Edit
            The projection.
        """
        return Edit(centre, directions, directions.T)

    @staticmethod
    def load(path: str | Path, layer: str | int = "head") -> "Edit":
        """Load the edit for one layer from a file that a study wrote.

        Parameters
        ----------
        path : str or Path
            A file in results/cache/erasers/ or results/cache/scrubbers/.
        layer : int or str, default "head"
            A layer that the file holds. Negative numbers are not accepted.

        Returns
        -------
        Edit
            The edit. A steering edit is a subclass with the same methods.
        """
        record = read_record(Path(path), "eraser")
        if str(layer) not in record.info["layers"]:
            raise ProbelineError(f"{path} has no layer {layer}. It holds: {', '.join(record.info['layers'])}.")
        return Edit.from_arrays(record.under(f"layers/{layer}"))

    @staticmethod
    def from_arrays(arrays: dict[str, np.ndarray]) -> "Edit":
        """Make an edit from the result of `arrays`.

        Parameters
        ----------
        arrays : dict of str to ndarray
            It holds "centre", "read", "write" and optionally "limit". A steering edit has further arrays.

        Returns
        -------
        Edit
            The edit. A steering edit is a subclass with the same methods.
        """
        kind = Push if "alpha" in arrays else GradientStep if "goal" in arrays else Edit
        return kind(**{part.name: arrays[part.name] for part in fields(kind) if part.name in arrays})

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that define the edit, for storing it.

        Returns
        -------
        dict of str to ndarray
            It holds each parameter under its name.
        """
        return {part.name: np.asarray(getattr(self, part.name)) for part in fields(self)}

    @property
    def rank(self) -> int:
        """The number of directions along which the edit acts."""
        return self.read.shape[1]

    def first(self, rank: int) -> "Edit":
        """Restrict the edit to its first directions.

        Parameters
        ----------
        rank : int
            The number of directions to keep.

        Returns
        -------
        Edit
            A new edit with the same `centre` and `limit`.
        """
        return replace(self, read=self.read[:, :rank], write=self.write[:rank])

    def centred(self, x: np.ndarray | Tensor) -> Tensor:
        """Subtract `centre` from the rows.

        Parameters
        ----------
        x : ndarray or Tensor of shape (..., width)
            The activations.

        Returns
        -------
        Tensor of shape (..., width)
            The centred rows, in at least float32 precision.
        """
        rows = torch.as_tensor(x)
        if rows.shape[-1] != len(self.centre):
            raise BadArray(f"the edit is for width {len(self.centre)}, not {rows.shape[-1]}. Use its model's rows.")
        rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
        return rows - _like(self.centre, rows)

    def _amounts(self, readings: Tensor) -> Tensor:
        return readings

    def coordinates(self, x: np.ndarray | Tensor) -> Tensor:
        """Compute how much of each direction in `write` the edit subtracts from each row.

        Parameters
        ----------
        x : ndarray or Tensor of shape (..., width)
            The activations.

        Returns
        -------
        Tensor of shape (..., rank)
            The amounts. They are zero for a row whose norm is above `limit`.
        """
        rows = self.centred(x)
        amounts = self._amounts(rows @ _like(self.read, rows))
        if np.isinf(self.limit):
            return amounts
        return amounts * (torch.as_tensor(x).to(rows.dtype).norm(dim=-1, keepdim=True) <= float(self.limit))

    def removed(self, x: np.ndarray | Tensor) -> Tensor:
        """Compute the vector that the edit subtracts from each row.

        Parameters
        ----------
        x : ndarray or Tensor of shape (..., width)
            The activations.

        Returns
        -------
        Tensor of shape (..., width)
            It equals `coordinates(x) @ write`.
        """
        amounts = self.coordinates(x)
        return amounts @ _like(self.write, amounts)

    def apply(self, x: ArrayOrTensor) -> ArrayOrTensor:
        """Edit the rows, without changing `x` itself.

        Parameters
        ----------
        x : ndarray or Tensor of shape (..., width)
            The activations.

        Returns
        -------
        ndarray or Tensor of shape (..., width)
            An array gives an array. A tensor gives a tensor with the same dtype and device, and gradients pass through.
        """
        if isinstance(x, Tensor):
            return (x - self.removed(x)).to(x.dtype)
        return x - self.removed(x).numpy()

    def hook(self, _module: Any, _inputs: Any, output: Any) -> Any:
        """Edit a module's output at every position. Use it as `block.register_forward_hook(edit.hook)`.

        Parameters
        ----------
        _module, _inputs
            Torch passes these to every hook. They are ignored.
        output : Tensor of shape (..., width), or a tuple that starts with one
            The output of the module.

        Returns
        -------
        Tensor or tuple
            The output, with that tensor edited.
        """
        return (self.apply(output[0]), *output[1:]) if isinstance(output, tuple) else self.apply(output)


class Shift(Edit):
    """Subtracts the same vector, the only row of `write`, from every row."""

    @property
    def rank(self) -> int:
        return 0

    def _amounts(self, readings: Tensor) -> Tensor:
        return torch.ones_like(readings)


@dataclass(frozen=True, eq=False, kw_only=True)
class Push(Edit):
    """Sets each coordinate c to alpha × |c|, which moves the row to the positive side of each direction."""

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
