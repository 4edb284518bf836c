"""Word prediction after an erasure at `head`, beside its random controls."""

import numpy as np

from probeline.config.layers import HEAD
from probeline.erasers.controls import CONTROLS
from probeline.erasers.edit import Edit
from probeline.errors import ProbelineError
from probeline.experiments.rows import Rows
from probeline.models.extraction import NO_TARGET
from probeline.models.model import LanguageModel
from probeline.models.readout import score_edits
from probeline.seeds import generator
from probeline.store.records import Record


def intervene(model: LanguageModel, rows: Rows, edit: Edit, draws: int, seed: int) -> Record:
    """Score all conditions on the same rows. Each result is an array of (draws, rows)."""
    assert model.output is not None  # the check job has refused models without a head
    rows = rows.where(rows.dump.target[rows.numbers] != NO_TARGET)
    if not len(rows):
        raise ProbelineError("no scored row with this property has a next piece to predict. Choose another property.")
    x, targets = rows.read(HEAD), rows.dump.target[rows.numbers]
    conditions = {"amnesic": [edit]} | {
        name: [control(edit, x, generator(seed, name, draw)) for draw in range(draws)]
        for name, control in CONTROLS.items()
    }
    changes = [(one.coordinates(x), one.write) for edits in conditions.values() for one in edits]
    scores = iter(score_edits(model.output, x, targets, changes))

    arrays = rows.identity("rows") | {"rows/target": targets}
    arrays |= {f"vanilla/{name}": values[None] for name, values in next(scores)._asdict().items()}
    for condition, edits in conditions.items():
        own = [next(scores)._asdict() | {"displacement": one.displacement(x)} for one in edits]
        arrays |= {f"{condition}/{name}": np.stack([draw[name] for draw in own]) for name in own[0]}
    return Record(arrays, {"ranks": {name: [one.rank for one in edits] for name, edits in conditions.items()}})
