"""Rows without text, which are left out and counted."""

from collections.abc import Sequence

from probeline.corpus.sentence import Labels, Sentence
from probeline.errors import ProbelineError, remark

NO_TEXT: tuple[Sentence, Labels] = (Sentence("", [], []), {})
"""The placeholder for a row without text. It is in no split, but keeps later rows aligned with existing arrays."""


def note_empty_rows(places: Sequence[str], total: int, name: str) -> None:
    """`places` are those of the rows without text, among the file's `total` rows."""
    if not places:
        return
    if len(places) == total:
        raise ProbelineError(f"{places[0]}: the text is empty, as it is in every row. Check that it is the right file.")
    first = places[0].removeprefix(f"{name}, ")
    remark(f"{name}: {len(places):,} of {total:,} rows have no text and were left out, from {first}.")
