"""Draw and save all figures of an experiment."""

from pathlib import Path

import matplotlib

from probeline.figures import amnesic, layers, style
from probeline.files import atomic, unique_slug
from probeline.store.records import write_json
from probeline.store.table import Table

_KINDS = {"probe": layers.draw, "amnesic": amnesic.draw}


def draw_figures(table: Table, folder: Path, width: float, font_size: float, dpi: int) -> None:
    """Write each figure as PDF and PNG, and their captions as `captions.json`."""
    captions: dict[str, str] = {}
    taken: set[str] = set()
    with atomic(folder) as partial, matplotlib.rc_context():
        matplotlib.rcdefaults()  # a user's matplotlibrc would be an input that nothing tracks
        matplotlib.rcParams.update(style.settings(font_size))
        partial.mkdir()
        for drawing in _KINDS[table.provenance["experiment"]["kind"]](table.rows, width, font_size):
            name = unique_slug(taken, *drawing.name)
            drawing.figure.savefig(partial / f"{name}.pdf", metadata={"CreationDate": None})
            drawing.figure.savefig(partial / f"{name}.png", dpi=dpi)
            captions[name] = drawing.caption
        write_json(partial / "captions.json", "figures", {"captions": captions})
