"""Draw and save all figures of an experiment."""

import re
from collections.abc import Callable
from pathlib import Path

from probeline.exhibits.config import Figures
from probeline.exhibits.style import Drawing, Drawings, Size, house_style, save, untitled
from probeline.files import atomic, unique_slug
from probeline.store.records import write_json
from probeline.store.table import (
    Table,
    counted_models,
    numbering_remark,
    read_table,
)


def draw_figures(table: Path, folder: Path, look: Figures, drawings: Callable[[Table, Path, Size], Drawings]) -> None:
    """Write each figure in each format with its data as TSV, and their captions as `captions.json`."""
    captions: dict[str, str] = {}
    taken: set[str] = set()
    suffixes = {format: format for format in ("png", *look.formats)} | {"data": "tsv"}
    content = read_table(table)
    with atomic(folder) as partial, house_style(look) as size:
        partial.mkdir()
        for parts, drawing in drawings(content, table, size):
            if drawing:
                drawing = _by_place(drawing, counted_models(content.provenance))
                name, drawing = unique_slug(taken, *parts), drawing if look.titles else untitled(drawing)
                save(drawing, {format: partial / f"{name}.{end}" for format, end in suffixes.items()}, look.dpi)
                captions[name] = drawing.caption
        write_json(partial / "captions.json", "figures", {"captions": captions, "dpi": look.dpi})


def _by_place(drawing: Drawing, counted: list[str]) -> Drawing:
    """Say so where a figure's layer numbers are not the model's own."""
    if not (shown := [name for name in counted if drawing.rows.isin([name]).any(axis=None)]):
        return drawing
    for axes in drawing.figure.axes:
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set_text(re.sub(r"^layer\b", "layer's place in the file", label.get_text()))
    return drawing._replace(caption=drawing.caption + numbering_remark(shown))
