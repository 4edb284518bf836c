"""What the report shows of one experiment."""

import base64
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from probeline.exhibits.chapter import Chapter
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.summary import Summary
from probeline.kinds.parts import part_of
from probeline.store.records import read_json
from probeline.store.table import (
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
    requested: list[Summary]
    """The tables that open the report, after the `findings`."""
    findings: list[str]
    statements: list[str]
    verdicts: list[Summary]
    """The tables that come before the figures."""
    figures: list[Picture]
    summaries: list[Summary]
    notes: list[str]


def _pictures(folder: Path, drawn: dict[str, Any]) -> Iterator[Picture]:
    for name, caption in drawn["captions"].items():
        png = (folder / f"{name}.png").read_bytes()
        size = (round(pixels * PIXELS / drawn["dpi"]) for pixels in struct.unpack(">II", png[16:24]))
        yield Picture(name, caption, base64.b64encode(png).decode(), *size)


def section_of(name: str, excerpt: Excerpt, figures: Path) -> PageSection:
    chapter: Chapter = part_of(excerpt.kind, "report").chapter(excerpt)
    remark, drawn = (
        numbering_remark(counted_models(excerpt.provenance)),
        read_json(figures / "captions.json", "figures"),
    )
    requested, leading, others = (
        [summary._replace(help=summary.help + remark).named() for summary in tables if summary.lines]
        for tables in (chapter.requested, chapter.leading, chapter.others)
    )
    pictures, notes = list(_pictures(figures, drawn)), [*excerpt.provenance["notes"], *drawn.get("notes", [])]
    return PageSection(
        name, chapter.question, requested, [*chapter.findings], chapter.statements, leading, pictures, others, notes
    )
