"""The places in a model: how a config names them, and how they are ordered and shown."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal, NamedTuple

from pydantic import BeforeValidator

from probeline.errors import ProbelineError
from probeline.settings.section import BadKey, require_known

HEAD: Final = "head"
Layer = int | Literal["all", "head"]


class Site(NamedTuple):
    """A place in a model, parsed from its name in a table. Sites sort from the bottom of the model up."""

    depth: float
    """The number of blocks below it. It is infinite for `head`, which follows them all."""

    @classmethod
    def parse(cls, name: str) -> "Site":
        return cls(math.inf if name == HEAD else int(name))

    @property
    def title(self) -> str:
        return "the head" if math.isinf(self.depth) else f"layer {self.depth}"


def _layer_list(value: Any) -> list[Any]:
    layers = []
    for layer in value if isinstance(value, list | tuple) else [value]:
        if re.fullmatch(r"-?\d+", str(layer)):
            layers.append(int(layer))
        else:
            require_known("layer", layer, ["all", HEAD, "a number such as 6 or -1"])
            layers.append(layer)
    if not layers:
        raise BadKey("the list is empty. Name a layer, or write `all`.")
    return sorted(set(layers), key=str)


Layers = Annotated[list[Layer], BeforeValidator(_layer_list, json_schema_input_type=list[Layer] | Layer)]


def resolve_layers(layers: list[Layer], depth: int, first: int = 0, held: Sequence[int] | None = None) -> list[str]:
    """The names (`first` to `depth`, then "head") that `layers` stands for, from the bottom up.

    `held` are the only layers there are, for existing activations that skip some.
    """
    known = held or range(first, depth + 1)
    numbers: set[int] = set(known) if "all" in layers else set()
    for layer in layers:
        if isinstance(layer, int):
            if not (-depth - 1 <= layer <= depth and layer % (depth + 1) in known):
                choice = ", ".join(map(str, held)) if held else f"{first or '0 (embeddings)'} to {depth}"
                raise ProbelineError(f"the model has no layer {layer}. Choose from {choice}.")
            numbers.add(layer % (depth + 1))
    return [*map(str, sorted(numbers)), *([HEAD] if HEAD in layers else [])]
