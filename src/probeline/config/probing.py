"""An experiment of `kind: probe`."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from probeline.config.class_names import Property
from probeline.config.experiments import OnActivations, require_distinct_names
from probeline.config.layers import HEAD, Layers
from probeline.config.probe_measures import PROBE_MEASURES, Measure, OfProbe, Pareto, Similarity, Transfer
from probeline.config.probes import PROBES, Linear, Probe, ProbeMethod
from probeline.config.section import BadKey, Several, require_known


class ProbeExperiment(OnActivations):
    """Is the property encoded? Probes by layer, with baselines and a control task."""

    kind: Literal["probe"]
    layers: Layers = Field(default=["all"])
    """`all` (0, the embeddings, to the last block), or a list of numbers (-1 is the last) and `head`."""
    rows: Literal["word", "piece", "sentence", "span", "pair"] = "word"
    """`word`, `piece` (which inherits its word's label), `sentence`, `span`, or a `pair` of words or spans."""
    probes: Several[Probe] = Field(default=[Linear()])
    """Each a name, or a `method` with settings. Each runs on the properties that it can predict."""
    measures: Several[Measure] | None = None
    """Written like `probes`. The task's own scores and the control task are reported in any case."""
    random_model: bool = True
    """Also probe the same architecture with random weights. This doubles the work."""
    train_share: float = Field(default=1, gt=0, le=1)
    """The share of training sentences that a probe is fitted on, drawn by its seed."""
    skylines: dict[Property, float | str] = Field(default={})
    """By property: a published score in per cent, or a model fine-tuned on it, whose last layer is probed."""

    @model_validator(mode="before")
    @classmethod
    def _under_the_right_key(cls, data: Any) -> Any:
        for key, other, names in (("probes", "measures", PROBE_MEASURES), ("measures", "probes", PROBES)):
            given = data.get(key) if isinstance(data, dict) else []
            for name in given if isinstance(given, list) else [given]:
                if isinstance(name, str) and name in names and name != "own":
                    raise BadKey(f"'{name}' belongs under `{other}`. Move it there.", key)
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_distinct_names(self.probes, "probes")
        kinds = [measure.label for measure in self.measures or []]
        if twice := [place for place, kind in enumerate(kinds) if kind in kinds[:place]]:
            raise BadKey(f"'{kinds[twice[0]]}' is here twice. Give it another experiment.", "measures", twice[0])
        if self.rows in ("span", "pair") and ("masked" in self.views or self.label_of == "next" or self.pool == "cls"):
            raise BadKey(f"{self.rows} rows are made of unmasked words. Remove `views`, `label_of` or `pool`.", "rows")
        if self.transfers and len(self.datasets) < 2:
            raise BadKey("`transfer` compares datasets. Name two or more.", "datasets")
        if any(probe.reads == "stack" for probe in self.probes) and (
            HEAD in self.layers or ("all" not in self.layers and len(self.layers) < 2)
        ):
            raise BadKey("`layer_mix` needs two or more layers, and not `head`. Write `layers: all`.", "layers")
        for property, skyline in self.skylines.items():
            require_known("property", property, self.properties, "skylines", property)
            if not isinstance(skyline, str) and not 1 < skyline <= 100:
                raise BadKey("write a published score in per cent, as in 97.3.", "skylines", property)
            if not isinstance(skyline, str) and len(self.datasets) > 1:
                raise BadKey("a published score is that of one dataset. Name only that one.", "skylines", property)
        self._require_valid_ladder()
        return self

    def _require_valid_ladder(self) -> None:
        for place, measure in enumerate(self.measures or []):
            for rung in (measure.ladder or []) if isinstance(measure, Pareto) else []:
                for probe in (one for one in self.probes if all(map(one.takes, rung))):
                    try:
                        probe.changed(rung)
                    except ValidationError as error:
                        cause = error.errors()[0]["msg"].replace("Input", "the value")
                        raise BadKey(f"in {rung}, {cause}. Correct it.", "measures", place, "ladder") from error

    @property
    def transfers(self) -> bool:
        return any(isinstance(measure, Transfer) for measure in self.measures or [])

    @property
    def similarities(self) -> list[Similarity]:
        return [measure for measure in self.measures or [] if isinstance(measure, Similarity)]

    def probes_for(self, task: str) -> dict[str, ProbeMethod]:
        """By their name in tables."""
        return {probe.label: probe.for_task(task) for probe in self.probes if task in probe.tasks}

    def measures_for(self, probe: ProbeMethod, task: str) -> Iterator[OfProbe]:
        """Those that take a job."""
        for measure in self.measures or []:
            if isinstance(measure, OfProbe) and not measure.obstacle(probe, task):
                yield measure
