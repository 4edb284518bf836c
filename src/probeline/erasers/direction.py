"""Project out stored directions. Mean differences stand in for them wherever other labels are erased."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import safetensors.torch
import scipy.linalg
from torch import Tensor

from probeline.erasers.direction_settings import Direction
from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser, cross_covariances
from probeline.erasers.mean_projection import MeanProjectionEraser
from probeline.errors import ProbelineError, concerning, suggest
from probeline.probes.labelled import Labelled, as_array, is_continuous
from probeline.sites import is_site
from probeline.store.records import read_record
from probeline.store.stream import Matrix, mean_of


class DirectionEraser(Eraser):
    """Projects out stored directions.

    `directions` are orthonormal columns, (width, rank). The labels do not change them.
    """

    streams = Direction.streams

    def __init__(self, directions: np.ndarray, keep_mean: bool = False, file: str = "") -> None:
        self.file = file
        self.directions = directions
        self.keep_mean = keep_mean

    @classmethod
    def from_file(cls, settings: Direction, layer: str) -> Self:
        return cls(read_directions(settings, layer), settings.keep_mean, settings.file)

    def require_width(self, width: int) -> None:
        if len(self.directions) != width:
            raise ProbelineError(
                f"{self.file} holds directions of width {len(self.directions)}, and this layer has {width}. "
                "Use directions of this model."
            )

    def _fit(self, x: Matrix, y: np.ndarray, dev: Labelled, device: str, seed: int) -> Edit:
        self.require_width(x.shape[1])
        rank = self.directions.shape[1]
        self.mean_ = mean_of(x)
        # A placebo with fewer directions would be too easy to beat, so it combines several meaningless properties.
        self.concepts_per_twin = math.ceil(rank / (1 if is_continuous(y) else max(len(np.unique(y)) - 1, 1)))
        return Edit.projection(self.directions, self.mean_ * self.keep_mean)

    def twin(self) -> Any:
        return MeanProjectionEraser(self.keep_mean)

    def twin_edits(self, x: Matrix, concepts: Sequence[np.ndarray], device: str = "cpu", seed: int = 0) -> list[Edit]:
        """Make the control edits.

        Each projects out the strongest mean differences of `concepts_per_twin` concepts, as many as are stored.
        """
        differences = [sigma_xz for sigma_xz, _ in cross_covariances(x, concepts, self.mean_, device)]
        edits = []
        for start in range(0, len(differences), self.concepts_per_twin):
            joined = np.hstack(differences[start : start + self.concepts_per_twin])
            strongest = np.linalg.svd(joined, full_matrices=False).U[:, : self.edit_.rank]
            edits.append(Edit.projection(strongest, self.edit_.centre))
        return edits


def read_directions(settings: Direction, layer: str) -> np.ndarray:
    """Return an orthonormal basis, as (width, rank), of the directions that the file has for this layer."""
    with concerning(settings.file):
        try:
            stored = _READERS[settings.path.suffix](settings, layer)
        except (OSError, ValueError, EOFError, safetensors.SafetensorError) as error:
            raise ProbelineError(f"it cannot be read ({error}). Save an array of numbers in it.") from error
        vectors = as_array(stored).astype(np.float64)
        if vectors.ndim not in (1, 2) or not vectors.any():
            cause = "holds only zeros" if vectors.ndim in (1, 2) else f"has the shape {vectors.shape}"
            raise ProbelineError(f"it {cause}. Save one direction as (width,), or several as (directions, width).")
        vectors = np.atleast_2d(vectors)
        if 1 < len(vectors) >= vectors.shape[1] or vectors.shape[1] == 1:
            raise ProbelineError(f"it has the shape {vectors.shape}. Transpose it, so that each row is a direction.")
    vectors = vectors[vectors.any(axis=1)]
    return scipy.linalg.orth((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).T, rcond=1e-5)


def _of_safetensors(settings: Direction, layer: str) -> Tensor:
    tensors = safetensors.torch.load_file(settings.path)
    is_for_any_layer = len(tensors) == 1 and not is_site(min(tensors))
    if (name := settings.tensor or (min(tensors) if is_for_any_layer else layer)) not in tensors:
        raise ProbelineError(f"it has no tensor '{name}'. Name one as `tensor`. {suggest(name, tensors)}")
    return tensors[name]


def _of_probe(settings: Direction, layer: str) -> np.ndarray:
    """Read the directions of a stored probe.

    A classifier's answer depends only on the differences between its classes' weights.
    """
    probe = read_record(settings.path, "probe")
    if layer not in (fitted := probe.info.get("layers", {})):
        raise ProbelineError(f"the probe was not fitted at layer {layer}. It holds: {', '.join(fitted)}.")
    if (weights := probe.under(f"layers/{layer}/probe")).keys() - {"predicted", "bits", "classes"} != _LINEAR:
        raise ProbelineError("the probe has no linear weights. Name a `linear`, `ridge` or `mean_difference` one.")
    coefficients = weights["coef"].astype(np.float64)
    return coefficients[1:] - coefficients[0] if len(coefficients) > 1 else coefficients


_LINEAR = {"mean", "coef", "intercept"}
_READERS: dict[str, Callable[[Direction, str], Any]] = {
    ".npy": lambda settings, _: np.load(settings.path),
    ".safetensors": _of_safetensors,
    ".h5": _of_probe,
}
