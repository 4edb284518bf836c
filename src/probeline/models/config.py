"""The `models:` section of a study: single models, families, and how to train one."""

import re
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from probeline import limits
from probeline.corpus.class_names import ClassName, Property
from probeline.models.given.config import Activations
from probeline.settings.section import BadKey, Section, Several, Width
from probeline.sites import Layers


def _seed_list(value: Any) -> Any:
    if re.fullmatch(r"-?[0-9]{1,99}", str(value)):  # Snakemake's --config gives a nested number as text
        seeds = range(int(value))
    elif isinstance(value, str):
        if not (ends := re.fullmatch(r"(\d+) ?(?:\.\.|-) ?(\d+)", value)):
            raise BadKey(f"'{value}' names no seeds. Write a count (5), a range (1..9) or a list ([0, 3]).")
        seeds = range(int(ends[1]), int(ends[2]) + 1)
    else:
        return value
    if not 0 < (count := max(seeds.stop - seeds.start, 0)) <= limits.SEEDS:
        raise BadKey(f"this makes {count} seeds. Give 1 to {limits.SEEDS}; for the one seed 0, write [0].")
    return list(seeds)


Seeds = Annotated[
    Several[NonNegativeInt], BeforeValidator(_seed_list, json_schema_input_type=list[int] | PositiveInt | str)
]
Checkpoint = Annotated[str, Field(coerce_numbers_to_str=True, pattern=r"^[\w.-]+$")]


class Recipe(Section):
    """How a model is trained, whatever the study calls its dataset."""

    steps: int = Field(ge=0, le=limits.STEPS)
    """Updates of AdamW. With `randomise` or `from_scratch` it can be 0, and then no dataset is needed."""
    property: Property | None = None
    """Fine-tune the model to predict this property of each word, for a skyline. It then predicts no words."""
    only: dict[str, ClassName] = Field(default={})
    """A control dataset, as in `{feats.Number: Sing}`: leave out each sentence in which a word has another label."""
    sentences: PositiveInt | None = None
    """Train on a sample of this many sentences, drawn by the seed. A smaller sample is part of a larger one."""
    randomise: Several[PositiveInt] | None = None
    """Blocks, counted from 1, that get the seed's random weights before any training."""
    from_scratch: bool = False
    """Take only the architecture and the tokenizer from `path`, and start from the seed's random weights."""
    architecture: dict[str, bool | int | float | str] = Field(default={})
    """With `from_scratch`: changes to the model's config, as in `{num_hidden_layers: 2, hidden_size: 128}`."""
    batch_size: Width = 32
    """Sentences a step."""
    max_length: int = Field(default=64, ge=2)
    """A sentence of more pieces is cut into several."""
    learning_rate: PositiveFloat = 3e-4
    """The peak: it rises linearly during `warmup`, then falls linearly to zero."""
    warmup: float = Field(default=0.1, ge=0, le=1)
    """A share of the steps."""
    weight_decay: float = Field(default=0.01, ge=0)
    """For matrices, not for biases and norms."""
    mask_rate: float = Field(default=0.15, gt=0, le=1)
    """The share of pieces that a masked model predicts."""


class Training(Recipe):
    """Train the model at `path` to predict words (masked or causal, as it is) or a property, once for each seed."""

    dataset: str | None = None
    """A name from `datasets`. Its training split is used, without the dataset's caps."""

    @model_validator(mode="after")
    def _fresh_if_changed(self) -> Self:
        if self.architecture and not self.from_scratch:
            raise BadKey("the checkpoint's weights would not fit. Add `from_scratch: true`.", "architecture")
        if self.randomise and self.from_scratch:
            raise BadKey("`from_scratch` makes every block random already. Remove one of the two.", "randomise")
        if self.steps and not self.dataset:
            raise BadKey("training needs a `dataset`. Add it.")
        if not self.steps and not (self.randomise or self.from_scratch):
            raise BadKey("this would be the model at `path`. Add steps or `randomise`, or remove `train`.", "steps")
        if not self.steps and (idle := self.model_fields_set & {"dataset", "property", "only", "sentences"}):
            raise BadKey("with no step, nothing is read. Remove this key, or raise `steps`.", min(idle))
        return self


class Member(NamedTuple):
    """One set of weights. All but `name` and `path` are empty for a model that is no family."""

    name: str
    family: str
    seed: str
    checkpoint: str
    path: str
    revision: str | None

    @property
    def columns(self) -> dict[str, str]:
        return {"model": self.name, "family": self.family, "seed": self.seed, "checkpoint": self.checkpoint}


class Model(Section):
    """A [Hugging Face model](models.md). With `seeds` or `checkpoints`, a [family](reliability.md#families)."""

    path: str = ""
    """A hub id, or a folder written by `save_pretrained`. A family's can hold `{seed}` and `{checkpoint}`."""
    revision: str | None = None
    """A branch, tag or commit on the hub. The commit that it stands for is recorded and then kept."""
    trust_remote_code: bool = False
    """Run the Python code that comes with the model. It has your rights, so read it first."""
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    """The precision in which the model runs."""
    dump_dtype: Literal["float32", "float16"] = "float32"
    """The precision of stored activations. `float16` halves the disk; an overflow is an error."""
    layers: Layers | None = None
    """Layers to dump beside those that the experiments read, written as in an experiment."""
    seeds: Seeds | None = None
    """A count (`5` is 0 to 4), a range (`1..9`) or a list."""
    checkpoints: Several[Checkpoint] | None = None
    """Names, from the earliest to the last. With `train`: the steps to keep beside the last."""
    train: Training | None = None
    """Train it here."""
    activations: Activations | None = None
    """In place of `path`: dumps that another program made."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if not (self.path or self.activations):
            raise BadKey("this key is missing. Add a hub id or a folder, or give `activations`.", "path")
        if self.activations and (idle := self.model_fields_set - {"activations", "layers", "dump_dtype"}):
            raise BadKey("existing `activations` need no model. Remove this key.", min(idle))
        if self.trust_remote_code and self.train:
            raise BadKey("a model with code of its own cannot be trained here. Remove `train`.", "trust_remote_code")
        return self

    @model_validator(mode="after")
    def _members_differ(self) -> Self:
        places = set(re.findall(r"\{(seed|checkpoint)\}", f"{self.path} {self.revision}"))
        if self.train and places:
            raise BadKey("training starts from one model. Remove {seed} and {checkpoint} from it.", "path")
        for place, given in (("seed", self.seeds), ("checkpoint", self.checkpoints)):
            if place in places and not given:
                raise BadKey(f"nothing fills {{{place}}}. Add `{place}s`.", "path")
            if given and place not in places and not self.train:
                message = f"all {place}s would be the same model. Write {{{place}}} in `path` or `revision` (in quotes)"
                raise BadKey(f"{message}, or add `train`.", f"{place}s")
        if (size := len(self.seeds or [0]) * len(self.checkpoints or [0])) > limits.FAMILY:
            raise BadKey(f"this family has {size:,} models, and the limit is {limits.FAMILY:,}. List fewer.", "seeds")
        for step in self.checkpoints or []:
            if self.train and not (step.isdecimal() and int(step) <= self.train.steps):
                raise BadKey(f"'{step}' is no training step. Write numbers up to {self.train.steps}.", "checkpoints")
            if self.train and not (self.train.from_scratch or self.train.randomise) and not int(step):
                raise BadKey(
                    "step 0 is the model at `path`, for every seed. List that as a model of its own.", "checkpoints"
                )
        return self

    @property
    def kept_steps(self) -> list[int]:
        """The steps at which training saves the model."""
        return sorted({*map(int, self.checkpoints or []), self.train.steps}) if self.train else []

    def members(self, name: str, last_only: bool = False) -> list[Member]:
        checkpoints = list(map(str, self.kept_steps)) if self.train and self.checkpoints else self.checkpoints or [""]
        family, members = name if self.seeds or self.checkpoints else "", []
        seeds = [str(seed) for seed in self.seeds or []] or [""]
        for seed, checkpoint in product(seeds, checkpoints[-1:] if last_only else checkpoints):
            path, revision = (
                text.replace("{seed}", seed).replace("{checkpoint}", checkpoint)
                for text in (self.path, self.revision or "")
            )
            member_name = name + (f" seed {seed}" if seed else "") + (f" at {checkpoint}" if checkpoint else "")
            members.append(Member(member_name, family, seed, checkpoint, path, revision or None))
        return members
