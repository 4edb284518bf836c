"""Draw and save all figures of an experiment."""

import re
from pathlib import Path

import pandas as pd

from probeline.config.figures import Figures
from probeline.figures import amnesic, checkpoints, curves, diagnostics, erasure, groups, maps, seeds, stability
from probeline.figures.overview import across_models
from probeline.figures.probing import gallery
from probeline.figures.style import Drawing, Drawings, Size, house_style, save, untitled
from probeline.files import atomic, unique_slug
from probeline.store.excerpt import Excerpt
from probeline.store.records import write_json
from probeline.store.spread import Spread
from probeline.store.table import (
    Table,
    counted_models,
    drawn_models,
    first_fits,
    numbering_remark,
    read_agreement,
    read_table,
    read_verdicts,
)
from probeline.store.weights import repeated_seeds

MOST_SITES = 3  # for figures with a bar or a panel for each layer and position


def draw_figures(table: Path, folder: Path, look: Figures) -> None:
    """Write each figure in each format with its data as TSV, and their captions as `captions.json`."""
    captions: dict[str, str] = {}
    taken: set[str] = set()
    suffixes = {format: format for format in ("png", *look.formats)} | {"data": "tsv"}
    content = read_table(table)
    with atomic(folder) as partial, house_style(look) as size:
        partial.mkdir()
        for parts, drawing in _drawings(content, table, size):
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


def _drawings(table: Table, path: Path, size: Size) -> Drawings:
    yield from across_models(table, size)
    if (kind := table.provenance["experiment"]["kind"]) == "reliability":
        yield from _reliability(Spread(table), read_agreement(path), size)
    elif kind == "diagnostic":
        repeated = repeated_seeds(table.provenance["models"])
        yield from diagnostics.drawings(table.rows[~table.rows.model.isin(repeated)], size)
    elif kind == "probe":
        yield from gallery.drawings(table, path, size)
    else:
        yield from _amnesic(table, path, size)


def _reliability(spread: Spread, pairs: pd.DataFrame, size: Size) -> Drawings:
    yield ("yardstick",), seeds.yardstick(spread, size)
    for family in spread.families:
        for part, rows in spread.by_category(family).groupby(["experiment", "dataset"], sort=False):
            yield ("seeds", family, *part), seeds.seeds(rows, size)
        for draw in (stability.variance, stability.flips, seeds.methods, seeds.erasure, checkpoints.paths):
            yield (draw.__name__, family), draw(spread, family, size)
        yield ("agreement", family), checkpoints.resemblance(spread, pairs, family, size)
        yield ("needs", family), stability.needs(spread, family, size)
    yield ("comparison",), seeds.comparison(spread, size)


def _amnesic(table: Table, path: Path, size: Size) -> Drawings:
    rows, experiment = first_fits(table.rows), table.provenance["experiment"]
    rows = rows[rows.model.isin(drawn_models(table.provenance))]
    verdicts = first_fits(read_verdicts(path))
    fitted_on = rows.train_dataset.where(rows.train_dataset != "", rows.dataset)
    for cell, part in rows.groupby([rows.model, fitted_on, rows.view], sort=False):
        if experiment["behaviour"] == "none":
            yield ("erasure", *cell), erasure.fresh_probes(part, size)
            continue
        whole = Excerpt(part, verdicts, experiment["behaviour"])
        sites = part[(part.metric == "rank") & (part.condition == "amnesic")].drop_duplicates(
            ["method", "layer", "position"]
        )
        crowded = sites.method.value_counts().loc[lambda counts: counts > MOST_SITES].index
        few = whole._replace(rows=part[~part.method.isin(crowded)])
        yield ("amnesic", *cell), amnesic.bars(few, size)
        if sites.position.nunique() > 1:
            for property, own in part.groupby("property", sort=False):
                for method in own.method[own.metric == "excess_damage"].unique():
                    one = whole._replace(rows=own[own.method == method])
                    yield ("positions", *cell, property, method), maps.positions(one, size)
        elif sites.method.duplicated().any():
            yield ("layers", *cell), curves.layers(whole, size)
        yield ("recovery", *cell), maps.recovery(whole, size)
        yield ("rounds", *cell), curves.rounds(whole, size)
        yield ("labels", *cell), groups.labels(few, size)
        yield ("gaps", *cell), groups.gaps(few, size)
