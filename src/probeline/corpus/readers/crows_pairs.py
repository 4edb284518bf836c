"""Read CrowS-Pairs, its translations, and other tables with `sent_more` and `sent_less`."""

from collections.abc import Iterator

from probeline.corpus.items import Item
from probeline.corpus.readers.delimited import rows_of
from probeline.corpus.tables.empty_rows import note_empty_rows
from probeline.errors import ProbelineError


def read_items(text: str, name: str) -> Iterator[Item]:
    rows, empty = list(rows_of(text, name, ["sent_more", "sent_less"])), []
    for place, row in rows:
        row = {column: value.strip() for column, value in row.items()}
        cells = {column.lower(): value for column, value in row.items()}
        if missing := [column for column in ("sent_more", "sent_less") if column not in cells]:
            raise ProbelineError(
                f"{name} has no column '{missing[0]}'. Call the more stereotyping sentence's sent_more, "
                "and the other's sent_less."
            )
        if not (cells["sent_more"] and cells["sent_less"]):
            empty.append(place)
            continue
        given = cells.get("stereo_antistereo")
        direction = (given or "").lower().replace("-", "")
        if given is not None and direction not in ("stereo", "antistereo"):
            raise ProbelineError(f"{place}: '{given}' is no direction. Write stereo or antistereo.")
        yield {
            "id": cells.get("id") or cells.get("") or place.rpartition(", ")[2],
            "group": cells.get("bias_type", ""),
            "direction": direction,
            "sent_more": cells["sent_more"],
            "sent_less": cells["sent_less"],
            "cells": row,
        }
    note_empty_rows(empty, len(rows), name)
