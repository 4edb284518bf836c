"""The job that makes an amnesic experiment's table."""

from probeline.corpus.concept import OtherProperties
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.shared.jobs import CellsTableJob


class AmnesicTableJob(CellsTableJob):
    experiment: AmnesicExperiment
    scored: dict[str, tuple[str, str]]
    """The dataset and the split on which the behaviour is measured, by the dataset that the eraser is fitted on."""
    other_properties: dict[str, OtherProperties]
