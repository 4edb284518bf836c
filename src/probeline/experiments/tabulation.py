"""Assemble an experiment's table, per-item files and provenance from its cells."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from probeline.experiments.amnesic_table import add_erasers
from probeline.experiments.cell import Cell
from probeline.experiments.probe_table import add_probes
from probeline.files import unique_slug
from probeline.store.records import Record
from probeline.store.table import Table


def tabulate(
    provenance: dict[str, Any],
    results: Iterable[dict[str, dict[str, Record]]],
    manifests: dict[str, dict[str, Any]],
    annotations: Iterable[tuple[str, dict[str, dict[str, Any]]]],
) -> tuple[Table, dict[str, pd.DataFrame]]:
    """`results` holds, for each cell of the job's settings, its records by role and method."""
    settings = provenance["settings"]
    rows, notes, cells, datasets = [], [], [], {}
    items: dict[str, pd.DataFrame] = {}
    for name, splits in annotations:
        files = {split: {"sha256": one["sha256"], "sentences": len(one["words"])} for split, one in splits.items()}
        datasets[name] = settings["datasets"][name] | {"files": files}
        split = next(cell["split"] for cell in settings["cells"] if cell["dataset"] == name)
        notes += _dataset_notes(name, datasets[name], splits["train"]["words"], splits[split]["words"], split)

    taken: set[str] = set()
    for key, records in zip(settings["cells"], results, strict=True):
        cell = Cell(key, settings["seed"])
        add_probes(cell, records["probes"], records.get("random_probes", {}))
        if "erasers" in records:
            add_erasers(cell, records["erasers"], records["behaviours"])
        stem = unique_slug(taken, key["model"], key["dataset"], key["property"], key["view"])
        names = {kind: f"{stem}.{kind}.tsv.gz" for kind in cell.items}
        items |= {names[kind]: pd.DataFrame(columns) for kind, columns in cell.items.items()}
        cells.append(key | {"items": names, "counts": cell.counts})
        rows += cell.rows
        notes += cell.notes

    bookkeeping = ("format", "format_version", "provenance")
    models = {
        name: {"config": settings["models"][name]} | {key: own[key] for key in own if key not in bookkeeping}
        for name, own in manifests.items()
    }
    about = {"models": models, "datasets": datasets, "cells": cells, "notes": notes}
    about |= {"inputs": provenance["inputs"], "versions": provenance["versions"]}
    return Table(pd.DataFrame(rows), {"experiment": settings["experiment"], "seed": settings["seed"], **about}), items


def _dataset_notes(
    name: str, dataset: dict[str, Any], train: list[list[str]], scored: list[list[str]], split: str
) -> list[str]:
    notes = [f"{name}: {dataset['caveat']}"] if dataset.get("caveat") else []
    if split == "dev":
        notes.append(f"{name}: results are on dev, where penalties were chosen too, so they are slightly optimistic.")
    known = set(map(tuple, train))
    if shared := sum(tuple(words) in known for words in scored):
        notes.append(f"{name}: {shared} of {len(scored)} {split} sentences also occur in training (before any cap).")
    return notes
