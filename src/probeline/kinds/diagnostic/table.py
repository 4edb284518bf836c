"""The table of a diagnostic experiment."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.behaviours.diagnostics.totals import Scored, Total
from probeline.corpus.items import Item, matching_groups
from probeline.errors import ProbelineError
from probeline.kinds.diagnostic.table_job import DiagnosticTableJob
from probeline.kinds.shared.assembly import Assembly
from probeline.kinds.shared.cell import Cell
from probeline.stats.intervals import Estimate
from probeline.stats.measure import Measure, minus
from probeline.stats.scales import CHANGE, MEASURES
from probeline.store.records import Record, read_json, read_record
from probeline.store.table import Tabulated

NAMED_AT_MOST = 5
SEEN = "an eraser was fitted on their text, which the dataset's `score_seen_texts` would allow"


def tabulate(job: DiagnosticTableJob) -> Tabulated:
    assembly, subsets = Assembly(job), {}
    datasets = {name: read_json(path, "items") for name, path in job.item_files.items()}
    for name, dataset in datasets.items():
        assembly.add_dataset(name, {"items": dataset})
        groups = job.experiment.groups or []
        chosen = sorted({found for group in groups for found in matching_groups(dataset["items"], group)})
        if groups and not chosen:
            assembly.notes.append(f"{name}: it has none of the `groups`, so all of its own are scored.")
        elif chosen and len(chosen) < len({item["group"] for item in dataset["items"]}):
            subsets[name] = ", ".join(chosen)
            assembly.notes.append(f"{name}: only these groups are scored: {', '.join(chosen)}.")
        if cap := job.datasets[name]["config"].get("max_items"):
            assembly.notes.append(f"{name}: a seeded sample of at most {cap:,} items is scored (`max_items`).")
    for about, files in zip(job.cells, job.results, strict=True):
        records = [read_record(path, "scores") for path in files]
        cell, name = Cell(about.key, job.seed), about.key["dataset"]
        format, kind = job.datasets[name]["format"], assembly.models[cell.key["model"]]["kind"]
        seen = [place for record in records for place in record.arrays.get("seen_items", [])]
        rows = _ScoreRows(cell, format, datasets[name]["items"], kind, seen)
        rows.add({}, records[0])
        for eraser, record in zip(about.erasers, records[1:], strict=True):
            rows.add(eraser, record)
        rows.finish()
        assembly.add(cell, files)
    return assembly.finish({"subsets": subsets})


class _ScoreRows:
    def __init__(self, cell: Cell, format: str, items: Sequence[Item], kind: str, seen: Sequence[int]) -> None:
        """`seen` holds the places of items on whose text an eraser was fitted. Every condition leaves them out."""
        self._seen = seen
        self._cell, self._items, self._diagnostic, self._kind = cell, items, DIAGNOSTICS[format], kind
        self._vanilla: dict[tuple[str, str, str], Measure] = {}
        self._frames: list[pd.DataFrame] = []

    def add(self, eraser: dict[str, str], record: Record) -> None:
        """Add a record's scores. `eraser` holds the key columns that name the eraser, and is empty without an edit."""
        for method, cause in record.info["left_out"].items():
            if self._diagnostic.methods[method].kind in (None, self._kind):
                self._cell.note(f"`{method}` is left out, since {cause}.")
        for method in record.info["methods"]:
            places, values, skipped = (record.arrays[f"{method}/{part}"] for part in ("items", "values", "skipped"))
            if not len(places):
                self._cell.note(f"it has no item for `{method}`.")
                continue
            items = [self._items[place] for place in places]
            skipped = np.where(np.isin(places, self._seen), SEEN, skipped)
            for condition, condition_values in zip(record.info["conditions"], values, strict=True):
                key, scored = (
                    {"method": method} | condition | eraser,
                    Scored(items, places, condition_values, skipped == ""),
                )
                totals, columns = pkgutil.resolve_name(self._diagnostic.totals)(scored, self._cell.seed)
                for total in totals:
                    self._add_total(total, key)
                first = {"item": scored.column("id"), "group": scored.column("group"), "unit": scored.column("unit")}
                self._frames.append(pd.DataFrame(key | first | _exact(columns) | {"skipped": skipped}))
                if not eraser:
                    self._add_skipped(scored, skipped, totals, key)

    def finish(self) -> None:
        cell = self._cell
        if not cell.measures:
            raise ProbelineError(
                f"model '{cell.key['model']}' gets no score on {' '.join(cell.notes)} Check the file and `methods`."
            )
        frame = pd.concat(self._frames, ignore_index=True).fillna("")
        cell.items["scores"] = {column: frame[column].to_numpy() for column in frame}

    def _add_total(self, total: Total, key: dict[str, str]) -> None:
        cell, (group, metric, estimate, measure) = self._cell, total
        cell.add(metric, estimate, group=group, **key)
        if measure is None:
            return
        if key["condition"] == "vanilla":
            self._vanilla[key["method"], group, metric] = measure
            cell.keep(measure)
        elif before := self._vanilla.get((key["method"], group, metric)):
            change = minus(measure, before)
            difference, in_points = change.uncertain, MEASURES[metric].is_percent
            estimate = difference.points(len(change.units), change.n) if in_points else difference.estimate(change.n)
            cell.add(metric + CHANGE, estimate, group=group, **key)
            cell.keep(change)

    def _add_skipped(self, scored: Scored, reasons: np.ndarray, totals: list[Total], key: dict[str, str]) -> None:
        cell, method = self._cell, key["method"]
        cell.add("skipped", Estimate(float((~scored.usable).sum()), n=len(reasons)), **key)
        for reason in dict.fromkeys(reasons[~scored.usable]):
            names = scored.column("id")[reasons == reason]
            more = "; the per-item file names all" if len(names) > NAMED_AT_MOST else ""
            named = f"{', '.join(names[:NAMED_AT_MOST])}{more}"
            cell.note(f"`{method}` skipped {len(names):,} of {len(reasons):,} items, since {reason} ({named}).")
        reported = {total.group.removesuffix(" (label)") for total in totals if total.measure}
        if lost := sorted({*scored.column("group")} - reported - {""}):
            cell.note(f"`{method}` gives no score for {', '.join(lost)}: too few items are left, or none differs.")


def _exact(columns: dict[str, np.ndarray]) -> dict[str, Any]:
    """Format the scores with all their digits, so that the file shows the same wins and ties."""
    return {
        name: ["" if np.isnan(value) else repr(value) for value in column.tolist()]
        if column.dtype.kind == "f"
        else column
        for name, column in columns.items()
    }
