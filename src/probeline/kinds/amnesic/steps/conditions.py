"""The edits under which a behaviour is measured: an eraser, its controls, and the points of its curve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from probeline.corpus.annotation import Annotation
from probeline.corpus.concept import At
from probeline.erasers.stored import Edits, StoredEraser
from probeline.kinds.amnesic.protocol import EditProtocol
from probeline.kinds.amnesic.verdict.evidence import DrawScores
from probeline.models.intervention import Placement
from probeline.models.model import LanguageModel


class EditedSite(NamedTuple):
    """Where an eraser acts."""

    eraser: StoredEraser
    position: str
    placement: Placement


@dataclass(eq=False)
class EditedRun:
    """One condition at one site."""

    site: EditedSite
    condition: str
    draws: list[Edits]
    step: int | None = None
    scores: DrawScores = field(default_factory=dict)
    """The scores of the draws that have been run."""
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


def placements_of(
    model: LanguageModel, annotation: Annotation, pool: str | None, at: Sequence[At]
) -> dict[str, Placement]:
    """Return the placement of the edit for each position, by the position's name."""
    return {words.title: Placement(model, annotation, pool, words) for words in at} or {
        "": Placement(model, annotation, pool)
    }


def trials_at(site: EditedSite, protocol: EditProtocol, seed: int) -> Iterator[EditedRun]:
    """Yield the runs at a site that are made whatever their results."""
    eraser, draws, curve = site.eraser, protocol.draws, protocol.curve
    conditions = eraser.conditions(protocol.controls, draws, seed) | {"control_task": eraser.stored("control_task")}
    yield from (EditedRun(site, name, edits) for name, edits in conditions.items() if edits)
    layer, fit = eraser.name, eraser.record.info["layers"].get(eraser.name, {})
    rounds = len(fit.get("ranks", []))
    points = rounds if curve == "all" else min(curve, rounds)
    # The last point is the final result.
    for step in (round(rounds * point / points) for point in range(1, points)):
        early = {layer: eraser.edits[layer].first(fit["ranks"][step - 1])}
        yield EditedRun(site, "amnesic", [early], step)
        yield EditedRun(site, "random", eraser.drawn("random", range(draws), seed, early), step)
        for twin in conditions["control_task"]:
            yield EditedRun(
                site, "control_task", [{layer: twin[layer].first(fit["control_task"]["ranks"][:step][-1])}], step
            )
