"""The job that makes a probe experiment's table."""

from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.shared.jobs import CellsTableJob


class ProbeTableJob(CellsTableJob):
    experiment: ProbeExperiment
    notes: list[str]
    """Notes on what the experiment asks for and cannot have."""
