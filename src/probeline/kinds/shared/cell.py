"""What one model adds to an experiment's table, for one dataset and (on activations) one property and view."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probeline.corpus.division import Counts
from probeline.sites import HEAD
from probeline.stats.intervals import Estimate
from probeline.stats.measure import Measure
from probeline.store.measures import Measured


@dataclass
class Cell:
    key: dict[str, str]
    """The key columns that all its rows share."""
    seed: int
    rows: list[dict[str, Any]] = field(default_factory=list)
    measures: list[Measured] = field(default_factory=list)
    """The rows that a reliability experiment can study."""
    items: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """The columns of each per-item file."""
    notes: list[str] = field(default_factory=list)
    """The cell's notes, which do not include the model's name."""
    counts: dict[str, Counts] = field(default_factory=dict)
    examples: list[dict[str, Any]] = field(default_factory=list)

    @staticmethod
    def file(kind: str, layer: str, position: str = "") -> str:
        """The name in `items` for a kind of per-item file at one site."""
        return " ".join(filter(None, [kind, "" if layer == HEAD else layer, position]))

    def add(self, metric: str, estimate: Estimate, **key: str) -> None:
        numbers = dict(zip(("value", "ci_low", "ci_high", "n"), estimate, strict=True))
        self.rows.append(self.key | {"group": "all", "metric": metric} | key | numbers)

    def keep(self, measure: Measure) -> None:
        """Keep the measure behind the row that was added last."""
        self.measures.append(Measured(self.rows[-1], measure))

    def note(self, text: str) -> None:
        subject = ", ".join(filter(None, map(self.key.get, ("dataset", "property", "view"))))
        if (line := f"{subject}: {text}" if subject else text) not in self.notes:
            self.notes.append(line)
