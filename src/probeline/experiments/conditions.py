"""The edits under which a behaviour is measured: an eraser, its controls, and the points of its curve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from probeline.erasers.controls import CONTROLS, Movement
from probeline.erasers.edit import Edit, stored_edits
from probeline.experiments.placement import Placement
from probeline.seeds import generator
from probeline.store.records import Record

Edits = dict[str, Edit]
"""By layer; all are applied in one pass."""


@dataclass(frozen=True)
class Site:
    """Where an eraser acts: at one layer, or for scrubbing at several."""

    position: str
    placement: Placement
    movements: dict[str, Movement]
    """By layer, from the bottom up."""

    @property
    def layer(self) -> str:
        """As the table names it."""
        return "+".join(self.movements)

    @property
    def edits(self) -> Edits:
        return {layer: movement.edit for layer, movement in self.movements.items()}


@dataclass
class Trial:
    """One condition at one site."""

    site: Site
    condition: str
    draws: list[Edits]
    step: int | None = None
    moved: float = 0.0
    """The summed squared distance, over rows and draws."""
    scores: list[list[dict[str, np.ndarray]]] = field(default_factory=list)
    """By chunk of items, and by draw."""

    def describe(self) -> dict[str, Any]:
        rows = sum(movement.rows for movement in self.site.movements.values()) * len(self.draws)
        return {
            "layer": self.site.layer,
            "position": self.site.position,
            "condition": self.condition,
            "step": self.step,
            "rank": float(np.mean([edit.rank for edits in self.draws for edit in edits.values()])),
            "displacement": self.moved / max(rows, 1),
        }


def sites_of(eraser: Record, placements: dict[str, Placement]) -> list[Site]:
    return [
        Site(position, placement, {layer: Movement(edit) for layer, edit in edits.items()})
        for edits in stored_edits(eraser)
        for position, placement in placements.items()
    ]


def trials_at(
    site: Site, eraser: Record, controls: Sequence[str], draws: int, curve: int | Literal["all"], seed: int
) -> Iterator[Trial]:
    """The site's movements must have seen all its rows."""

    def drawn(name: str, edits: Edits) -> list[Edits]:
        streams = (generator(seed, name, draw) for draw in range(draws))
        return [
            {layer: CONTROLS[name](edit, site.movements[layer], stream) for layer, edit in edits.items()}
            for stream in streams
        ]

    yield Trial(site, "amnesic", [site.edits])
    yield from (Trial(site, name, drawn(name, site.edits)) for name in CONTROLS if name in controls)
    if not any(edit.centre.any() for edit in site.edits.values()):  # a projection through the origin
        yield Trial(site, "mean_shift", [{layer: own.mean_shift() for layer, own in site.movements.items()}])
    twin = {}
    if "control_task" in controls:
        twin = {layer: Edit.from_arrays(eraser.under(f"layers/{layer}/control_task")) for layer in site.edits}
        yield Trial(site, "control_task", [twin])

    fit = eraser.info["layers"].get(site.layer, {})
    rounds = len(fit.get("ranks", []))
    points = rounds if curve == "all" else min(curve, rounds)
    # The last point is the final result.
    for step in (round(rounds * point / points) for point in range(1, points)):
        early = {site.layer: site.edits[site.layer].first(fit["ranks"][step - 1])}
        yield Trial(site, "amnesic", [early], step)
        yield Trial(site, "random", drawn("random", early), step)
        if twin:
            rank = fit["control_task"]["ranks"][:step][-1]
            yield Trial(site, "control_task", [{site.layer: twin[site.layer].first(rank)}], step)
