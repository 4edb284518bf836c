"""Assemble an experiment's table, per-item files and provenance from its cells."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from probeline.experiments.amnesic_table import add_erasers
from probeline.experiments.association import Associations
from probeline.experiments.cell import Cell
from probeline.experiments.probe_table import add_probes
from probeline.experiments.verdicts import judge
from probeline.files import unique_slug
from probeline.store.records import Record
from probeline.store.table import VERDICT_COLUMNS, VERDICTS, Table


def tabulate(
    provenance: dict[str, Any],
    results: Iterable[dict[str, dict[str, Record]]],
    manifests: dict[str, dict[str, Any]],
    annotations: Iterable[tuple[str, dict[str, dict[str, Any]]]],
) -> tuple[Table, dict[str, pd.DataFrame]]:
    """`results` holds, for each cell of the job's settings, its records by role and method."""
    settings, experiment = provenance["settings"], provenance["settings"]["experiment"]
    rows, notes, cells, datasets, associations, evidence = [], [], [], {}, {}, []
    items: dict[str, pd.DataFrame] = {}
    for name, splits in annotations:
        files = {split: {"sha256": one["sha256"], "sentences": len(one["words"])} for split, one in splits.items()}
        datasets[name] = dataset = settings["datasets"][name] | {"files": files}
        notes += [f"{name}: {dataset['caveat']}"] if dataset.get("caveat") else []
        if split := next((cell["split"] for cell in settings["cells"] if cell["dataset"] == name), None):
            notes += _split_notes(name, splits["train"]["words"], splits[split]["words"], split)
        if split and experiment["kind"] == "amnesic":
            config, whole = dataset["config"], experiment["rows"] == "sentence"
            ignored = [config.get("split_column"), config.get("split_by"), "ner_tag"]
            associations[name] = Associations(splits["train"], config.get("continuous", []), whole, ignored)

    taken: set[str] = set()
    for key, records in zip(settings["cells"], results, strict=True):
        cell = Cell(key, settings["seed"])
        if records["probes"]:
            add_probes(cell, records["probes"], records.get("random_probes", {}))
        if "erasers" in records:
            evidence += add_erasers(
                cell, records, associations[key["dataset"]], settings, manifests[key["model"]]["depth"]
            )
        stem, kinds = unique_slug(taken, key["model"], key["dataset"], key["property"], key["view"]), set[str]()
        names = {kind: f"{stem}.{unique_slug(kinds, kind)}.tsv.gz" for kind in cell.items}
        items |= {names[kind]: pd.DataFrame(columns) for kind, columns in cell.items.items()}
        cells.append(key | {"items": names, "counts": cell.counts, "caps": cell.caps})
        rows += cell.rows
        notes += cell.notes
    if experiment["kind"] == "amnesic":
        verdicts = judge(evidence, experiment["least_effect"], experiment["least_gain"])
        items[VERDICTS] = pd.DataFrame(verdicts, columns=VERDICT_COLUMNS)

    bookkeeping = ("format", "format_version", "provenance")
    models = {
        name: {"config": settings["models"][name]} | {key: own[key] for key in own if key not in bookkeeping}
        for name, own in manifests.items()
    }
    about = {"models": models, "datasets": datasets, "cells": cells, "notes": notes}
    about |= {"inputs": provenance["inputs"], "versions": provenance["versions"]}
    return Table(pd.DataFrame(rows), {"experiment": experiment, "seed": settings["seed"], **about}), items


def _split_notes(name: str, train: list[list[str]], scored: list[list[str]], split: str) -> list[str]:
    notes = []
    if split == "dev":
        notes.append(f"{name}: results are on dev, where penalties were chosen too, so they are slightly optimistic.")
    known = set(map(tuple, train))
    if shared := sum(tuple(words) in known for words in scored):
        notes.append(f"{name}: {shared} of {len(scored)} {split} sentences also occur in training (before any cap).")
    return notes
