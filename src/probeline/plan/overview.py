"""The jobs that look at a study as a whole: the check of the disk, and the account that `probeline check` prints."""

from collections import defaultdict
from typing import Any

from probeline.config.datasets import Dataset
from probeline.config.experiments import OnActivations
from probeline.config.study import Study
from probeline.config.tasks import NUMBERS, TREES
from probeline.plan.graph import Graph, paths_in
from probeline.plan.sources import Sources


def plan_overview(study: Study, graph: Graph, sources: Sources) -> list[str]:
    """After all other jobs are planned. Gives the disk check's file, if the study has dumps."""
    readers: dict[str, list[str]] = defaultdict(list)
    jobs = list(graph.jobs.values())
    for job in jobs:
        for path in {*paths_in(job.inputs)} & sources.dumps.keys():
            readers[path] += job.outputs.values()
    dumps: list[dict[str, Any]] = [
        dump | {"path": path, "readers": readers[path]} for path, dump in sources.dumps.items()
    ]
    context = {"dumps": dumps, "keep_free_gb": study.compute.keep_free_gb}
    texts = sorted({dump["text"] for dump in dumps})

    # The checks that need no model's weights.
    checks = [job.outputs["check"] for job in jobs if job.rule == "check" and "manifest" not in job.inputs]
    inputs: dict[str, Any] = {
        "labels": sources.read["corpus"],
        "items": sources.read["items"],
        "texts": texts,
        "checks": checks,
    }
    about = {
        name: {"format": _format(one), "properties": _asked(study, name)} for name, one in sources.datasets.items()
    }
    given = [job for job in jobs if job.rule == "given_activations"]
    inputs["given"] = [job.inputs["text"] for job in given]
    copies = [(job.context["paths"][0], job.settings["given"]) for job in given]
    graph.add("overview", ["overview"], inputs, about, context | {"copies": copies})
    if not dumps:
        return []
    inputs = {"texts": texts, "manifests": sorted({dump["manifest"] for dump in dumps})}
    procedure = "probeline.overview.disk_check:check_disk"
    return [graph.check(procedure, ["disk"], inputs, {"dumps": sorted(sources.dumps)}, context)]


def _format(dataset: Dataset) -> str:
    places = ", ".join(f"{name}: {place}" for name, place in dataset.columns.items())
    return dataset.format + f" {{{places}}}" * (dataset.format == "columns")


def _asked(study: Study, dataset: str) -> list[Any]:
    """Each property that has labels, with its kind of row and whether it is continuous."""
    own = [one for one in study.experiments.values() if isinstance(one, OnActivations) and dataset in one.datasets]
    tasks = {
        (property, "word" if one.rows == "piece" else one.rows): study.datasets[dataset].task_of(property)
        for one in own
        for property in (*one.properties, *filter(None, [getattr(one, "target", None)]))
    }
    return [(*asked, task == NUMBERS) for asked, task in tasks.items() if task != TREES]
