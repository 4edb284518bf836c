"""The rows that concept scrubbing (Belrose et al. 2023) fits on: each layer's, after the edits below it."""

from collections.abc import Mapping, Sequence

import numpy as np

from probeline.corpus.sentence import Sentence
from probeline.erasers.by_layer import Upstream
from probeline.erasers.edit import Edit
from probeline.models.extraction import Extraction
from probeline.models.intervention import Placement
from probeline.models.passes import Condition, collect
from probeline.models.row_settings import RowSettings
from probeline.store.rows import Rows


def edited_rows(
    rows: dict[str, Rows],
    sentences: Mapping[str, Sequence[Sentence]],
    settings: dict[str, RowSettings],
    placements: dict[str, Placement],
    batch_tokens: int | None = None,
) -> Upstream:
    """Make the function that gives edited rows. `rows`, `sentences`, `settings` and `placements` are keyed by role."""
    model = placements["train"].model
    passes = {
        role: Extraction(model, sentences[role], settings[role]).passes(role_rows.numbers.tolist())
        for role, role_rows in rows.items()
    }

    def upstream(role: str, layer: str, edits: dict[str, Edit]) -> np.ndarray:
        changes = placements[role].of({below: edit.apply for below, edit in edits.items()})
        return collect(model, passes[role], [Condition(changes, [layer])], batch_tokens)[0][layer]

    return upstream
