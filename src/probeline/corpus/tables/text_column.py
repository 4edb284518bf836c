"""Which of a table's columns holds the text."""

import re
from collections.abc import Sequence
from typing import Any

from probeline.corpus.formats import WORDS_COLUMNS
from probeline.corpus.sentence import Row
from probeline.corpus.spacing import gaps_in
from probeline.corpus.tables.cells import list_of, text_of
from probeline.errors import ProbelineError

_SAMPLE = 100  # rows


def text_among(found: Sequence[str], rows: list[Row], name: str) -> str:
    """Choose among columns whose names all suggest the text. Tokens are preferred, since word labels count them."""
    sample = rows[:: max(len(rows) // _SAMPLE, 1)]
    letters = {column: [_letters(cells.get(column)) for _, cells in sample] for column in found}
    # Ignore columns that hold only digits, such as ids or counts.
    first, *rivals = [column for column in found if re.search(r"\D", "".join(letters[column]))] or found[:1]
    for rival in rivals:
        same = [text == other for text, other in zip(letters[first], letters[rival], strict=True) if text or other]
        if sum(same) <= len(same) / 2:
            raise ProbelineError(
                f"{name}: both '{first}' and '{rival}' could be the text, and they differ. "
                "Name the right one as `text`, or as `words` if it lists the words."
            )
    return next((column for column in (first, *rivals) if column.lower() in WORDS_COLUMNS), first)


def _letters(cell: Any) -> str:
    parts = [text_of(part) or "" for part in list_of(cell) or [cell]]
    return re.sub(r"[\W_]", "", "".join(parts)).casefold()


def written_column(columns: Sequence[str], rows: list[Row], words: list[list[str]]) -> str | None:
    """The column that holds the running text of these words, or None."""
    sample = list(zip(rows, words, strict=True))[:_SAMPLE]
    for column in columns:
        spelt = [gaps_in(text_of(cells.get(column)) or "", forms) is not None for (_, cells), forms in sample]
        if sum(spelt) > len(spelt) / 2:
            return column
    return None
