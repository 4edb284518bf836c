"""Refuse a probe, a measure or a kind of row that the data or the model cannot serve, before any heavy job."""

from collections import Counter
from collections.abc import Collection
from itertools import chain

from probeline.corpus.annotation import Annotation
from probeline.corpus.checks import check_labels, check_property, labels_by_sentence
from probeline.corpus.division import divide
from probeline.corpus.edges import PARTS, edges_of
from probeline.corpus.tasks import CLASSES, NUMBERS, TREES
from probeline.errors import Lacking, ProbelineError, concerning, suggest
from probeline.kinds.probe.check_jobs import ProbeDataCheck, ProbeModelCheck
from probeline.kinds.probe.treebank import parses_of, require_trees
from probeline.kinds.shared.checks import check_model
from probeline.measures.direct import OfRows
from probeline.sites import Layer, resolve_layers
from probeline.store.divided import texts_in
from probeline.store.records import read_json


def check_data(job: ProbeDataCheck) -> None:
    """The property must be in one of the job's datasets at least."""
    lacking, seen = [], texts_in(job.seen)
    for subject, files, needs in zip(job.names, job.labels, job.needs, strict=True):
        annotations = {split: read_json(path, "labels") for split, path in files.items()}
        subject = f"dataset '{subject}'" + f", scored on '{job.apply_to}'" * bool(job.apply_to)
        named = {"scored" if job.apply_to and split == "test" else split: part for split, part in annotations.items()}
        with concerning(subject):
            try:
                check_task(named, job.property, needs.task, job.rows, needs.quantities)
                if needs.task == CLASSES:
                    _require_classes(annotations["train"], job)
                divide(annotations, seen, needs.score_seen)
            except Lacking as cause:
                lacking.append(f"{subject}: {cause}")
    if len(lacking) == len(job.labels):
        raise ProbelineError(lacking[0])


def _require_classes(training: Annotation, job: ProbeDataCheck) -> None:
    for measure, name in ((measure, name) for measure, names in job.classes.items() for name in names):
        known: Collection[str] = (
            _edge_labels(training, job.property, job.rows)
            if job.rows in PARTS
            else {*chain(*labels_by_sentence(training, job.property))}
        )
        if name not in known:
            advice = suggest(name, sorted(known))
            raise ProbelineError(f"`{measure}` names '{name}', which is no training label of {job.property}. {advice}")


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
        return Counter(edge.label for sentence in sentences for edge in edges_of(annotation, sentence, name, kind))

    name, equals, wanted = property.partition("=")
    if not (known := of(name, rows)):
        other = next((f"Write `rows: {kind}`." for kind in PARTS if of(name, kind)), "Name another dataset.")
        raise Lacking(f"no {annotation['split']} {rows} has the property '{name}'. {other}")
    if equals and wanted not in known and annotation["split"] == "train":
        raise Lacking(f"no training {rows} has '{wanted}' as its {name}. {suggest(wanted, sorted(known))}")
    return of(property, rows) if equals else known


def check_network(job: ProbeModelCheck) -> None:
    manifest, probes = read_json(job.manifest, "manifest"), job.parsers
    check_model(manifest, job.dumped, job.needs)
    wanted = resolve_layers(job.needs.layers, manifest)
    if "perturbed_masking" in probes and not (manifest["kind"] == "masked" and manifest["mask_token"]):
        raise ProbelineError("`perturbed_masking` needs a masked model with a mask token. Use `attention`.")
    if "attention" in probes and not manifest["attention"]:
        raise ProbelineError("it does not give out attention weights for each block. Remove `attention`.")
    if {"attention", "perturbed_masking"} & {*probes} and not {layer for layer in wanted if layer.isdecimal()} - {"0"}:
        raise ProbelineError("`attention` and `perturbed_masking` read blocks. Add a layer from 1 to `layers`.")
    for name, needs in job.measures.items():
        named: list[Layer] = [layer for layer in needs.layers or [] if layer != "all"]
        if absent := [layer for layer in resolve_layers(named, manifest) if layer not in wanted]:
            raise ProbelineError(f"`{name}` names layer {absent[0]}, which is not probed. Add it to `layers`.")
        with concerning(f"`{name}`"):
            resolve_layers([*needs.extra_layers], manifest)
    for measure in job.direct:
        assert isinstance(measure, OfRows)
        with concerning(f"`{measure.label}`"):
            layers = measure.layers_among(job.needs.layers)
            measure.require_model(manifest, resolve_layers(layers, manifest))
            if measure.has_property:
                check_model(manifest, None, job.needs.model_copy(update={"layers": [*layers, *measure.extra_layers]}))
