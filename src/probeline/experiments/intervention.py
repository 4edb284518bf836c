"""Measure a behaviour under an eraser and its controls, with the rest of the model run on the edited rows."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor
from tqdm import tqdm

from probeline.config.amnesic import Restored
from probeline.config.layers import HEAD
from probeline.erasers.edit import Edit
from probeline.errors import ProbelineError
from probeline.experiments.conditions import Edits, Site, Trial, TwoEdits, sites_of, trials_at
from probeline.experiments.fresh import cross_fit
from probeline.experiments.placement import Placement
from probeline.experiments.restoration import restore
from probeline.experiments.row_behaviours import Behaviour
from probeline.experiments.rows import Rows
from probeline.models.passes import Change, Condition, Pass, collect
from probeline.models.readout import Removal
from probeline.models.selection import NO_TARGET
from probeline.seeds import generator
from probeline.store.dump import Dump
from probeline.store.records import Record

CHUNK_BYTES = 1 << 30  # of edited rows held at once


class Intervention:
    """Scores all conditions on the same items. Each result is an array of (draws, items).

    An edit at `head` acts on those rows alone, so with a `dump` of them and no lower layer the model never runs.
    """

    def __init__(
        self,
        behaviour: Behaviour,
        eraser: Record,
        placements: dict[str, Placement],
        probed: Sequence[str] = (),
        dump: Dump | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        self._behaviour, self._eraser, self._probed = behaviour, eraser, probed
        self._collect = partial(collect, behaviour.model, batch_tokens=batch_tokens)
        passes = behaviour.passes(np.arange(len(behaviour)))
        self._starts = np.r_[0, behaviour.row_counts().cumsum()]
        """Of each item's `head` rows."""
        self._sites: list[Site] = []
        self._unreachable = []
        for site in sites_of(eraser, placements, behaviour.model):
            if any(site.placement.positions(one, layer) for layer in site.movements for one in passes):
                self._sites.append(site)
            else:
                self._unreachable.append({"layer": site.layer, "position": site.position})
        if not self._sites:
            raise ProbelineError(
                f"the edit at layer {self._unreachable[0]['layer']} cannot reach the output: it touches no position "
                "that is read, or that a later block passes on. Choose a lower layer, or change `at` or `pool`."
            )
        self._at_head = {position: placement.at_head(passes) for position, placement in placements.items()}
        self._vanilla = self._survey(passes, dump)

    def _survey(self, passes: list[Pass], dump: Dump | None) -> dict[str, np.ndarray]:
        """The unedited rows. On the way, each site's movements see the rows that its edits will meet."""
        joint = self._eraser.info["joint"]

        def watch(site: Site, layer: str, x: Tensor) -> Tensor:
            site.watch(layer, x)
            return site.edits[layer].apply(x) if joint else x

        def in_turn(changes: list[Change], batch: list[Pass], states: Tensor) -> Tensor:
            for change in changes:
                states = change(batch, states)
            return states

        watchers: dict[str, list[Change]] = {}
        for site in self._sites:
            for layer in site.movements:
                if layer != HEAD:
                    watchers.setdefault(layer, []).append(site.placement.change(layer, partial(watch, site, layer)))
        layers = list(dict.fromkeys([*self._probed, HEAD]))
        if dump:
            results = [{layer: dump.read(layer, self._behaviour.items["row"]) for layer in layers}]
        else:
            watched = Condition({layer: partial(in_turn, own) for layer, own in watchers.items()}, layers)
            results = self._collect(passes, [Condition({}, layers), watched] if joint else [watched])
        for site in self._sites:
            if HEAD in site.movements:
                site.movements[HEAD].add(results[-1][HEAD][self._at_head[site.position]])
        return results[0]

    def measure(self, settings: dict[str, Any], seed: int, device: str = "cpu", training: Rows | None = None) -> Record:
        """`settings` holds `controls`, `draws`, `curve` and `restored`. The last needs the `training` rows."""
        behaviour, own = self._behaviour, {key: settings[key] for key in ("controls", "draws", "curve")}
        trials = [trial for site in self._sites for trial in trials_at(site, self._eraser, **own, seed=seed)]
        shape = self._vanilla[HEAD].shape
        # On disk: there is one array for each pair of an erased and a probed layer.
        later = {
            number: {layer: _on_disk(self._vanilla[layer].shape) for layer in self._later_layers(trial)}
            for number, trial in enumerate(trials)
        }
        restored = self._restored(training, Restored(**settings["restored"]), seed) if training else {}
        arrays_at_once = sum(len(trial.draws) + len(later[number]) for number, trial in enumerate(trials))
        size = max(CHUNK_BYTES // (8 * shape[1] * arrays_at_once), 1)
        plain: list[list[dict[str, np.ndarray]]] = []
        with tqdm(total=shape[0], desc="edited passes", unit="row", delay=2, mininterval=1) as bar:
            for items in _chunks(behaviour.items["sentence"], self._starts, size):
                x = self._vanilla[HEAD][self._rows_of(items)]
                edits = [*((x - rows[items], None) for rows in restored.values())]
                scores = iter(behaviour.score(x, items, [*edits, *self._removals(trials, items, later, bar)]))
                plain.append([next(scores) for _ in range(1 + len(restored))])
                for trial in trials:
                    trial.scores.append([next(scores) for _ in trial.draws])

        arrays = {f"rows/{name}": column for name, column in behaviour.items.items()}
        for place, name in enumerate(("vanilla", *restored)):
            arrays |= _stacked(name, [[chunk[place]] for chunk in plain])
        for number, trial in enumerate(trials):
            arrays |= _stacked(f"trials/{number}", trial.scores)
        arrays |= behaviour.in_words(
            np.concatenate([own[0] for key, own in arrays.items() if key.endswith("predicted")])
        )
        converged = True
        views = {"vanilla": {layer: self._vanilla[layer] for layer in self._probed}}
        views |= {str(number): layers for number, layers in later.items()}
        for name, layers in views.items():
            if layers:
                labels, clusters = behaviour.items["label"], behaviour.items["cluster"]
                # A classifier is scored on texts without the concept too.
                arrays["probed/items"] = known = ~np.isnan(labels) if labels.dtype.kind == "f" else labels != ""
                chosen = slice(None) if known.all() else known  # a slice copies nothing
                layers = {layer: x[chosen] for layer, x in layers.items()}
                results, fine = cross_fit(layers, labels[chosen], clusters[chosen], seed, device)
                arrays |= {f"probed/{name}/{key}": array for key, array in results.items()}
                converged &= fine
        info = {"trials": [trial.describe() for trial in trials], "unreachable": self._unreachable}
        return Record(arrays, behaviour.info | info | {"probed": list(self._probed), "probes_converged": converged})

    def _rows_of(self, items: np.ndarray) -> slice:
        """The `head` rows of consecutive items."""
        return slice(self._starts[items[0]], self._starts[items[-1] + 1])

    def _later_layers(self, trial: Trial) -> list[str]:
        if trial.condition != "amnesic" or trial.step:
            return []
        order = self._behaviour.model.layers.index
        return [layer for layer in self._probed if order(layer) >= order(next(iter(trial.site.movements)))]

    def _removals(
        self, trials: list[Trial], items: np.ndarray, later: dict[int, dict[str, np.ndarray]], bar: tqdm
    ) -> Iterator[Removal]:
        """What each draw of each trial takes from the `head` rows of `items`."""

        def moved(trial: Trial, edit: Edit | TwoEdits, x: Tensor) -> Tensor:
            removed = edit.removed(x)
            trial.moved += float(removed.double().square().sum())
            return (x - removed).to(x.dtype)

        def condition(number: int, trial: Trial, edits: Edits) -> Condition:
            below = {layer: partial(moved, trial, edit) for layer, edit in edits.items() if layer != HEAD}
            changes = {layer: trial.site.placement.change(layer, edit) for layer, edit in below.items()}
            return Condition(changes, list(dict.fromkeys([*later[number], HEAD])))

        draws = [(number, trial, edits) for number, trial in enumerate(trials) for edits in trial.draws]
        conditions = [one for draw in draws if (one := condition(*draw)).changes]
        results = self._collect(self._behaviour.passes(items), conditions, bar=bar) if conditions else []
        x = self._vanilla[HEAD][self._rows_of(items)]
        for number, trial, edits in draws:
            hooked = list(edits) != [HEAD]
            rows = results.pop(0) if hooked else {HEAD: x}
            if isinstance(last := edits.get(HEAD), Edit):
                chosen = self._at_head[trial.site.position][self._rows_of(items)]
                amounts, directions = last.coordinates(rows[HEAD]).numpy() * chosen[:, None], last.write
                removed = amounts @ directions.astype(np.float32)
                trial.moved += float(np.square(removed).sum(dtype=np.float64))
                rows[HEAD] = rows[HEAD] - removed
            for layer, stored in later[number].items():
                stored[items] = rows[layer]
            yield (x - rows[HEAD], None) if hooked else (amounts, directions)

    def _restored(self, training: Rows, settings: Restored, seed: int) -> dict[str, np.ndarray]:
        (site,) = (site for site in self._sites if site.layer == HEAD)
        edit, targets = site.edits[HEAD], training.dump.target[training.numbers]
        usable = generator(seed, "restored rows").permutation(np.flatnonzero(targets != NO_TARGET))[: settings.rows]
        rows = training.where(chosen := np.isin(np.arange(len(training)), usable))
        scored = (edit.apply(self._vanilla[HEAD]), self._behaviour.items["label"])
        train = (edit.apply(rows.read(HEAD)), rows.labels)
        return restore(self._behaviour.readout, train, targets[chosen], scored, settings, seed)


def _on_disk(shape: tuple[int, ...]) -> np.ndarray:
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.float32, "w+", shape=shape)


def _chunks(sentences: np.ndarray, first_rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Consecutive items, with about `size` rows at a time, in whole sentences."""
    start = 0
    while start < len(sentences):
        last = min(int(np.searchsorted(first_rows, first_rows[start] + size)), len(sentences)) - 1
        stop = int(np.searchsorted(sentences, sentences[last], side="right"))
        yield np.arange(start, stop)
        start = stop


def _stacked(group: str, chunks: list[list[dict[str, np.ndarray]]]) -> dict[str, np.ndarray]:
    arrays = {
        f"{group}/{name}": np.concatenate([np.stack([draw[name] for draw in chunk]) for chunk in chunks], axis=1)
        for name in chunks[0][0]
    }
    if not np.isfinite(arrays[f"{group}/loss"]).all():
        raise ProbelineError("an edited pass gave a loss that is not finite. Set the model's `dtype: float32`.")
    return arrays
