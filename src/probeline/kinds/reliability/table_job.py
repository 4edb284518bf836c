"""The job that makes a reliability experiment's table."""

from pathlib import Path

from probeline.jobs.job import Input
from probeline.kinds.reliability.config import ReliabilityExperiment
from probeline.kinds.shared.jobs import TableJob


class ReliabilityTableJob(TableJob):
    experiment: ReliabilityExperiment
    tables: Input[dict[str, Path]]
    """The tables of the experiments that this one studies."""
    results: Input[dict[str, Path]]
    """Each model's held-out loss."""
    labels: Input[Path]
    """The labels file of the held-out text."""
    yardstick: str
    last: dict[str, str]
    """Each family's last checkpoint."""
