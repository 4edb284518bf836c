"""The table of a probe or an amnesic experiment."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations
from typing import Any

import pandas as pd

from probeline.experiments.amnesic_table import add_erasers
from probeline.experiments.assembly import Assembly
from probeline.experiments.association import Associations
from probeline.experiments.cell import Cell
from probeline.experiments.labels import lookalike_notes, shared_sentences
from probeline.experiments.probe_cell import add_fits
from probeline.experiments.verdicts import Evidence, judge
from probeline.store.records import Record
from probeline.store.table import EXAMPLE_COLUMNS, EXAMPLES, RUN, VERDICT_COLUMNS, VERDICTS, Tabulated


def tabulate(
    provenance: dict[str, Any],
    results: Iterable[dict[str, dict[str, Record]]],
    manifests: dict[str, dict[str, Any]],
    annotations: Iterable[tuple[str, dict[str, dict[str, Any]]]],
) -> Tabulated:
    """`results` holds, for each cell of the job's settings, its records by role and method."""
    settings, experiment = provenance["settings"], provenance["settings"]["experiment"]
    assembly, associations = Assembly(provenance, manifests), {}
    evidence: dict[tuple[str, ...], list[Evidence]] = defaultdict(list)
    assembly.notes += settings.get("notes", [])
    texts: dict[str, tuple[list[list[str]], list[list[str]], str]] = {}
    for name, splits in annotations:
        assembly.add_dataset(name, splits)
        if split := next((cell["split"] for cell in settings["cells"] if cell["dataset"] == name), None):
            assembly.notes += _split_notes(name, splits["train"]["words"], splits[split]["words"], split)
            for property in experiment["properties"]:
                if property not in (settings["datasets"][name]["config"].get("continuous") or []):
                    assembly.notes += [f"{name}: {note}" for note in lookalike_notes(splits.values(), property)]
            texts[name] = splits["train"]["words"], splits[split]["words"], split
        if split and experiment["kind"] == "amnesic":
            config, whole = settings["datasets"][name]["config"], experiment["rows"] == "sentence"
            ignored = [config.get("split_column"), config.get("split_by"), "ner_tag"]
            associations[name] = Associations(splits["train"], config.get("continuous", []), whole, ignored)
    if any(measure["method"] == "transfer" for measure in experiment.get("measures") or []):
        for (fitted, (train, *_)), (name, (_, scored, split)) in permutations(texts.items(), 2):
            assembly.notes += _shared_note(name, train, scored, split, f"the training split of {fitted}")

    examples = []
    for key, records in zip(settings["cells"], results, strict=True):
        cell = Cell(key, settings["seed"])
        add_fits(cell, records, experiment)
        if "erasers" in records:
            # Each run of a family repeats the experiment, so it is corrected for its own comparisons alone.
            evidence[tuple(key.get(column, "") for column in RUN)] += add_erasers(
                cell, records, associations[key["dataset"]], settings, manifests[key["model"]]["depth"]
            )
        assembly.add(cell)
        examples += cell.examples
    if experiment["kind"] == "amnesic":
        least = experiment["least_effect"], experiment["least_gain"]
        verdicts = [line for own in evidence.values() for line in judge(own, *least)]
        assembly.files[VERDICTS] = pd.DataFrame(verdicts, columns=VERDICT_COLUMNS)
        assembly.files[EXAMPLES] = pd.DataFrame(examples, columns=EXAMPLE_COLUMNS)
    return assembly.finish()


def _split_notes(name: str, train: list[list[str]], scored: list[list[str]], split: str) -> list[str]:
    notes = []
    if split == "dev":
        notes.append(f"{name}: results are on dev, where penalties were chosen too, so they are slightly optimistic.")
    return notes + _shared_note(name, train, scored, split, "training")


def _shared_note(name: str, train: list[list[str]], scored: list[list[str]], split: str, where: str) -> list[str]:
    shared = len(shared_sentences(train, scored))
    return (
        [f"{name}: {shared} of {len(scored)} {split} sentences also occur in {where} (before any cap)."]
        if shared
        else []
    )
