"""One look for all figures, in which a condition always has the same name, colour and marker."""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from probeline.exhibits.config import NARROW, Figures
from probeline.store.tsv import write_tsv


class Marking(NamedTuple):
    label: str
    colour: str  # Okabe and Ito's colour-blind-safe palette, with greys and a violet
    marker: str


CONDITIONS = {
    "probe": Marking("probe", "#0072B2", "o"),
    "random_model": Marking("random weights", "#E69F00", "s"),
    "word_identity": Marking("word identity", "#009E73", ""),
    "majority": Marking("majority", "#666666", ""),
    "next_word": Marking("next word", "#666666", ""),
    "fixed_offset": Marking("best fixed offset", "#666666", "x"),
    "random_units": Marking("random units", "#56B4E9", "v"),
    "skyline": Marking("fine-tuned model", "#D55E00", ""),
    "published": Marking("published score", "#333333", ""),
    "vanilla": Marking("no edit", "#333333", "d"),
    "amnesic": Marking("erased", "#D55E00", "o"),
    "random": Marking("random, same rank", "#56B4E9", "s"),
    "random_matched": Marking("random, same displacement", "#6A5FB0", "v"),
    "placebo": Marking("placebos", "#117733", "D"),
    "stand_in": Marking("LEACE in its place", "#8C3A00", "<"),
    "stand_in_placebo": Marking("LEACE's placebos", "#999933", ">"),
    "mean_shift": Marking("mean moved alone", "#F0E442", "*"),
    "dropout": Marking("dropout", "#999999", "x"),
    "control_task": Marking("control task", "#CC79A7", "^"),
    "restored": Marking("restored", "#009E73", "P"),
    "restored_shuffled": Marking("restored, labels shuffled", "#9BD9C3", "X"),
    "classifier": Marking("INLP's next classifier", "#0072B2", "."),
}

SERIES = list(
    zip(("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333"), "os^DvPX", strict=True)
)
"""Colours and markers for things that are no condition, such as methods or seeds."""


class Drawing(NamedTuple):
    figure: Figure
    caption: str
    rows: pd.DataFrame
    """The rows that the figure shows."""


Drawings = Iterator[tuple[tuple[str, ...], Drawing | None]]
"""The drawings, each with the parts of its name."""


def untitled(drawing: Drawing) -> Drawing:
    """Return the drawing with its title moved into the caption."""
    if not (title := drawing.figure.get_suptitle()):
        return drawing
    drawing.figure.suptitle("").set_visible(False)
    return drawing._replace(caption=f"{' '.join(title.split())}. {drawing.caption}")


class Size(NamedTuple):
    width: float
    """The width in inches."""
    font: float
    """The font size in points."""

    @property
    def is_narrow(self) -> bool:
        return self.width < NARROW


@contextmanager
def house_style(look: Figures) -> Iterator[Size]:
    with matplotlib.rc_context():
        matplotlib.rcdefaults()  # a user's matplotlibrc would be an input that nothing tracks
        matplotlib.rcParams.update(_settings(look))
        yield Size(look.width, look.points)


def save(drawing: Drawing, files: Mapping[str, Path], dpi: int) -> None:
    """`files` are by format, and `data` is for its rows. Nothing in them tells the time."""
    for format, path in files.items():
        if format == "data":
            write_tsv(drawing.rows.astype({"n": "Int64"} if "n" in drawing.rows else {}), path)
        else:
            timeless = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(format)
            drawing.figure.savefig(path, format=format, dpi=dpi, metadata=timeless)


def _settings(look: Figures) -> dict[Any, Any]:
    return {
        "font.family": ["STIXGeneral"] * (look.font == "serif") + ["DejaVu Sans"],
        "font.size": look.points,
        "axes.titlesize": look.points,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "text.parse_math": False,  # users' names stay text, dollar signs included
        "pdf.fonttype": 42,
        "svg.hashsalt": "probeline",
    }


def wrapped(text: str, inches: float, font_size: float) -> str:
    return textwrap.fill(text, max(int(inches * 115 / font_size), 8))


def add_legend(figure: Figure, font_size: float) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    lengths, room = np.array([len(label) + 6 for label in entries]), figure.get_figwidth() * 126 / font_size
    # Entries fill one column after another, and each column is as wide as its longest.
    fits = [n for n in range(1, len(entries) + 1) if sum(map(max, np.array_split(lengths, n))) <= room]
    figure.legend(
        entries.values(), list(entries), loc="outside lower center", ncols=max(fits, default=1), columnspacing=1.2
    )


def whiskers(rows: pd.DataFrame) -> Any:
    """Interval lengths below and above the values."""
    return [(rows.value - rows.ci_low).clip(lower=0), (rows.ci_high - rows.value).clip(lower=0)]
