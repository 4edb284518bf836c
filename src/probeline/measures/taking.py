"""Take one measure of one probe at its layers, and turn the results into table rows."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from numbers import Real

import numpy as np
from tqdm import tqdm

from probeline.config.methods import resolve
from probeline.config.probe_metrics import is_reserved
from probeline.devices import choose_device
from probeline.errors import Lacking, ProbelineError
from probeline.experiments.cell import Cell
from probeline.experiments.findings import pack
from probeline.experiments.probing import job_rows
from probeline.experiments.rows import Rows
from probeline.experiments.sample import Sample
from probeline.job import Job
from probeline.measures.trial import Result, Trial
from probeline.stats import Estimate
from probeline.store.records import Record, read_record

_COLUMNS = {"condition", "group", "step", "versus", "position", "split", "dataset", "train_dataset"}


def run(job: Job) -> Record:
    settings, fits = job.settings, {role: read_record(path, "probe") for role, path in job.inputs["fits"].items()}
    if "lacks" in fits["own"].info:
        return fits["own"]
    rows, device = job_rows(job.inputs, settings), str(choose_device(job.context["device"]))
    trial = Trial(rows, settings["method"], fits["own"], settings["seed"], device)
    for name, files in job.inputs.get("others", {}).items():
        with suppress(Lacking):  # its own cell says so
            trial.others[name] = job_rows(files, settings | {"score_seen": settings["others_score_seen"][name]})
    # The model with random weights is measured where the trained one is.
    scores = {
        layer: fit.get("dev_accuracy", fit.get("dev_r2")) for layer, fit in fits["trained"].info["layers"].items()
    }
    trial.best_layer, layers = max(scores, key=scores.__getitem__), settings["measured_layers"]
    if layers is None or "all" in layers:
        layers = list(scores) if layers else [trial.best_layer]
    else:
        layers = rows["train"].dump.resolve(layers)
        trial.best_layer = max(layers, key=scores.__getitem__)
    cell, measure = Cell({}, settings["study_seed"]), settings["measure"]
    function = partial(resolve(measure), **measure["settings"])
    take(cell, function, trial, layers, "random_model" if settings["random_model"] else "probe", "checksum" in measure)
    return pack(cell)


def take(
    cell: Cell,
    measure: Callable[[Trial, str], Iterable[Result]],
    trial: Trial,
    layers: list[str],
    condition: str,
    own: bool = False,
) -> None:
    """`own` says that the measure is the user's."""
    samples: dict[int, tuple[Rows, Sample]] = {}
    added: set[tuple[object, ...]] = set()
    for layer in tqdm(layers, "measure", unit="layer", delay=2):
        for result in map(_checked, measure(trial, layer) or ()):
            if own and is_reserved(result.metric):
                raise ProbelineError(f"'{result.metric}' is a name of our own. Yield another, such as 'my_score'.")
            is_baseline = "condition" in result.key
            key = {"condition": condition, "layer": "" if is_baseline else layer, **result.key}
            name = (result.metric, *sorted(key.items()))
            if is_baseline and (condition != "probe" or name in added):
                continue
            if name in added:
                raise ProbelineError(f"the measure gives '{result.metric}' twice. Tell them apart with a `step`.")
            added.add(name)
            value, rows = result.value, result.rows or trial.rows["scored"]
            if not isinstance(value, np.ndarray):
                cell.add(result.metric, value if isinstance(value, Estimate) else Estimate(float(value)), **key)
                continue
            if value.shape != (len(rows),):
                raise ProbelineError(
                    f"'{result.metric}' has the shape {value.shape}. Give {len(rows)} numbers, or one."
                )
            if id(rows) not in samples:
                samples[id(rows)] = rows, Sample(cell, rows.clusters)
            samples[id(rows)][1].add(result.metric, value.astype(float), **key)
            if not np.isfinite(value).all():
                cell.note(f"'{result.metric}' is left out where it is no finite number.")
            if len(items := value if result.items is None else result.items):
                columns = cell.items.setdefault(key.pop("dataset", ""), {})
                columns.update({} if columns else {n.lstrip("/"): part for n, part in rows.identity("").items()})
                parts = (part for column, part in key.items() if column not in ("split", "train_dataset"))
                columns[":".join(filter(None, parts if result.items is not None else [*parts, result.metric]))] = items
    if not added:
        cell.note("it gives no result for this probe. A measure has to `yield name, values`.")
    for note in trial.notes if condition == "probe" else []:
        cell.note(note)
    if trial.too_small:
        cell.note(
            f"the probe cannot be fitted on {trial.too_small} rows or fewer, where the labels' frequencies stand in."
        )
    if trial.unconverged:
        cell.note(f"{trial.unconverged} fits ({condition}) did not converge. Raise `max_passes` or `max_epochs`.")


def _checked(given: object) -> Result:
    """A user's measure may give plain tuples."""
    if isinstance(given, tuple) and 2 <= len(given) <= len(Result._fields) and isinstance(given[0], str):
        result = Result(*given)
        value = np.asarray(result.value) if isinstance(result.value, list) else result.value
        numbers = value.dtype.kind in "biuf" if isinstance(value, np.ndarray) else isinstance(value, Real | Estimate)
        if numbers and isinstance(result.key, dict) and {*result.key} <= _COLUMNS:
            return result._replace(value=value, key={column: str(own) for column, own in result.key.items()})
    raise ProbelineError(
        f"the measure gives {given!r:.60}. Let it yield a name, numbers and perhaps a dict with `step` or `group`."
    )
