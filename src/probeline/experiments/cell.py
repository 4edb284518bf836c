"""What one model, dataset, property and view add to an experiment's table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probeline.config.layers import HEAD
from probeline.stats import Estimate


@dataclass
class Cell:
    key: dict[str, str]
    """The model, dataset, split, property and view."""
    seed: int
    rows: list[dict[str, Any]] = field(default_factory=list)
    items: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """The columns of each per-item file."""
    notes: list[str] = field(default_factory=list)
    counts: dict[str, Any] = field(default_factory=dict)
    caps: str = ""

    @staticmethod
    def file(kind: str, layer: str, position: str = "") -> str:
        """The name in `items` for a kind of per-item file at one site."""
        return " ".join(filter(None, [kind, "" if layer == HEAD else layer, position]))

    def add(self, metric: str, estimate: Estimate, **key: str) -> None:
        numbers = dict(zip(("value", "ci_low", "ci_high", "n"), estimate, strict=True))
        self.rows.append(self.key | {"group": "all", "metric": metric} | key | numbers)

    def note(self, text: str) -> None:
        line = "{model}, {dataset}, {property}, {view}: ".format(**self.key) + text
        if line not in self.notes:
            self.notes.append(line)
