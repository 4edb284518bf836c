"""Make an exhibit, by asking the kind of its experiments for its tables or figures."""

from collections.abc import Sequence
from pathlib import Path

from probeline.exhibits.config import Exhibit, Figures
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.gallery import draw_exhibit
from probeline.exhibits.names import naming
from probeline.exhibits.table_exhibit import write_exhibit
from probeline.kinds.parts import part_of


def make_exhibit(tables: Sequence[Path], exhibit: Exhibit, look: Figures, tex: Path) -> None:
    """Write `tex`, and the exhibit's other files beside it."""
    excerpt = Excerpt.read(tables, exhibit)
    report = part_of(excerpt.kind, "report")
    with naming(look.names, excerpt.provenance):
        caps = "; ".join(dict.fromkeys(report.caps(excerpt)))
        if exhibit.show in part_of(excerpt.kind, "config").EXPERIMENT.tables:
            write_exhibit(report.chapter(excerpt).tables, exhibit, caps, tex)
        else:
            draw_exhibit(excerpt, exhibit, look, part_of(excerpt.kind, "figures").plots, caps, tex)
