"""The state that every kind's plan works with."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from probeline.jobs.compute import Compute
from probeline.jobs.graph import Graph
from probeline.jobs.planning.data import DataPlan
from probeline.jobs.planning.models import ModelPlan
from probeline.kinds.parts import part_of
from probeline.kinds.shared.config import OnModels, Scope
from probeline.kinds.shared.jobs import TableJob
from probeline.models.config import Member
from probeline.store.contents import StoredConfig


class Planning:
    """The study, and the plans of the data, models and tables that its experiments share."""

    def __init__(self, scope: Scope, seed: int, compute: Compute, graph: Graph) -> None:
        self.scope, self.seed, self.compute, self.graph = scope, seed, compute, graph
        datasets_of: dict[str, set[str]] = defaultdict(set)
        for experiment in scope.experiments.values():
            if isinstance(experiment, OnModels):
                for model in experiment.named_models:
                    datasets_of[model].update(experiment.named_datasets)
        self.data = DataPlan(scope.datasets, seed, graph)
        self.models = ModelPlan(scope.models, datasets_of, seed, compute, self.data, graph)
        self.table = cache(self._table)

    def _table(self, name: str) -> Path:
        """Plan all jobs of the experiment of this name, up to its table."""
        experiment = self.scope.experiments[name]
        job: TableJob = part_of(experiment.kind, "plan").plan_table(name, experiment, self)
        return self.graph.add(job, name).outputs[0]

    def members(self, experiment: OnModels) -> list[Member]:
        last_only = experiment.checkpoints == "last"
        return [member for name in experiment.models for member in self.scope.models[name].members(name, last_only)]

    def manifests(self, members: Sequence[Member]) -> dict[str, Path]:
        return {member.name: self.models.model(member.name).manifest for member in members}

    def descriptions(self, members: Sequence[Member]) -> dict[str, StoredConfig]:
        return {member.name: self.models.describe(member.name) for member in members}
