"""What the settings of all erasers have in common, and how any eraser is fitted."""

from dataclasses import dataclass
from typing import Any, ClassVar, Final

from probeline.settings.method import Method

DECIDING: Final = ("random", "random_matched")
"""The random controls that every eraser gets."""


class EraserMethod(Method):
    erases: ClassVar[bool] = True
    """False for an edit that leaves the property readable, which gets no verdict."""
    iterative: ClassVar[bool] = False
    """Whether each of its placebos would cost a long fit."""
    needs_property: ClassVar[bool] = True

    def eraser_at(self, layer: str) -> Any:
        """A new `Eraser` for the rows of this layer."""
        return self.build()


@dataclass(frozen=True)
class FitSettings:
    seed: int = 0
    held_back: float = 0.3
    placebos: int = 0
    with_control: bool = False
    """Whether to fit the control task too."""
    erases: bool = True
    """It is False for steering, which keeps every class."""
