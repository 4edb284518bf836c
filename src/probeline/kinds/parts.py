"""The kinds of experiment, and how the rest of probeline asks one for a part."""

import importlib
from types import ModuleType
from typing import Literal

KINDS = ("probe", "amnesic", "diagnostic", "reliability")
"""Each has a folder here and a file in rules/. The report follows their order."""


def part_of(kind: str, part: Literal["config", "plan", "table", "figures", "report"]) -> ModuleType:
    """It is imported only now, so that a plan needs no numerical library and a table no torch."""
    return importlib.import_module(f"probeline.kinds.{kind}.{part}")
