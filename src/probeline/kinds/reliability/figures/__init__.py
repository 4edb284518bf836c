"""Which figures a reliability experiment gets."""

from collections.abc import Iterator
from functools import partial

from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.plots import Plot
from probeline.kinds.reliability.figures import checkpoints, comparison, seeds, stability
from probeline.kinds.reliability.spread import Spread
from probeline.store.table import read_agreement


def plots(excerpt: Excerpt) -> Iterator[Plot]:
    spread, pairs = Spread(excerpt), excerpt.beside(read_agreement)
    yield Plot("comparison", partial(comparison.families, spread=spread), spread.final)
    yield Plot("differences", partial(comparison.differences, spread=spread), spread.final)
    yield Plot("yardstick", seeds.yardstick, spread.final)
    yield Plot("seeds", seeds.seeds, spread.by_category(), ["model", "experiment", "dataset"], joins=False)
    yield Plot("methods", seeds.methods, spread.by_category(), ["model"], joins=False)
    yield Plot("erasure", seeds.erasure, spread.final, ["model"], joins=False)
    yield Plot("variance", stability.variance, leading := spread.leading(), ["model"], joins=False)
    yield Plot("flips", partial(stability.flips, spread=spread), leading, ["model"], joins=False)
    yield Plot("needs", stability.needs, leading, ["model"], joins=False)
    yield Plot("paths", partial(checkpoints.paths, spread=spread), spread.rows, ["model"], joins=False)
    yield Plot("agreement", partial(checkpoints.resemblance, spread=spread), pairs, ["model"], joins=False)
