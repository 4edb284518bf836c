"""For notebooks: a study's results, and the probes and erasers as scikit-learn estimators (docs/api.md)."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from probeline.corpus.concept import Concept
from probeline.erasers.edit import Edit
from probeline.erasers.inlp import InlpEraser
from probeline.erasers.leace import LeaceEraser
from probeline.erasers.mean_projection import MeanProjectionEraser
from probeline.erasers.rlace import RlaceEraser
from probeline.errors import ProbelineError, suggest
from probeline.probes.linear import LinearProbe
from probeline.probes.mean_difference import MeanDifferenceProbe
from probeline.probes.networks import LowRankProbe, MlpProbe
from probeline.probes.ridge import RidgeProbe
from probeline.probes.sparse import SparseProbe
from probeline.sites import resolve_layers
from probeline.store.divided import open_division
from probeline.store.dump import Dump
from probeline.store.records import open_hdf5, read_json
from probeline.store.spans import rows_by_role
from probeline.store.table import Table, experiments_in, read_table, read_verdicts

__all__ = [
    "Dump",
    "Edit",
    "InlpEraser",
    "LeaceEraser",
    "LinearProbe",
    "LowRankProbe",
    "MeanDifferenceProbe",
    "MeanProjectionEraser",
    "MlpProbe",
    "ProbelineError",
    "Results",
    "RidgeProbe",
    "RlaceEraser",
    "SparseProbe",
]


class Results:
    """What a study has left in its `folder`, such as "results/example".

    Where an experiment has several, `where` chooses the `model`, `dataset`, `property` and `view`.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.experiments = experiments_in(self.folder)

    def table(self, experiment: str) -> pd.DataFrame:
        """One number a row."""
        return self._table(experiment).rows

    def verdicts(self, experiment: str) -> pd.DataFrame:
        if self._table(experiment).provenance["experiment"]["kind"] != "amnesic":
            raise ProbelineError(f"'{experiment}' has no verdicts. Name an amnesic experiment.")
        return read_verdicts(self._path(experiment))

    def rows(self, experiment: str, split: str, layer: int | str, **where: str) -> tuple[np.ndarray, np.ndarray]:
        """The activations (rows, width) of the rows that have the property, and their labels.

        They are those that the study trained, tuned or scored on, so no text of one is in another.
        """
        files = self._cell(experiment, where)["files"]
        if not (role := next((one for one in ("erasers", "probes") if files.get(one)), "")):
            raise ProbelineError(f"'{experiment}' has no labelled rows here. Read its dumps with `Dump`.")
        with open_hdf5(self._cached(next(iter(files[role].values()))), role.removesuffix("s")) as (_, info):
            made = info["provenance"]
        if made["settings"]["concept"].get("at"):
            raise ProbelineError(f"'{experiment}' has other rows for each position. Read its dumps with `Dump`.")
        _chosen("split", split, made["files"]["dumps"])
        labels = {name: self._cached(path) for name, path in made["files"]["labels"].items()}
        annotation, settings = read_json(labels[split], "labels"), made["settings"]
        if "score_seen" in settings:  # a fit without this setting left nothing out
            seen = list(map(self._cached, made["files"]["seen"]))
            division = open_division(labels, seen, Concept(**settings["concept"]), settings["score_seen"])
            annotation = division["scored" if split == division["scored"]["split"] else split]
        dumps = {name: self._cached(made["files"]["dumps"][name]) for name in [annotation["split"]]}
        own = rows_by_role(dumps, {split: annotation}, Concept(**settings["concept"]))[split]
        return own.read(own.dump.resolve([layer])[0] if isinstance(layer, int) else layer), own.labels

    def eraser(self, experiment: str, method: str, layer: int | str | None = None, **where: str) -> Edit:
        """The edit that the study fitted, by default at its last layer. Its `apply` takes arrays or tensors."""
        if not (erasers := (cell := self._cell(experiment, where))["files"].get("erasers")):
            raise ProbelineError(f"'{experiment}' has no erasers. Name an amnesic experiment.")
        with open_hdf5(path := self._cached(erasers[_chosen("eraser", method, erasers)]), "eraser") as (_, info):
            layer = [*info["layers"]][-1] if layer is None else layer
        if isinstance(layer, int):
            (layer,) = resolve_layers([layer], self._table(experiment).provenance["models"][cell["model"]]["depth"])
        return Edit.load(path, layer)

    def _path(self, experiment: str) -> Path:
        return self.folder / "tables" / f"{_chosen('experiment', experiment, self.experiments)}.tsv"

    def _table(self, experiment: str) -> Table:
        return read_table(self._path(experiment))

    def _cell(self, experiment: str, where: dict[str, str]) -> dict[str, Any]:
        cells = self._table(experiment).provenance["cells"]
        cells = [
            cell
            for cell in cells
            if (cell.get("property") or "erasers" in cell.get("files", ())) and cell.get("probe_seed") in ("", "0")
        ]
        if not cells:
            raise ProbelineError(f"'{experiment}' has no fits. Name a probe or an amnesic experiment.")
        keys = ("model", "dataset", "property", "view")
        for key, value in where.items():
            _chosen(_chosen("key", key, keys), value, [cell[key] for cell in cells])
            cells = [cell for cell in cells if cell[key] == value]
        for key in keys:
            if len(names := list(dict.fromkeys(cell[key] for cell in cells))) > 1:
                raise ProbelineError(f"'{experiment}' has several: {', '.join(names)}. Choose one with {key}=.")
        return {"files": {}} | cells[0]

    def _cached(self, path: str) -> Path:
        """`path` starts with results/, which may be a link to a folder of another name. So may the study's folder."""
        places = [folder.parent / Path(path).relative_to("results") for folder in (self.folder, self.folder.resolve())]
        if not (own := next(filter(Path.exists, places), places[0])).exists():
            raise ProbelineError(f"{own} is not there. Activations and fits need the study's results/cache/.")
        return own


def _chosen(what: str, name: str, known: Any) -> str:
    if name not in known:
        raise ProbelineError(f"there is no {what} '{name}'. {suggest(name, known)}")
    return name
