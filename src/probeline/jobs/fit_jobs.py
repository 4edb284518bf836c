"""The jobs that fit probes and erasers, which several kinds of experiment use."""

from pathlib import Path

from probeline.corpus.concept import Concept
from probeline.erasers.leace_settings import Leace
from probeline.erasers.registry import EraserChoice
from probeline.erasers.settings import FitSettings
from probeline.jobs.job import HeavyJob, Input, OnModel
from probeline.models.row_settings import RowSettings
from probeline.probes.registry import ProbeChoice
from probeline.sites import Layer


class FitJob(HeavyJob):
    """A job on the labelled splits of one dataset. `probeline.api` reads these fields back from stored fits."""

    labels: Input[dict[str, Path]]
    seen: Input[list[Path]]
    """The labels files of other texts that a model was fitted on, which are not scored."""
    tuned_on: Input[list[Path]] = []
    """The labels file on which the model was fine-tuned. It is given only if the job scores training rows too."""
    concept: Concept
    score_seen: bool
    layers: list[Layer]


class ProbeJob(FitJob):
    rule, writes = "probe", ("results/cache/probes/{name}.h5",)

    dumps: Input[dict[str, Path]]
    method: ProbeChoice
    random_model: bool
    train_share: float
    seed: int


class EraserJob(FitJob):
    rule, writes = "eraser", ("results/cache/erasers/{name}.h5",)

    dumps: Input[dict[str, Path]]
    method: EraserChoice
    fit: FitSettings

    @property
    def code(self) -> list[str]:
        return [*super().code, *([Leace.implementation] if self.fit.placebos else [])]  # LEACE tests each placebo


class ScrubbingJob(EraserJob, OnModel):
    rule, writes = "scrubbing", ("results/cache/scrubbers/{name}.h5",)

    texts: Input[dict[str, Path]]
    rows: dict[str, RowSettings]
