"""An eraser's file, as the edits of each pass and the controls that go with them."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from probeline.erasers.controls import CONTROLS, Movement, mean_shift
from probeline.erasers.edit import Edit
from probeline.seeds import generator
from probeline.store.records import Record

Edits = Mapping[str, Edit]
"""The edits by layer, from the bottom up. All are applied in one pass."""


def stored_layer(edit: Edit, movement: Movement, others: Mapping[str, list[Edit]]) -> dict[str, np.ndarray]:
    """The arrays of one layer. `others` holds the edits of further conditions, which need no double precision."""
    arrays = edit.arrays() | {f"movement/{name}": np.asarray(part) for name, part in movement._asdict().items()}
    for condition, edits in others.items():
        for number, other in enumerate(edits):
            arrays |= {f"{condition}/{number}/{name}": part.astype(np.float32) for name, part in other.arrays().items()}
    return arrays


@dataclass(frozen=True)
class StoredEraser:
    """An eraser at the layers that it edits in one pass: one, or for scrubbing several."""

    record: Record
    layers: tuple[str, ...]

    @property
    def name(self) -> str:
        """The name of the eraser's layers, as in the table's `layer` column."""
        return "+".join(self.layers)

    def _under(self, layer: str, part: str = "") -> dict[str, np.ndarray]:
        return self.record.under(f"layers/{layer}/{part}".removesuffix("/"))

    @property
    def edits(self) -> Edits:
        return {layer: Edit.from_arrays(self._under(layer)) for layer in self.layers}

    def stored(self, condition: str) -> list[Edits]:
        """Return the fitted edits of another condition, such as `placebo`. The file may have none."""
        count = sum(key.endswith("/centre") for key in self._under(self.layers[0], condition))
        return [
            {layer: Edit.from_arrays(self._under(layer, f"{condition}/{number}")) for layer in self.layers}
            for number in range(count)
        ]

    def _movement(self, layer: str) -> Movement:
        arrays = self._under(layer, "movement")
        return Movement(float(arrays["share"]), arrays["shift"], float(arrays["scale"]))

    def drawn(self, control: str, draws: Iterable[int], seed: int, edits: Edits | None = None) -> list[Edits]:
        """Make these draws of a random control, for the eraser or for other `edits` at its layers."""
        edits, streams = edits or self.edits, [generator(seed, control, draw) for draw in draws]
        movements = {layer: self._movement(layer) for layer in self.layers}
        return [
            {layer: CONTROLS[control](edit, movements[layer], stream) for layer, edit in edits.items()}
            for stream in streams
        ]

    def conditions(self, controls: Container[str], draws: int, seed: int) -> dict[str, list[Edits]]:
        """Return the eraser, `draws` draws of each of the `controls`, and the other edits that it is compared with."""
        conditions = {"amnesic": [self.edits]}
        conditions |= {name: self.drawn(name, range(draws), seed) for name in CONTROLS if name in controls}
        conditions |= {"mean_shift": self.mean_shifts(), "placebo": self.stored("placebo")}
        return {name: edits for name, edits in conditions.items() if edits}

    def mean_shifts(self) -> list[Edits]:
        """Return one mean shift for an eraser that moves the mean, as a projection through the origin does."""
        is_moved = any(self.record.info["layers"][layer].get("moves_mean") for layer in self.layers)
        if not is_moved and any(edit.centre.any() for edit in self.edits.values()):
            return []
        return [{layer: mean_shift(edit, self._movement(layer)) for layer, edit in self.edits.items()}]


def fitted_passes(eraser: Record) -> list[StoredEraser]:
    layers = tuple(eraser.info["layers"])
    return (
        [StoredEraser(eraser, layers)] if eraser.info["joint"] else [StoredEraser(eraser, (layer,)) for layer in layers]
    )
