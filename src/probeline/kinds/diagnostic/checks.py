"""Refuse a diagnostic that does not fit its model, or a group that no dataset has, before any scoring."""

from probeline.behaviours.diagnostics.fit import fitting_methods
from probeline.corpus.items import matching_groups
from probeline.errors import ProbelineError, suggest
from probeline.kinds.diagnostic.jobs import DiagnosticModelCheck, GroupsCheck
from probeline.sites import resolve_layers
from probeline.store.records import read_json


def check_methods(job: DiagnosticModelCheck) -> None:
    manifest = read_json(job.manifest, "manifest")
    layers = resolve_layers(job.erased, manifest)
    for format, methods in job.named.items():
        fitting_methods(format, methods, manifest, layers[:1] if job.joint else layers)


def check_groups(job: GroupsCheck) -> None:
    datasets = [read_json(path, "items")["items"] for path in job.item_files]
    for name in job.groups:
        if not any(matching_groups(items, name) for items in datasets):
            known = sorted({item["group"] for items in datasets for item in items} - {""})
            fix = suggest(name, known) if known else "Its items have no groups: remove `groups`."
            raise ProbelineError(f"no dataset here has the group '{name}'. {fix}")
