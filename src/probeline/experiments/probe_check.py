"""Refuse a probe, a measure or a kind of row that the data or the model cannot serve, before any heavy job."""

from collections import Counter
from typing import Any

from probeline.config.layers import HEAD, Layer
from probeline.config.tasks import NUMBERS, TREES
from probeline.corpus.sentence import Annotation
from probeline.errors import Lacking, ProbelineError, concerning, suggest
from probeline.experiments.corpus_check import check_labels, check_property
from probeline.experiments.division import divide, texts_in
from probeline.experiments.model_check import check_model, layers_of
from probeline.experiments.spans import PARTS, edges_of
from probeline.experiments.treebank import parses_of, require_trees
from probeline.job import Job
from probeline.store.records import read_json


def check_data(job: Job) -> None:
    """The property must be in one of the job's datasets at least. There are several only for a transfer matrix."""
    lacking = []
    seen, settings = texts_in(job.inputs.get("seen", [])), job.settings
    for subject, files, needs, score_seen in zip(
        job.context["names"], job.inputs["labels"], settings["needs"], settings["score_seen"], strict=True
    ):
        annotations = {split: read_json(path, "labels") for split, path in files.items()}
        with concerning(f"dataset '{subject}'"):
            try:
                check_task(annotations, **needs)
                divide(annotations, seen, score_seen)
            except Lacking as cause:
                lacking.append(f"dataset '{subject}': {cause}")
    if len(lacking) == len(job.inputs["labels"]):
        raise ProbelineError(lacking[0])


def check_task(annotations: dict[str, Annotation], property: str, task: str, rows: str, quantities: list[str]) -> None:
    if task == TREES:
        for split, annotation in annotations.items():
            require_trees(parses_of(annotation), split)
    elif rows in PARTS:
        labels = {split: _edge_labels(annotation, property, rows) for split, annotation in annotations.items()}
        check_labels(labels, property, task == NUMBERS)
    else:
        check_property(annotations, property, quantities, rows == "sentence")


def _edge_labels(annotation: Annotation, property: str, rows: str) -> Counter[str]:
    def of(name: str, kind: str) -> Counter[str]:
        sentences = range(len(annotation["words"]))
        return Counter(edge.label for one in sentences for edge in edges_of(annotation, one, name, kind))

    name, equals, wanted = property.partition("=")
    if not (known := of(name, rows)):
        other = next((f"Write `rows: {kind}`." for kind in PARTS if of(name, kind)), "Name another dataset.")
        raise Lacking(f"no {annotation['split']} {rows} has the property '{name}'. {other}")
    if equals and wanted not in known and annotation["split"] == "train":
        raise Lacking(f"no training {rows} has '{wanted}' as its {name}. {suggest(wanted, sorted(known))}")
    return of(property, rows) if equals else known


def check_network(job: Job) -> None:
    manifest, settings = read_json(job.inputs["manifest"], "manifest"), job.settings
    check_model(manifest, settings["dumped"], settings["experiment"])
    check_methods(manifest, settings["dumped"], settings["experiment"]["layers"], **settings["methods"])


def check_methods(
    manifest: dict[str, Any],
    dumped: list[Layer] | None,
    layers: list[Layer],
    probes: list[str],
    measures: dict[str, dict[str, Any]],
) -> None:
    """`measures` holds each one's `layers` and `extra_layers`."""
    wanted, kept = (layers_of(manifest, own) for own in (layers, dumped or ["all"]))
    if "perturbed_masking" in probes and not (manifest["kind"] == "masked" and manifest["mask_token"]):
        raise ProbelineError("`perturbed_masking` needs a masked model with a mask token. Use `attention`.")
    if "attention" in probes and not manifest["attention"]:
        raise ProbelineError("it does not give out attention weights for each block. Remove `attention`.")
    if {"attention", "perturbed_masking"} & {*probes} and not {*wanted} - {"0", HEAD}:
        raise ProbelineError("`attention` and `perturbed_masking` read blocks. Add a layer from 1 to `layers`.")
    for name, needs in measures.items():
        own = [layer for layer in needs["layers"] or [] if layer != "all"]
        if absent := [layer for layer in layers_of(manifest, own) if layer not in wanted]:
            raise ProbelineError(f"`{name}` names layer {absent[0]}, which is not probed. Add it to `layers`.")
        if absent := [one for one in layers_of(manifest, needs["extra_layers"]) if one not in kept]:
            raise ProbelineError(f"`{name}` reads layer {absent[0]}. Add it to the model's `layers`.")
