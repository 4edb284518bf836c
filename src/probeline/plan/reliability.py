"""The jobs of a reliability experiment: a held-out loss for each model, and its table."""

from probeline.config.experiments import OnModels
from probeline.config.reliability import ReliabilityExperiment
from probeline.config.study import Study
from probeline.plan.data import SAMPLE
from probeline.plan.graph import Graph
from probeline.plan.sources import Sources


def reliability_table(
    name: str, study: Study, graph: Graph, sources: Sources, tables: dict[str, dict[str, str]]
) -> dict[str, str]:
    """`tables` are those of the other experiments."""
    experiment = study.experiments[name]
    assert isinstance(experiment, ReliabilityExperiment)
    studied = [one for own in experiment.experiments if isinstance(one := study.experiments[own], OnModels)]
    families = {own: study.models[own].members(own) for one in studied for own in one.models}
    used = {member for one in studied for member in sources.members(one)}
    models = [member.name for members in families.values() for member in members if member in used]  # in their order
    trainings = filter(None, (sources.config(model).train for model in models))
    trained_on = [training.dataset for training in trainings if training.dataset]
    dataset = experiment.yardstick or next(iter(trained_on), SAMPLE)
    seen = sorted({sources.corpus(corpus, "train")["labels"] for corpus in trained_on})
    text, losses = sources.corpus(dataset, "dev"), {}
    for model in models:
        network = sources.model(model)
        inputs = {"manifest": network["manifest"], "text": text["text"], "labels": text["labels"], "seen": seen}
        settings = {"tokens": experiment.yardstick_tokens, "seed": study.seed}
        settings["score_seen"] = sources.datasets[dataset].score_seen_texts
        context = {"model": network["path"], "subject": f"the held-out loss of '{model}'", **sources.compute}
        losses[model] = graph.add("yardstick", [network["title"], text["title"]], inputs, settings, context)["loss"]
    about = {
        "seed": study.seed,
        "experiment": experiment.model_dump(mode="json"),
        "models": {model: sources.describe_model(model) for model in models},
        "last": {own: members[-1].checkpoint for own, members in families.items()},
        "yardstick": dataset,
        "datasets": {dataset: sources.describe_dataset(dataset)},
    }
    files = {"tables": {own: tables[own]["table"] for own in experiment.experiments}, "losses": losses}
    return graph.add("table", [name], files | {"labels": text["labels"]}, about)
