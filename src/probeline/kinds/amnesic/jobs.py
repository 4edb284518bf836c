"""The job that measures a behaviour under an eraser."""

from pathlib import Path

from probeline.behaviours.registry import ScoredTask
from probeline.corpus.concept import Concept
from probeline.corpus.extracts import Extract
from probeline.jobs.job import Input, OnModel
from probeline.kinds.amnesic.protocol import EditProtocol
from probeline.models.row_settings import RowSettings
from probeline.settings.method import Method, Own


class InterventionJob(OnModel):
    rule, writes = "intervention", ("results/cache/interventions/{name}.h5",)

    eraser: Input[Path]
    text: Input[Path]
    labels: Input[Path]
    seen: Input[list[Path]]
    """The labels files whose texts are not scored."""
    dump: Input[Path | None]
    """The scored rows at `head`, if no edit lies below them, so that the model need not run."""
    training_dump: Input[Path | None]
    training_labels: Input[Path | None]
    task: ScoredTask
    protocol: EditProtocol
    concept: Concept
    rows: RowSettings
    seed: int
    score_seen: bool

    @property
    def methods(self) -> list[Method]:
        return [self.task.behaviour]

    def extract(self, field: str) -> Extract:
        task, markers = self.task, (at.marker for at in self.protocol.at)
        if field == "labels" and isinstance(task.behaviour, Own):
            return Extract(None)
        if field == "labels":
            return Extract(
                (
                    *self.concept.columns(),
                    *filter(None, (*markers, task.target, task.group_by)),
                    *task.behaviour.columns,
                )
            )
        return Extract(self.concept.columns() if field == "training_labels" else ())
