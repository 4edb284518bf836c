"""The jobs that make any experiment's table and figures."""

from pathlib import Path

from probeline.exhibits.config import Figures
from probeline.jobs.job import Input, Job
from probeline.kinds.shared.config import Experiment, OnActivations
from probeline.settings.method import Method
from probeline.store.contents import StoredConfig, StudiedDataset


class TableJob(Job):
    """The job that makes a table. Each kind adds the inputs of its own, and its `table.tabulate` takes the job."""

    rule, publishes = "table", True
    writes = ("results/{study}/tables/{name}.tsv", "results/{study}/tables/{name}")

    checks: Input[list[Path]] = []
    manifests: Input[dict[str, Path]] = {}
    experiment: Experiment
    seed: int
    models: dict[str, StoredConfig]
    datasets: dict[str, StudiedDataset]

    @property
    def methods(self) -> list[Method]:
        return list(self.experiment.named_methods.values())

    @property
    def code(self) -> list[str]:
        """A table reads its methods' settings, and does not run their numerics."""
        settings = (type(method).__module__ for method in self.methods)
        return [type(self).__module__, *settings, f"probeline.kinds.{self.experiment.kind}.table"]


CellFiles = dict[str, dict[str, Path]]
"""The files that hold a cell's results, by their role and the method's name."""


class CellsTableJob(TableJob):
    """The table of an experiment on activations."""

    experiment: OnActivations
    labels: Input[dict[str, dict[str, Path]]]
    """The labels files, by dataset and split."""
    cells: list[dict[str, str]]
    """The key columns of each cell."""
    results: Input[list[CellFiles]]


class FiguresJob(Job):
    rule, writes, publishes = "figures", ("results/{study}/figures/{name}",), True

    table: Input[Path]
    kind: str
    figures: Figures

    @property
    def code(self) -> list[str]:
        return [*super().code, f"probeline.kinds.{self.kind}.figures"]
