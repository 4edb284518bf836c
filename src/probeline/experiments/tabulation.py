"""The table of a probe or an amnesic experiment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from probeline.experiments.amnesic_table import add_erasers
from probeline.experiments.assembly import Assembly
from probeline.experiments.cell import Cell
from probeline.experiments.division import overlap_notes
from probeline.experiments.evidence import Evidence
from probeline.experiments.labels import lookalike_notes
from probeline.experiments.probe_cell import add_fits
from probeline.experiments.reasons import Least
from probeline.experiments.verdicts import judge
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
    assembly = Assembly(provenance, manifests)
    evidence: dict[tuple[str, ...], list[Evidence]] = defaultdict(list)
    assembly.notes += settings.get("notes", [])
    for name, splits in annotations:
        assembly.add_dataset(name, splits)
        if any(cell["dataset"] == name for cell in settings["cells"]):
            for property in experiment["properties"]:
                if property not in (settings["datasets"][name]["config"].get("continuous") or []):
                    assembly.notes += [f"{name}: {note}" for note in lookalike_notes(splits.values(), property)]

    examples = []
    for key, records in zip(settings["cells"], results, strict=True):
        cell = Cell(key, settings["seed"])
        add_fits(cell, records, experiment)
        if "erasers" in records:
            # Each run of a family repeats the experiment, so it is corrected for its own comparisons alone.
            evidence[tuple(key.get(column, "") for column in RUN)] += add_erasers(
                cell, records, settings, manifests[key["model"]]
            )
        assembly.notes += _division_notes(cell, settings.get("scored", {}))
        assembly.add(cell)
        examples += cell.examples
    if experiment["kind"] == "amnesic":
        least = Least(
            {"loss": experiment["least_effect"], "accuracy": experiment["least_drop"]}, experiment["least_gain"]
        )
        verdicts = [line for own in evidence.values() for line in judge(own, least, settings["seed"])]
        assembly.files[VERDICTS] = pd.DataFrame(verdicts, columns=VERDICT_COLUMNS)
        assembly.files[EXAMPLES] = pd.DataFrame(examples, columns=EXAMPLE_COLUMNS)
    return assembly.finish(**({"fits": settings["fits"]} if "fits" in settings else {}))


def _division_notes(cell: Cell, scored: dict[str, tuple[str, str]]) -> Iterator[str]:
    """`scored` gives the dataset and split on which the behaviour is measured, by the dataset fitted on."""
    fitted_on = cell.key["dataset"]
    if "tuning" in cell.counts:
        cause = (
            "results are on dev"
            if cell.key["split"] == "dev"
            else "dev has too few texts of its own with a label of training"
        )
        yield f"{fitted_on}: {cause}, so penalties and layers were chosen on a tenth of training."
    for part, counts in cell.counts.items():
        if counts.get("overlap"):
            dataset, split = scored[fitted_on] if part == "scored" else (fitted_on, part)
            yield from (f"{dataset}: {note}" for note in overlap_notes(counts["overlap"], split))
