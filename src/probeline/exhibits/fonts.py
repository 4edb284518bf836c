"""Find the font that a study names, and others for the characters that it lacks."""

import logging
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from probeline.errors import ProbelineError, suggest

logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)  # it reports each font that has no regular weight
_BUNDLED = {"sans": "DejaVu Sans", "serif": "STIXGeneral"}


@cache
def _installed() -> list[str]:
    """The names of all fonts, those with TrueType outlines first, since a PDF file embeds them best."""
    manager = font_manager.fontManager
    # matplotlib's own list is a cache, which misses a font that was installed later.
    for path in sorted({*font_manager.findSystemFonts()} - {font.fname for font in manager.ttflist}):
        with suppress(RuntimeError, OSError):  # such as a font of bitmaps
            manager.addfont(path)
    fonts = sorted(manager.ttflist, key=lambda font: (not font.fname.lower().endswith(".ttf"), font.name))
    return [name for name in dict.fromkeys(font.name for font in fonts) if not name.startswith("Last Resort")]


def families_of(font: str) -> list[str]:
    """The font, and the one that stands in for the signs that it lacks."""
    if font in _BUNDLED:
        return list(dict.fromkeys([_BUNDLED[font], _BUNDLED["sans"]]))
    if not (found := [name for name in _installed() if name.casefold() == font.casefold()]):
        raise ProbelineError(
            f"figures.font: no font '{font}' is installed. {suggest(font, [*_BUNDLED, *_installed()])}"
        )
    return [found[0], _BUNDLED["sans"]]


@cache
def _characters(family: str) -> set[str]:
    file = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return set(map(chr, font_manager.get_font(file).get_charmap()))


def cover(figure: Figure) -> set[str]:
    """Give each text the installed fonts that its characters need. Return the characters that no font has."""
    lacking = set[str]()
    for text in figure.findobj(Text):
        families = list(text.get_fontfamily())
        missing = {letter for letter in text.get_text() if letter.isprintable()}.difference(*map(_characters, families))
        for family in _installed() if missing else ():
            if missing & _characters(family):
                missing -= _characters(family)
                text.set_fontfamily(families := [*families, family])
            if not missing:
                break
        lacking |= missing
    return lacking


def lacking_note(characters: set[str]) -> str:
    return (
        f"No installed font has the characters {' '.join(sorted(characters)[:8])}, so figures show boxes for them. "
        "Install a font that has them, or give other names under `figures.names`, and run `probeline redraw`."
    )
