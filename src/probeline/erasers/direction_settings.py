"""The settings of a stored direction."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from probeline.erasers.settings import EraserMethod
from probeline.files import sha256
from probeline.settings.section import BadKey, not_there

SUFFIXES = (".npy", ".safetensors", ".h5")


class Direction(EraserMethod):
    """Project out [directions that you have stored](extending.md#a-stored-direction). Nothing is fitted."""

    title = "a projection of stored directions"
    streams = True
    needs_property = False
    implementation = "probeline.erasers.direction:DirectionEraser"
    method: Literal["direction"] = "direction"
    file: str
    """A `.npy` or `.safetensors` file of (width,) or (directions, width), or the `.h5` file of a fitted probe."""
    tensor: str | None = None
    """In a safetensors file: the tensor's name. By default the only one, or the one that is named like the layer."""
    keep_mean: bool = False
    """Project around the mean vector, not the origin."""

    @model_validator(mode="after")
    def _known_format(self) -> Self:
        if self.path.suffix not in SUFFIXES:
            raise BadKey(f"name a file that ends in {' or '.join(SUFFIXES)}.", "file")
        if self.tensor and self.path.suffix != ".safetensors":
            raise BadKey("only a safetensors file has named tensors. Remove this key.", "tensor")
        return self

    @property
    def path(self) -> Path:
        return Path(self.file).expanduser()

    def checksum(self, of_file: Callable[[Path], str] = sha256) -> str:
        return of_file(self.path) if self.path.is_file() else ""

    def require_files(self, *at: str | int) -> None:
        if not self.path.is_file():
            raise not_there(f"there is no file '{self.file}'", *at, "file")

    def eraser_at(self, layer: str) -> Any:
        return self.resolve().from_file(self, layer)
