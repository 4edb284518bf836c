"""The `experiments:` section of a study."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from probeline.config.datasets import Property
from probeline.config.layers import HEAD, Layers
from probeline.config.methods import Eraser, Inlp, Leace, Linear, Method, Probe
from probeline.config.section import BadKey, Section, Several, require_known


def _require_distinct_names(methods: list[Method], key: str) -> None:
    labels = [method.label for method in methods]
    for place, label in enumerate(labels):
        if label in labels[:place]:
            raise BadKey(f"two methods are called '{label}'. Give one of them a `name`.", key, place)


class _OnActivations(Section):
    kind: str
    """Which kind of experiment."""
    models: Several[str]
    """Names from `models`."""
    datasets: Several[str]
    """Names from `datasets`."""
    properties: Several[Property]
    """`upos`, `xpos`, `deprel`, `depth` (in the tree; the root is 0), or a feature such as `feats.Number`."""
    views: Several[Literal["unmasked", "masked"]] = Field(default=["unmasked"])
    """Whether the model sees the piece, or the mask token in its place (about 20 times the work)."""
    split: Literal["dev", "test"] | None = None
    """The split reported. By default test, or dev for a dataset without one."""
    label_of: Literal["current", "next"] = "current"
    """Whose label a row gets: its own, or that of the next piece or word (causal models only)."""


class ProbeExperiment(_OnActivations):
    """Is the property encoded? Probes by layer, with baselines and a control task."""

    kind: Literal["probe"]
    layers: Layers = Field(default=["all"])
    """`all` (0, the embeddings, to the last block), or a list of numbers (-1 is the last) and `head`."""
    rows: Literal["word", "piece"] = "word"
    """What one row is. A piece inherits its word's label."""
    pool: Literal["mean", "first", "last"] = "mean"
    """How a word's pieces make its row."""
    probes: Several[Probe] = Field(default=[Linear()])
    """Each a name, or a `method` with settings."""
    measures: Several[Literal["accuracy"]] = Field(default=["accuracy"])
    """What to report for each probe."""
    random_model: bool = True
    """Also probe the same architecture with random weights. This doubles the work."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_distinct_names(self.probes, "probes")
        return self


class AmnesicExperiment(_OnActivations):
    """Is the property used? Erase it, and measure word prediction beside random edits."""

    kind: Literal["amnesic"]
    layers: Layers = Field(default=[HEAD])
    """Where to erase: `head`, the input of the output matrix."""
    rows: Literal["piece"] = "piece"
    """What one row is: a piece, since the model predicts pieces."""
    erasers: Several[Eraser] = Field(default=[Leace(), Inlp()])
    """Each a name, or a `method` with settings."""
    draws: int = Field(default=5, ge=2)
    """How many times each random control is drawn."""
    held_back: float = Field(default=0.3, gt=0, lt=1)
    """The share of training sentences hidden from the eraser, on which a fresh probe checks it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_distinct_names(self.erasers, "erasers")
        if self.layers != [HEAD]:
            raise BadKey("erasure works at `head` only. Write `layers: [head]`.", "layers")
        return self


KINDS: dict[str, type[Section]] = {"probe": ProbeExperiment, "amnesic": AmnesicExperiment}


def _by_kind(value: Any) -> Any:
    if isinstance(value, Section):
        return value
    if not isinstance(value, dict) or "kind" not in value:
        raise BadKey(f"an experiment needs the key `kind`, one of: {', '.join(KINDS)}.")
    require_known("kind", value["kind"], KINDS, "kind")
    return KINDS[value["kind"]].model_validate(value)


Experiment = Annotated[ProbeExperiment | AmnesicExperiment, BeforeValidator(_by_kind)]
