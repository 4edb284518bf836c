"""An experiment of `kind: diagnostic`."""

from typing import Literal

from pydantic import Field

from probeline.config.experiments import Label, OnModels
from probeline.config.scoring import DIAGNOSTICS
from probeline.config.section import Several


class DiagnosticExperiment(OnModels):
    """How does the model behave? CrowS-Pairs, StereoSet, SEAT or minimal pairs, as each dataset's format says."""

    kind: Literal["diagnostic"]
    groups: Several[Label] | None = None
    """Categories, paradigms, or SEAT's test names. A dataset that has none of them is scored whole."""
    methods: Several[str] | None = Field(default=None)
    """[Scoring rules or encodings](diagnostics.md#methods). A dataset that has none of them gets its defaults."""
    erase: str | None = None
    """An amnesic experiment. The items are scored again under each of its erasers, and one draw of each control."""

    def methods_of(self, format: str) -> list[str] | None:
        return [method for method in DIAGNOSTICS[format].methods if method in (self.methods or [])] or None
