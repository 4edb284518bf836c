"""The edits under which a behaviour is measured: an eraser, its controls, and the points of its curve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from probeline.erasers.controls import CONTROLS
from probeline.erasers.stored import Edits, Fitted
from probeline.experiments.evidence import Scores
from probeline.experiments.placement import Placement


class Site(NamedTuple):
    """Where an eraser acts."""

    eraser: Fitted
    position: str
    placement: Placement


@dataclass(eq=False)
class Trial:
    """One condition at one site."""

    site: Site
    condition: str
    draws: list[Edits]
    step: int | None = None
    scores: Scores = field(default_factory=dict)
    """Of the draws that have been run."""
    moved: float = 0.0
    """The summed squared distance, over the edited rows of all draws."""
    rows: int = 0

    @property
    def pending(self) -> list[Edits]:
        return self.draws[len(self.scores.get("loss", ())) :]

    def describe(self) -> dict[str, Any]:
        return {
            "layer": self.site.eraser.name,
            "position": self.site.position,
            "condition": self.condition,
            "step": self.step,
            "rank": float(np.mean([edit.rank for edits in self.draws for edit in edits.values()])),
            "displacement": self.moved / max(self.rows, 1),
        }


def trials_at(
    site: Site, controls: Sequence[str], draws: int, curve: int | Literal["all"], seed: int
) -> Iterator[Trial]:
    """Those that are run whatever their results."""
    eraser = site.eraser
    conditions = {"amnesic": [eraser.edits]}
    conditions |= {name: eraser.drawn(name, range(draws), seed) for name in CONTROLS if name in controls}
    conditions["mean_shift"] = eraser.mean_shifts()
    conditions |= {name: eraser.stored(name) for name in ("placebo", "control_task")}
    yield from (Trial(site, name, edits) for name, edits in conditions.items() if edits)

    layer, fit = eraser.name, eraser.record.info["layers"].get(eraser.name, {})
    rounds = len(fit.get("ranks", []))
    points = rounds if curve == "all" else min(curve, rounds)
    # The last point is the final result.
    for step in (round(rounds * point / points) for point in range(1, points)):
        early = {layer: eraser.edits[layer].first(fit["ranks"][step - 1])}
        yield Trial(site, "amnesic", [early], step)
        yield Trial(site, "random", eraser.drawn("random", range(draws), seed, early), step)
        for twin in conditions["control_task"]:
            yield Trial(
                site, "control_task", [{layer: twin[layer].first(fit["control_task"]["ranks"][:step][-1])}], step
            )
