"""What the report shows of one experiment."""

import base64
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from probeline.exhibits.chapter import Chapter
from probeline.exhibits.summary import Summary
from probeline.kinds.parts import part_of
from probeline.store.records import read_json
from probeline.store.table import (
    Table,
    counted_models,
    numbering_remark,
)

PIXELS = 115  # on the page, for an inch of a figure


class Picture(NamedTuple):
    name: str
    caption: str
    png: str
    width: int
    height: int


class PageSection(NamedTuple):
    name: str
    question: str
    statements: list[str]
    verdicts: list[Summary]
    """The tables that come before the figures."""
    figures: list[Picture]
    summaries: list[Summary]
    notes: list[str]


def _pictures(folder: Path) -> Iterator[Picture]:
    drawn = read_json(folder / "captions.json", "figures")
    for name, caption in drawn["captions"].items():
        png = (folder / f"{name}.png").read_bytes()
        size = (round(pixels * PIXELS / drawn["dpi"]) for pixels in struct.unpack(">II", png[16:24]))
        yield Picture(name, caption, base64.b64encode(png).decode(), *size)


def section_of(name: str, table: Table, path: Path, figures: Path) -> PageSection:
    chapter: Chapter = part_of(table.provenance["experiment"]["kind"], "report").chapter(table, path)
    remark = numbering_remark(counted_models(table.provenance))
    leading, others = (
        [summary._replace(help=summary.help + remark) for summary in tables if summary.lines]
        for tables in (chapter.leading, chapter.others)
    )
    return PageSection(
        name, chapter.question, chapter.statements, leading, list(_pictures(figures)), others, table.provenance["notes"]
    )
