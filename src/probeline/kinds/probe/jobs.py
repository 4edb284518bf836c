"""The jobs of a probe experiment, beside the `ProbeJob` that it shares with other kinds."""

from dataclasses import replace
from pathlib import Path

from probeline.corpus.extracts import Extract
from probeline.jobs.fit_jobs import FitJob, ProbeJob
from probeline.jobs.job import HeavyJob, Input, OnModel
from probeline.measures.registry import MeasureChoice
from probeline.models.row_settings import RowSettings
from probeline.settings.method import Arguments, Own
from probeline.settings.section import Section
from probeline.sites import Layer

_TREES = Extract(("upos", "cpos", "deprel"), structure=True)  # the tags tell which words are punctuation


class OtherDataset(Section):
    """The files of a dataset on which a transfer matrix scores the probe."""

    dumps: dict[str, Path]
    labels: dict[str, Path]
    seen: list[Path]


class MeasureJob(ProbeJob):
    rule, writes = "probe_measure", ("results/cache/measures/{name}.h5",)

    tuned_on: Input[list[Path]]
    """If the measure scores training rows, these are the labels files on which its models were fine-tuned."""
    fit: Input[Path]
    trained_fit: Input[Path]
    """The same probe's fit on the trained model. The model with random weights is measured at its best layer too."""
    measure: MeasureChoice
    arguments: Arguments
    study_seed: int
    others: Input[dict[str, OtherDataset]] = {}
    others_score_seen: dict[str, bool] = {}
    readable: list[Layer]
    """The layers that its dumps are sure to hold."""

    @property
    def labels_read(self) -> Extract:
        return Extract(None, structure=True) if isinstance(self.measure, Own) else super().labels_read


class RowsMeasureJob(FitJob):
    rule, writes = "rows_measure", ("results/cache/measures/{name}.rows.h5",)

    dumps: Input[dict[str, Path]]
    tuned_on: Input[list[Path]]
    """As for a `MeasureJob`."""
    measure: MeasureChoice
    further_properties: list[str]
    random_model: bool
    train_share: float
    seed: int
    study_seed: int

    @property
    def labels_read(self) -> Extract:
        own = super().labels_read
        return replace(own, properties=(*(own.properties or ()), *self.further_properties))


class ModelMeasureJob(RowsMeasureJob, OnModel):
    rule, writes = "model_measure", ("results/cache/measures/{name}.model.h5",)

    texts: Input[dict[str, Path]]
    rows: dict[str, RowSettings]


class SimilarityJob(HeavyJob):
    rule, writes = "layer_similarity", ("results/cache/similarities/{name}.h5",)

    dumps: Input[tuple[Path, Path]]
    labels: Input[Path]
    measure: MeasureChoice
    layers: list[Layer]
    random_model: bool
    seed: int

    def extract(self, field: str) -> Extract:
        return Extract()


class StructuralProbeJob(ProbeJob):
    rule, writes = "structural_probe", ("results/cache/probes/{name}.trees.h5",)

    study_seed: int

    @property
    def labels_read(self) -> Extract:
        return _TREES


class ParsingJob(FitJob, OnModel):
    """A job that reads trees off the model itself, with nothing fitted."""

    texts: Input[dict[str, Path]]
    rows: dict[str, RowSettings]
    random_model: bool
    study_seed: int

    @property
    def labels_read(self) -> Extract:
        return _TREES


class AttentionJob(ParsingJob):
    rule, writes = "attention_heads", ("results/cache/attention/{name}.h5",)


class PerturbedMaskingJob(ParsingJob):
    rule, writes = "perturbed_masking", ("results/cache/perturbed_masking/{name}.h5",)

    sentences: int
    max_words: int
