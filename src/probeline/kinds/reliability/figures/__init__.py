"""Which figures a reliability experiment gets."""

from pathlib import Path

from probeline.exhibits.style import Drawings, Size
from probeline.kinds.reliability.figures import checkpoints, seeds, stability
from probeline.kinds.reliability.spread import Spread
from probeline.store.table import Table, read_agreement


def drawings(table: Table, path: Path, size: Size) -> Drawings:
    spread, pairs = Spread(table), read_agreement(path)
    yield ("yardstick",), seeds.yardstick(spread, size)
    for family in spread.families:
        for part, rows in spread.by_category(family).groupby(["experiment", "dataset"], sort=False):
            yield ("seeds", family, *part), seeds.seeds(rows, size)
        for draw in (stability.variance, stability.flips, seeds.methods, seeds.erasure, checkpoints.paths):
            yield (draw.__name__, family), draw(spread, family, size)
        yield ("agreement", family), checkpoints.resemblance(spread, pairs, family, size)
        yield ("needs", family), stability.needs(spread, family, size)
    yield ("comparison",), seeds.comparison(spread, size)
