"""Refuse a diagnostic that does not fit its model, or a group that no dataset has, before any scoring."""

from collections.abc import Sequence
from typing import Any

from probeline.config.layers import Layer, resolve_layers
from probeline.corpus.items import Item, matching_groups
from probeline.diagnostics.fit import fitting_methods
from probeline.errors import ProbelineError, suggest
from probeline.job import Job
from probeline.store.records import read_json


def of_model(job: Job) -> None:
    check_diagnostics(read_json(job.inputs["manifest"], "manifest"), **job.settings["needs"])


def of_groups(job: Job) -> None:
    check_groups([read_json(path, "items")["items"] for path in job.inputs["items"].values()], job.settings["groups"])


def check_diagnostics(
    manifest: dict[str, Any], diagnostics: dict[str, list[str] | None], erased: list[Layer], joint: bool
) -> None:
    """`diagnostics` gives each format's named methods. `joint` erasers act at all the `erased` layers at once."""
    layers = resolve_layers(erased, manifest["depth"])
    for format, methods in diagnostics.items():
        fitting_methods(format, methods, manifest, layers[:1] if joint else layers)


def check_groups(datasets: Sequence[Sequence[Item]], groups: Sequence[str]) -> None:
    for name in groups:
        if not any(matching_groups(items, name) for items in datasets):
            known = sorted({item["group"] for items in datasets for item in items} - {""})
            fix = suggest(name, known) if known else "Its items have no groups: remove `groups`."
            raise ProbelineError(f"no dataset here has the group '{name}'. {fix}")
