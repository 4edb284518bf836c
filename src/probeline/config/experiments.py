"""What experiments on models share, and the amnesic kind."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from probeline import limits
from probeline.config.amnesic import At, Restored
from probeline.config.behaviours import LEAST_EFFECTS
from probeline.config.class_names import ClassName, Property
from probeline.config.layers import HEAD, Layers
from probeline.config.methods import Eraser, Inlp, Leace, Method, Scrubbing
from probeline.config.section import BadKey, Label, Section, Several, require_known

View = Literal["unmasked", "masked"]
Control = Literal["random", "random_matched", "dropout", "control_task", "restored"]
DECIDING: tuple[Control, ...] = ("random", "random_matched")
_OF_BEHAVIOURS = {"apply_to", "at", "controls", "curve", "draws", "group_by", "least_effect", "probed_layers"}
_OF_BEHAVIOURS |= {"least_drop", "fit_at"}
LEAST_PLACEBOS = 19  # with fewer, no p-value can reach 0.05


def _with_deciding(controls: list[Control]) -> list[Control]:
    return [*DECIDING, *sorted(set(controls) - set(DECIDING))]


def require_distinct_names(methods: Sequence[Method], key: str) -> None:
    labels = [method.label for method in methods]
    for place, label in enumerate(labels):
        if label in labels[:place]:
            raise BadKey(f"two methods are called '{label}'. Give one of them a `name`.", key, place)


class OnModels(Section):
    kind: str
    """Which kind of experiment."""
    models: Several[str]
    """Names from `models`."""
    datasets: Several[str]
    """Names from `datasets`."""
    checkpoints: Literal["all", "last"] = "all"
    """Which of a family's checkpoints take part."""


class OnActivations(OnModels):
    properties: Several[Property]
    """What the [format](data.md#formats) gives, such as `upos`. `upos=NOUN` is that label against the rest."""
    views: Several[View] = Field(default=["unmasked"])
    """Whether the model sees the piece, or the mask token in its place (about 20 times the work)."""
    split: Literal["dev", "test"] | None = None
    """The split reported. By default test, or dev for a dataset without one."""
    label_of: Literal["current", "next"] = "current"
    """Whose label a row gets: its own, or that of the next piece or word (causal models only)."""
    rows: str
    """What one row is."""
    pool: Literal["mean", "first", "last", "cls"] = "mean"
    """How pieces make a row: `mean`, `last`, and `first` for a word or `cls` (the first token) for a sentence."""
    probe_seeds: int = Field(default=1, gt=0, le=limits.REPEATS)
    """Repeat every fit with this many seeds, for [`kind: reliability`](reliability.md#the-probes-seed)."""

    @model_validator(mode="before")
    @classmethod
    def _seeds_are_counted(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(count := data.get("probe_seeds"), int) and count > limits.REPEATS:
            raise BadKey(
                f"this would repeat every fit {count:,} times, and the limit is {limits.REPEATS}. "
                "Write how many seeds you want; the study's `seed` chooses them.",
                "probe_seeds",
            )
        return data

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        if (self.rows, self.pool) in (("word", "cls"), ("sentence", "first")):
            raise BadKey(f"{self.rows} rows have no such pooling. Write mean, last, or cls for sentences.", "pool")
        if self.rows == "sentence" and ("masked" in self.views or self.label_of == "next"):
            raise BadKey("sentence rows have no masked view and no next label. Remove `views` and `label_of`.", "rows")
        return self

    @property
    def row_kind(self) -> dict[str, Any]:
        """That of its dumps. Spans and pairs are made of word rows."""
        if self.rows in ("span", "pair"):
            return {"rows": "word", "pool": self.pool}
        return {"rows": self.rows, "pool": None if self.rows == "piece" else self.pool}


class AmnesicExperiment(OnActivations):
    """Is the property used? Erase it, and measure a behaviour beside random edits and placebos."""

    kind: Literal["amnesic"]
    layers: Layers = Field(default=[HEAD])
    """Where to erase, each in a pass of its own: `all`, numbers, or `head` (the input of the output matrix)."""
    rows: Literal["piece", "sentence"] = "piece"
    """What the eraser is fitted on: `piece`, or `sentence` (the default for classification, with `pool: cls`)."""
    erasers: Several[Eraser] = Field(default=[Leace(), Inlp()])
    """Each a name, or a `method` with settings."""
    behaviour: Literal["word_prediction", "minimal_pairs", "classification", "none"] = "word_prediction"
    """What is measured: `word_prediction`, `minimal_pairs`, a fine-tuned model's `classification`, or `none`."""
    target: Property | None = None
    """For classification: the column with the right class."""
    classes: dict[ClassName, Label] = Field(default={})
    """For classification: the model's class for each label that is neither its name nor its number."""
    group_by: Property | None = None
    """The property by whose labels results are broken down. By default the erased one; for pairs, the paradigm."""
    apply_to: str | None = None
    """The dataset on which the behaviour is measured, if not the one fitted on. A single file is used whole."""
    at: Several[At] | None = None
    """Confine the edit to some words. Each entry is measured on its own, as a `position`."""
    fit_at: bool = False
    """Fit an eraser for each entry of `at`, on those words alone. The training text must have them too."""
    given: Property | None = None
    """Fit the eraser within the strata of this property, so that it leaves the directions of that one alone."""
    controls: Annotated[Several[Control], AfterValidator(_with_deciding)] = Field(default=list(DECIDING))
    """`dropout`, `control_task` and `restored` can be added. These two always run, and so do the placebos."""
    draws: int = Field(default=5, ge=2, le=limits.REPEATS)
    """How many times each random control is drawn at first. Up to four times as many follow where they are lacking."""
    placebos: int | None = Field(default=None, ge=LEAST_PLACEBOS, le=limits.REPEATS)
    """How many [meaningless properties](verdicts.md#placebos) are erased too: 19, or 39 at `head` alone. With fewer
    than 19, no p-value could reach 0.05."""
    own_placebos: bool = False
    """Fit INLP and RLACE to each placebo. Otherwise LEACE at the same site tests whether the damage is specific."""
    restored: Restored = Restored()
    """The training of that control."""
    curve: NonNegativeInt | Literal["all"] = 0
    """At how many of INLP's rounds, evenly spaced, the behaviour is measured; or `all`."""
    probed_layers: Layers | None = None
    """Layers of the edited pass to probe, to see whether they recover the property."""
    held_back: float = Field(default=0.3, gt=0, lt=1)
    """The share of training sentences hidden from the eraser, on which a fresh probe checks it."""
    least_effect: float = Field(default=LEAST_EFFECTS["loss"], ge=0)
    """The least damage beyond the controls that counts as use, in nats of loss."""
    least_drop: float = Field(default=LEAST_EFFECTS["accuracy"], ge=0, lt=100)
    """The same in points of accuracy. Either can show use, and "no evidence of use" must exclude both."""
    least_gain: float = Field(default=2, gt=0, lt=100)
    """For the verdict "not encoded": the per cent of the class prior's loss that a probe must fail to remove."""

    @property
    def row_kind(self) -> dict[str, Any]:
        """Pairs are scored after a start token, so an eraser that is fitted on them, or at one word, gets it too."""
        return super().row_kind | (
            {"after_start": True} if self.behaviour == "minimal_pairs" and (self.fit_at or not self.apply_to) else {}
        )

    def placebos_of(self, eraser: Method) -> int:
        if not eraser.erases or (eraser.iterative and not self.own_placebos):
            return 0
        if self.behaviour == "none":
            return 1  # for a diagnostic under this eraser
        return self.placebos or (2 * LEAST_PLACEBOS + 1 if self.layers == [HEAD] else LEAST_PLACEBOS)

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_behaviour(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("behaviour") == "none":
            if idle := sorted(data.keys() & _OF_BEHAVIOURS):
                raise BadKey("with `behaviour: none`, erasers are only fitted and tested. Remove this key.", idle[0])
            return {"layers": [-1]} | data
        classifies = isinstance(data, dict) and data.get("behaviour") == "classification"
        return (
            {"rows": "sentence", "pool": "mean" if data.get("rows") == "piece" else "cls"} | data
            if classifies
            else data
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_distinct_names(self.erasers, "erasers")
        words, classifies = self.behaviour == "word_prediction", self.behaviour == "classification"
        titles = [at.title for at in self.at or []]
        scrubs = any(isinstance(eraser, Scrubbing) for eraser in self.erasers)
        restores = "restored" in self.controls
        restorable = words and HEAD in self.layers and self.rows == "piece" and not (self.at or self.apply_to)
        steers = not all(eraser.erases for eraser in self.erasers)
        faults = [
            (classifies and not self.target, "behaviour", "name the column with the right class as `target`."),
            (not classifies and (self.target or self.classes), "target", "this needs `behaviour: classification`."),
            (
                not words and self.behaviour != "none" and "masked" in self.views,
                "views",
                "only word prediction has a masked view. Remove this key.",
            ),
            (len(set(titles)) < len(titles), "at", "two entries have the same name. Give one another `name`."),
            (steers and self.behaviour == "none", "erasers", "steering is judged by a behaviour. Use `leace`."),
            (self.fit_at and not self.at, "fit_at", "this fits on the words that `at` names. Add `at`, or remove it."),
            (self.fit_at and self.rows != "piece", "fit_at", "this fits on single words. Write `rows: piece`."),
            (self.fit_at and self.probed_layers, "probed_layers", "these do not go with `fit_at`. Remove one of them."),
            (
                self.own_placebos and not any(eraser.iterative for eraser in self.erasers),
                "own_placebos",
                "only INLP and RLACE lack placebos of their own. Remove this key.",
            ),
            (scrubs and self.at, "at", "scrubbing edits every word. Remove `at`, or use `leace`."),
            (self.given in self.properties, "given", "a property cannot be erased within its own strata. Remove it."),
            (
                restores and not restorable,
                "controls",
                "`restored` needs word prediction on piece rows, `head` among the layers, and no `at` or `apply_to`.",
            ),
            (not restores and self.restored != Restored(), "restored", "add `restored` to `controls` to use this."),
            (
                steers and "control_task" in self.controls,
                "controls",
                "`control_task` is for erasers. Move alterrep and gradient to an experiment of their own.",
            ),
            (
                self.curve and not any(isinstance(eraser, Inlp) for eraser in self.erasers),
                "curve",
                "only INLP has rounds. Add it to `erasers`, or remove this key.",
            ),
            (
                self.probed_layers and self.behaviour == "minimal_pairs",
                "probed_layers",
                "minimal pairs have no labelled rows to probe. Remove this key.",
            ),
        ]
        for fault, key, message in faults:
            if fault:
                raise BadKey(message, key)
        for place, name in enumerate(self.restored.erasers or []):
            require_known("eraser", name, [one.label for one in self.erasers], "restored", "erasers", place)
        return self
