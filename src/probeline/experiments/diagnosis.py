"""Score a diagnostic's items, as the model is or under an eraser and one draw of each of its controls."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import numpy as np

from probeline.config.experiments import DECIDING
from probeline.config.scoring import DIAGNOSTICS
from probeline.corpus.items import Item, choose, texts_of
from probeline.corpus.units import text_id
from probeline.diagnostics.fit import fitting_methods
from probeline.erasers.stored import fitted_passes
from probeline.models.model import LanguageModel
from probeline.models.scoring import Edits, Scorer
from probeline.store.records import Record


def seen_items(items: Sequence[Item], seen: np.ndarray) -> np.ndarray:
    """The places of the items that have a sentence among the texts `seen`."""
    known = {*seen.tolist()}
    return np.flatnonzero([any(text_id(text) in known for text in texts_of(item)) for item in items])


def diagnose(
    model: LanguageModel,
    manifest: dict[str, Any],
    items: Sequence[Item],
    settings: dict[str, Any],
    eraser: Record | None = None,
    batch_tokens: int | None = None,
) -> Record:
    """`settings` holds `format`, `methods`, `groups`, `max_items` and `seed`."""
    names, edits, lowest = [{"condition": "vanilla", "layer": ""}], list[Edits]([{}]), []
    if eraser:
        names, edits = [], []
        for fitted in fitted_passes(eraser):
            conditions = {"amnesic": [fitted.edits]} | {
                name: fitted.drawn(name, [0], settings["seed"]) for name in DECIDING
            }
            conditions |= {"mean_shift": fitted.mean_shifts(), "placebo": fitted.stored("placebo")}
            for condition, draws in conditions.items():
                for applied in draws[:1]:
                    names.append({"condition": condition, "layer": fitted.name})
                    edits.append({layer: edit.apply for layer, edit in applied.items()})
            lowest.append(fitted.layers[0])
    methods, left_out = fitting_methods(settings["format"], settings["methods"], manifest, lowest)
    chosen = np.array(choose(items, settings["groups"], settings["max_items"], settings["seed"]))
    score = pkgutil.resolve_name(DIAGNOSTICS[settings["format"]].scorer)
    arrays: dict[str, np.ndarray] = {}
    for method, own in score(Scorer(model, edits, batch_tokens), [items[place] for place in chosen], methods).items():
        arrays |= {f"{method}/{part}": array for part, array in own._replace(items=chosen[own.items])._asdict().items()}
    return Record(arrays, {"conditions": names, "methods": methods, "left_out": left_out})
