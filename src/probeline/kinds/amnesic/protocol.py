"""What is measured under one eraser."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from probeline.corpus.concept import At
from probeline.erasers.settings import DECIDING
from probeline.settings.section import Rounds, Section, Several, Width
from probeline.sites import Layer

Control = Literal["random", "random_matched", "dropout", "control_task", "restored"]


class Restored(Section):
    """The training of the `restored` control and its shuffled twin. The defaults are the amnesic probing paper's."""

    rows: PositiveInt | None = None
    """A cap on the training rows: a seeded subset."""
    epochs: Rounds = 20
    """Passes over those rows."""
    learning_rate: PositiveFloat = 1e-4
    """Adam's."""
    batch_size: Width = 32
    """Rows a step."""
    width: Width = 32
    """That of the label's embedding."""
    erasers: Several[str] | None = None
    """The erasers that get this control; by default all."""


class EditProtocol(Section):
    at: list[At] = []
    """Each is a position of its own. Without any, every word is edited."""
    controls: list[Control] = list(DECIDING)
    """Those that are drawn at random."""
    draws: int
    curve: int | Literal["all"] = 0
    probed_layers: list[Layer] = []
    restored: Restored | None = None
    test_holding: bool = False
    """Whether to test the erasure again on the rows that it edits."""
