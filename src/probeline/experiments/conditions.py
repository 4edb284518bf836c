"""The edits under which a behaviour is measured: an eraser, its controls, and the points of its curve."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from probeline.config.layers import HEAD
from probeline.erasers.controls import CONTROLS, Movement
from probeline.erasers.edit import Edit, stored_edits
from probeline.experiments.placement import Placement
from probeline.models.model import LanguageModel
from probeline.seeds import generator
from probeline.store.records import Record

MASSIVE = 5  # times the median norm of a layer's vectors


def _is_massive(x: Tensor, limit: float) -> Tensor:
    return x.float().norm(dim=-1) > limit


class TwoEdits(NamedTuple):
    """One for the rows whose norm is at most `limit`, and one for the others."""

    ordinary: Edit
    massive: Edit
    limit: float

    @property
    def rank(self) -> int:
        return self.ordinary.rank

    def removed(self, x: Tensor) -> Tensor:
        return torch.where(_is_massive(x, self.limit)[:, None], self.massive.removed(x), self.ordinary.removed(x))


Edits = Mapping[str, Edit | TwoEdits]
"""By layer; all are applied in one pass."""


@dataclass(frozen=True)
class Site:
    """Where an eraser acts: at one layer, or for scrubbing at several.

    A few tokens, such as GPT-2's first, have norms tens of times the others'. They would decide any mean over the rows,
    and a control that matched it would leave the others in place. So they are watched and matched on their own.
    """

    position: str
    placement: Placement
    movements: dict[str, Movement]
    """Of the ordinary rows, by layer, from the bottom up."""
    massive: dict[str, Movement]
    limits: dict[str, float]
    """For each layer below `head`, the norm above which a row is massive."""

    def watch(self, layer: str, x: Tensor) -> None:
        massive = _is_massive(x, self.limits[layer])
        self.movements[layer].add(x[~massive])
        self.massive[layer].add(x[massive])

    def matched(self, layer: str, control: Callable[[Movement], Edit]) -> Edit | TwoEdits:
        """The `control` for each kind of row that was seen."""
        ordinary, massive = self.movements[layer], self.massive[layer]
        if ordinary.rows and massive.rows:
            return TwoEdits(control(ordinary), control(massive), self.limits[layer])
        return control(massive if massive.rows else ordinary)

    @property
    def layer(self) -> str:
        """As the table names it."""
        return "+".join(self.movements)

    @property
    def edits(self) -> dict[str, Edit]:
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
        movements = (*self.site.movements.values(), *self.site.massive.values())
        rows = sum(movement.rows for movement in movements) * len(self.draws)
        return {
            "layer": self.site.layer,
            "position": self.site.position,
            "condition": self.condition,
            "step": self.step,
            "rank": float(np.mean([edit.rank for edits in self.draws for edit in edits.values()])),
            "displacement": self.moved / max(rows, 1),
        }


def sites_of(eraser: Record, placements: dict[str, Placement], model: LanguageModel) -> list[Site]:
    layers = [layer for layer in eraser.info["layers"] if layer != HEAD]
    usual = model.states([model.trial(32)], layers) if layers else {}
    limits = {layer: MASSIVE * float(states.norm(dim=-1).median()) for layer, states in usual.items()}

    def movements(edits: dict[str, Edit]) -> dict[str, Movement]:
        return {layer: Movement(edit) for layer, edit in edits.items()}

    return [
        Site(position, placement, movements(edits), movements(edits), limits)
        for edits in stored_edits(eraser)
        for position, placement in placements.items()
    ]


def trials_at(
    site: Site, eraser: Record, controls: Sequence[str], draws: int, curve: int | Literal["all"], seed: int
) -> Iterator[Trial]:
    """The site's movements must have seen all its rows."""

    def draw_at(layer: str, name: str, edit: Edit, stream: np.random.Generator) -> Edit | TwoEdits:
        if name == "random_matched":
            return site.matched(layer, lambda movement: CONTROLS[name](edit, movement, stream))
        return CONTROLS[name](edit, site.movements[layer], stream)

    def drawn(name: str, edits: dict[str, Edit]) -> list[Edits]:
        streams = (generator(seed, name, draw) for draw in range(draws))
        return [{layer: draw_at(layer, name, edit, stream) for layer, edit in edits.items()} for stream in streams]

    yield Trial(site, "amnesic", [site.edits])
    yield from (Trial(site, name, drawn(name, site.edits)) for name in CONTROLS if name in controls)
    if not any(edit.centre.any() for edit in site.edits.values()):  # a projection through the origin
        yield Trial(site, "mean_shift", [{layer: site.matched(layer, Movement.mean_shift) for layer in site.edits}])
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
