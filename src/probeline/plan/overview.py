"""The jobs that look at a study as a whole: the check of the disk, and the account that `probeline check` prints."""

from collections import defaultdict
from typing import Any

from probeline.config.datasets import Dataset
from probeline.config.experiments import OnActivations
from probeline.config.study import Study
from probeline.config.tasks import NUMBERS, TREES
from probeline.plan.graph import Graph, Job, paths_in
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
    models = _models(jobs)
    readings: dict[tuple[str, str], dict[str, Any]] = {}
    for job in jobs:
        if model := models.get(job.inputs.get("manifest", "")):
            for role in {"text", "items"} & job.inputs.keys():
                reading = {"source": model["source"], role: job.inputs[role], "subject": job.context["subject"]}
                readings.setdefault((model["source"][0], job.inputs[role]), reading)
    of_texts = [reading for reading in readings.values() if "text" in reading]
    texts = sorted({reading["text"] for reading in of_texts})

    # A check that needs a model's weights is run ahead on what its config shows.
    checks = [job for job in jobs if job.rule == "check"]
    ahead = [job for job in checks if job.inputs.get("manifest") in models]
    inputs: dict[str, Any] = {
        "labels": sources.read["corpus"],
        "items": sources.read["items"],
        "texts": texts,
        "checks": [job.outputs["check"] for job in checks if job.inputs.get("manifest") not in models],
        "model_checks": [
            {role: job.inputs[role] for role in sorted(job.inputs.keys() - {"manifest"})} for job in ahead
        ],
    }
    about = {
        name: {"format": _format(one), "properties": _asked(study, name)} for name, one in sources.datasets.items()
    }
    given = [job for job in jobs if job.rule == "given_activations"]
    inputs["given"] = [job.inputs["text"] for job in given]
    copies = [(job.context["paths"], job.settings["given"]) for job in given]
    model_checks = [
        models[job.inputs["manifest"]] | {"settings": job.settings, "context": job.context} for job in ahead
    ]
    erasures = {
        job.name: {"settings": job.settings, "files": job.inputs["labels"]}
        for job in jobs
        if job.rule == "table" and job.settings["experiment"].get("behaviour", "none") != "none"
    }
    shown = {"erasures": erasures, "copies": copies, "readings": list(readings.values()), "model_checks": model_checks}
    graph.add("overview", ["overview"], inputs, about, context | shown)
    if not dumps:
        return []
    inputs = {"texts": texts, "manifests": sorted({dump["manifest"] for dump in dumps})}
    procedure = "probeline.overview.disk_check:check_disk"
    return [
        graph.check(procedure, ["disk"], inputs, {"dumps": sorted(sources.dumps)}, context | {"readings": of_texts})
    ]


def _models(jobs: list[Job]) -> dict[str, dict[str, Any]]:
    """By its manifest, where each network's config and tokenizer are, and how training changes it."""
    trainings = {job.outputs["folder"]: job for job in jobs if job.rule == "train"}
    models: dict[str, dict[str, Any]] = {}
    for job in (job for job in jobs if job.rule == "model"):
        if training := trainings.get(job.inputs.get("trained", "")):
            settings = training.settings["training"]
            changes = {"architecture": settings["architecture"], "tagger": bool(settings["property"])}
            models[job.outputs["manifest"]] = models[training.inputs["manifest"]] | changes
        else:
            source = [job.context["model"], job.settings.get("revision"), job.settings["remote_code"]]
            models[job.outputs["manifest"]] = {"source": source, "architecture": {}, "tagger": False}
    return models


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
