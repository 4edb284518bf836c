"""The part of one or more amnesic tables that an exhibit shows, with the caps that it must state."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from probeline.behaviours.settings import BehaviourMethod
from probeline.errors import ProbelineError
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.amnesic.exhibits.config import Exhibit
from probeline.store.table import KEY, first_fits, read_table, read_verdicts


class Excerpt(NamedTuple):
    rows: pd.DataFrame
    verdicts: pd.DataFrame
    behaviour: BehaviourMethod
    caps: str = ""


def read_excerpt(paths: Sequence[Path], exhibit: Exhibit) -> Excerpt:
    tables = [read_table(path) for path in paths]
    experiments = [
        AmnesicExperiment.of(table.provenance)
        for table in tables
        if table.provenance["experiment"]["kind"] == "amnesic"
    ]
    if len(experiments) < len(tables) or not all(experiment.has_behaviour for experiment in experiments):
        raise ProbelineError("an exhibit shows amnesic experiments with a behaviour. Name only those.")
    erasers = {eraser.label for experiment in experiments for eraser in experiment.erasers}
    unwanted = erasers - set(exhibit.erasers or erasers)

    def chosen(frame: pd.DataFrame) -> pd.DataFrame:
        for column, wanted in (("view", exhibit.views), ("property", exhibit.properties)):
            frame = frame[frame[column].isin(wanted)] if wanted else frame
        return frame[~frame.method.isin(unwanted)] if "method" in frame else frame

    rows = chosen(pd.concat([first_fits(table.rows) for table in tables], ignore_index=True)).drop_duplicates()
    if not (rows.condition == "amnesic").any():
        raise ProbelineError("no result has all of its `views`, `erasers` and `properties`. Remove one of those keys.")
    # Two experiments may share an erasure but give it different numbers of placebos. The first one's are shown.
    rows = rows[~(rows.duplicated(KEY) & rows.condition.str.endswith("placebo"))]
    if len(clashes := rows[rows.duplicated(KEY)]):
        clash = clashes.iloc[0]
        raise ProbelineError(
            f"two of its experiments give different numbers for {clash.property} on {clash.dataset} ({clash.view}, "
            f"layer {clash.layer}). Show them in separate exhibits, or give their erasers different names."
        )
    cells = chosen(pd.DataFrame([cell for table in tables for cell in table.provenance["cells"]]))
    caps = [*cells.caps, *(limit for experiment in experiments for limit in _limits(experiment, exhibit.show))]
    verdicts = chosen(first_fits(pd.concat(map(read_verdicts, paths), ignore_index=True)))
    return Excerpt(rows, verdicts, experiments[0].behaviour, "; ".join(dict.fromkeys(caps)))


def _limits(experiment: AmnesicExperiment, show: str) -> list[str]:
    views, restored = " and ".join(experiment.views), experiment.restored
    limits = [f"{experiment.held_back:.0%} of training sentences held back from the eraser"]
    if experiment.given:
        limits.append(f"{', '.join(experiment.properties)} erased within the strata of {experiment.given}")
    if show != "recovery":
        limits.append(f"at least {experiment.draws} draws of each random control ({views})")
    if show == "summary" and "restored" in experiment.controls:
        rows = f"at most {restored.rows:,}" if restored.rows else "all"
        limits.append(f"restored: {rows} rows, {restored.epochs} epoch{'s' * (restored.epochs > 1)}")
    if show == "rounds":
        limits.append("every round" if experiment.curve == "all" else f"at most {experiment.curve} points a curve")
    if show in ("layers", "recovery", "positions"):
        layers = sorted(experiment.layers, key=lambda layer: (isinstance(layer, str), layer))
        limits.append(f"layers: {', '.join(map(str, layers))}")
    return limits
