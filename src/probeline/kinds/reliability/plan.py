"""Plan a reliability experiment: the tables that it studies, and a held-out loss for each model."""

from itertools import chain

from probeline.corpus.catalogue import SAMPLE
from probeline.jobs.workload import Sizes, Workload, workload
from probeline.kinds.reliability.config import ReliabilityExperiment
from probeline.kinds.reliability.jobs import YardstickJob
from probeline.kinds.reliability.table_job import ReliabilityTableJob
from probeline.kinds.shared.config import OnModels
from probeline.kinds.shared.planning import Planning


def plan_table(name: str, experiment: ReliabilityExperiment, planning: Planning) -> ReliabilityTableJob:
    scope, data, tables = (
        planning.scope,
        planning.data,
        {other: planning.table(other) for other in experiment.experiments},
    )
    studied = [other for key in tables if isinstance(other := scope.experiments[key], OnModels)]
    families = {family: scope.models[family].members(family) for other in studied for family in other.models}
    taking_part = {member for other in studied for member in planning.members(other)}
    members = [member for member in chain(*families.values()) if member in taking_part]
    trainings = filter(None, (planning.models.config(member.name).train for member in members))
    trained_on = [training.dataset for training in trainings if training.dataset]
    dataset = experiment.yardstick or next(iter(trained_on), SAMPLE)
    seen = sorted({data.split(corpus, "train").labels for corpus in trained_on})
    held_out, losses = data.split(dataset, "dev"), {}
    for member in members:
        model = planning.models.model(member.name)
        job = YardstickJob(
            manifest=model.manifest,
            model_path=model.path,
            text=held_out.text,
            labels=held_out.labels,
            seen=seen,
            tokens=experiment.yardstick_tokens,
            seed=planning.seed,
            score_seen=data.datasets[dataset].score_seen_texts,
            compute=planning.compute,
            about={"model": member.name, "dataset": dataset, "split": "dev"},
            subject=f"the held-out loss of '{member.name}'",
        )
        losses[member.name] = planning.graph.add(job, model.title, held_out.title).output
    return ReliabilityTableJob(
        tables=tables,
        results=losses,
        labels=held_out.labels,
        experiment=experiment,
        seed=planning.seed,
        models=planning.descriptions(members),
        datasets={dataset: data.describe(dataset)},
        yardstick=dataset,
        last={family: checkpoints[-1].checkpoint for family, checkpoints in families.items()},
    )


@workload.register
def _of_yardstick(job: YardstickJob, sizes: Sizes) -> Workload:
    return sizes.passes(job, 8 * job.tokens, job.text)
