"""Score a diagnostic's items, as the model is or under an eraser and one draw of each of its controls."""

import pkgutil
from collections.abc import Sequence

import numpy as np

from probeline.behaviours.diagnostics.fit import fitting_methods
from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.corpus.items import Item, choose, texts_of
from probeline.corpus.units import text_id
from probeline.erasers.settings import DECIDING
from probeline.erasers.stored import fitted_passes
from probeline.kinds.diagnostic.jobs import Scoring
from probeline.models.model import LanguageModel
from probeline.models.scoring import EditFunctions, Scorer
from probeline.store.contents import Manifest
from probeline.store.records import Record


def seen_items(items: Sequence[Item], seen: np.ndarray) -> np.ndarray:
    """The places of the items that have a sentence among the texts `seen`."""
    known = {*seen.tolist()}
    return np.flatnonzero([any(text_id(text) in known for text in texts_of(item)) for item in items])


def diagnose(
    model: LanguageModel,
    manifest: Manifest,
    items: Sequence[Item],
    scoring: Scoring,
    eraser: Record | None = None,
    batch_tokens: int | None = None,
) -> Record:
    names, edits, lowest = [{"condition": "vanilla", "layer": ""}], list[EditFunctions]([{}]), []
    if eraser:
        names, edits = [], []
        for fitted in fitted_passes(eraser):
            for condition, (first, *_) in fitted.conditions(DECIDING, 1, scoring.seed or 0).items():
                names.append({"condition": condition, "layer": fitted.name})
                edits.append({layer: edit.apply for layer, edit in first.items()})
            lowest.append(fitted.layers[0])
    methods, left_out = fitting_methods(scoring.format, scoring.methods, manifest, lowest)
    chosen = np.array(choose(items, scoring.groups, scoring.max_items, scoring.seed))
    score = pkgutil.resolve_name(DIAGNOSTICS[scoring.format].scorer)
    arrays: dict[str, np.ndarray] = {}
    for method, scores in score(
        Scorer(model, edits, batch_tokens), [items[place] for place in chosen], methods
    ).items():
        arrays |= {
            f"{method}/{part}": array for part, array in scores._replace(items=chosen[scores.items])._asdict().items()
        }
    return Record(arrays, {"conditions": names, "methods": methods, "left_out": left_out})
