"""A probe experiment's table: each cell's probes, skyline and measures, and whether these rank the layers alike."""

import json
from itertools import chain

from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.probe.findings import unpack
from probeline.kinds.probe.saving import probes_to_save
from probeline.kinds.probe.table_job import ProbeTableJob
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.probe_rows import add_probes, add_rank_agreement, add_skyline, lacking
from probeline.kinds.shared.tabulation import Records, cells_of, division_notes, start_assembly
from probeline.stats.intervals import Estimate
from probeline.store.table import Tabulated

_FORMATS = {
    "probes": "probe",
    "random_probes": "probe",
    "skyline": "probe",
    "findings": "findings",
    "random_findings": "findings",
}


def tabulate(job: ProbeTableJob) -> Tabulated:
    assembly = start_assembly(job, job.notes)
    for cell, files, records in cells_of(job, _FORMATS):
        add_fits(cell, records, job.experiment)
        assembly.notes += division_notes(cell, {})
        fits = {name: fit for name, fit in records.get("probes", {}).items() if "layers" in fit.info}
        assembly.add(cell, files, dict(probes_to_save(cell, fits, job.experiment, assembly)))
    return assembly.finish()


def add_fits(cell: Cell, records: Records, experiment: ProbeExperiment) -> None:
    """Add the rows of a cell's fits. `records` are by role, and findings are keyed by the JSON of their key columns."""
    for record in chain.from_iterable(by_name.values() for by_name in records.values()):
        if "lacks" in record.info:
            if not experiment.transfers:
                raise lacking(cell, record)
            return cell.note(f"skipped, since {record.info['lacks'].partition('. ')[0]}.")
    if records.get("probes"):
        add_probes(cell, records["probes"], records.get("random_probes", {}), experiment.false_positive_rate)
    for role in ("findings", "random_findings"):
        for key, record in records.get(role, {}).items():
            unpack(cell, record, json.loads(key))
    for record in records.get("skyline", {}).values():
        add_skyline(cell, record)
    if isinstance(given := experiment.skylines.get(cell.key["property"]), float):
        reported = {row["metric"] for row in cell.rows}
        metric = next(name for name in ("accuracy", "r2", "uuas", "root_accuracy") if name in reported)
        cell.add(metric, Estimate(given), condition="published")
    add_rank_agreement(cell)
