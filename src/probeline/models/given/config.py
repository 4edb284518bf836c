"""A model's `activations:` section: dumps that another program made."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from probeline.corpus.shares import Split
from probeline.settings.section import BadKey, Section

NAME = "{name}"
MOST_LAYERS = 10_000


def _number_list(value: Any) -> Any:
    if not isinstance(value, str):
        return value if isinstance(value, list | tuple) else [value]
    if not (ends := re.fullmatch(r"(\d+)(?: ?(?:\.\.|-) ?(\d+))?", value)) or int(ends[2] or 0) > MOST_LAYERS:
        raise BadKey(f"'{value}' names no layers. Write a list ([0, 6, 12]) or a range (0..12).")
    return list(range(int(ends[1]), int(ends[2] or ends[1]) + 1))


LayerNumbers = Annotated[
    list[Annotated[int, Field(ge=0, le=MOST_LAYERS)]],
    Field(min_length=1),
    BeforeValidator(_number_list, json_schema_input_type=list[int] | int | str),
]


class Vectors(Section):
    """What files of existing activations hold."""

    format: Literal["neurox", "structural", "array"]
    """`neurox` or `structural` (the HDF5 files of NeuroX and of structural-probes), or `array` (`.npy`)."""
    vectors: Literal["word", "piece", "sentence"]
    """What a vector stands for. `piece` includes the start and end tokens. For `neurox` it is `word`."""
    layers: LayerNumbers | None = None
    """The model's numbers for the files' layers, in their order: `[0, 6, 12]` or `0..12`. 0 is the embeddings."""
    first_layer: NonNegativeInt | None = None
    """In place of `layers`: the number of the first. The others are then reported by their place in the file."""
    tokenizer: str | None = None
    """With `piece`: the hub id or the folder of the tokenizer."""
    lowercases: bool = False
    """Whether the network saw lower-cased text. Baselines then count "The" and "the" as one word."""


class Activations(Vectors):
    """[Vectors that you already have](models.md#existing-activations), in place of a model."""

    files: dict[str, str | dict[Split, str]] = Field(min_length=1)
    """For each dataset: a file for its `path`, or one for each split. With `{name}`, one for each of its files."""

    @model_validator(mode="before")
    @classmethod
    def _words_of_neurox(cls, data: Any) -> Any:
        return {"vectors": "word"} | data if isinstance(data, dict) and data.get("format") == "neurox" else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        allowed = {"neurox": ["word"], "structural": ["word", "piece"], "array": ["word", "sentence"]}[self.format]
        if self.vectors not in allowed:
            raise BadKey(f"`format: {self.format}` has no such vectors. Write {' or '.join(allowed)}.", "vectors")
        if (self.vectors == "piece") != bool(self.tokenizer):
            raise BadKey("`vectors: piece` and `tokenizer` go together. Give both, or neither.", "vectors")
        if (self.layers is None) == (self.first_layer is None):
            raise BadKey("say which layers the files hold, as in [0, 6, 12], or give `first_layer` alone.", "layers")
        if self.layers and len(set(self.layers)) < len(self.layers):
            raise BadKey("a layer is named twice. Give each of the files' layers its own number.", "layers")
        return self

    def files_of(self, dataset: str) -> dict[str, str]:
        """Return the patterns from `patterns_of` that name a single file, because they have no placeholder."""
        return {source: file for source, file in self.patterns_of(dataset).items() if NAME not in file}

    def patterns_of(self, dataset: str) -> dict[str, str]:
        """Return a dataset's file patterns, by the dataset's own key: `path`, or a split."""
        patterns = self.files.get(dataset, {})
        return (
            {"path": patterns} if isinstance(patterns, str) else {str(split): file for split, file in patterns.items()}
        )
