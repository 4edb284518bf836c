"""One figure for a paper, with its caps written under it and its data beside it."""

from contextlib import ExitStack
from pathlib import Path

from matplotlib.figure import Figure

from probeline.errors import ProbelineError
from probeline.exhibits.config import Figures
from probeline.exhibits.style import house_style, save, untitled, wrapped
from probeline.files import atomic
from probeline.kinds.amnesic.excerpt import Excerpt
from probeline.kinds.amnesic.exhibits.config import Exhibit
from probeline.kinds.amnesic.figures import curves, maps

_FIGURES = {"layers": curves.layers, "recovery": maps.recovery, "positions": maps.positions}


def draw_exhibit(excerpt: Excerpt, exhibit: Exhibit, look: Figures, pdf: Path, png: Path, data: Path) -> None:
    files = {"pdf": pdf, "png": png, "data": data}
    look, show = look.model_copy(update={"width": exhibit.width or look.width}), exhibit.show
    with house_style(look) as size, ExitStack() as stack:
        drawing = curves.rounds(excerpt, size, exhibit.curves) if show == "rounds" else _FIGURES[show](excerpt, size)
        if drawing is None:
            raise ProbelineError(f"the chosen results have nothing to draw as `{show}`. Check its `erasers`.")
        figure, small = drawing.figure, 0.75 * size.font
        if exhibit.title:
            figure.suptitle(wrapped(f"{exhibit.title} ({figure.get_suptitle()})", size.width, size.font * 1.2))
        drawing = drawing if look.titles else untitled(drawing)
        _write_below(figure, wrapped(f"{drawing.caption} Caps: {excerpt.caps}.", size.width * 1.08, small), small)
        save(drawing, {role: stack.enter_context(atomic(path)) for role, path in files.items()}, look.dpi)


def _write_below(figure: Figure, text: str, font_size: float) -> None:
    inches = (text.count("\n") + 2) * 1.2 * font_size / 72
    figure.set_figheight(figure.get_figheight() + inches)
    share = inches / figure.get_figheight()
    bottom = share
    for legend in figure.legends:  # the layout keeps no room for a legend that has an anchor of its own
        legend.set_bbox_to_anchor((0, share, 1, 1 - share))
        bottom += (legend.get_window_extent().height / figure.dpi + 0.1) / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, bottom, 1, 1 - bottom))
    figure.text(0.01, share, text, size=font_size, va="top", color="#444444")
