"""CKA or RSA between the layers of two dumps, on rows that both have."""

from collections.abc import Callable

import numpy as np

from probeline.corpus.labels import clusters
from probeline.errors import ProbelineError
from probeline.kinds.probe.findings import pack
from probeline.kinds.probe.jobs import SimilarityJob
from probeline.kinds.shared.cell import Cell
from probeline.measures.similarity_settings import Similarity
from probeline.seeds import generator
from probeline.stats.intervals import t_interval
from probeline.store.dump import Dump
from probeline.store.records import Record, read_json

GROUPS = 20  # The sentences form this many groups, and each is left out in turn for the interval.
LEAST_ROWS = 20


def compare_layers(job: SimilarityJob) -> Record:
    measure, dumps = job.measure, [Dump(folder) for folder in job.dumps]
    assert isinstance(measure, Similarity)
    keys = [dump.sentence.astype(np.int64) << 32 | dump.word for dump in dumps]
    _, first, second = np.intersect1d(keys[0], keys[1], return_indices=True)
    sentences = dumps[0].sentence[first]
    order = generator(job.seed, "similarity").permutation(sentences.max(initial=0) + 1)[sentences]
    chosen = np.argsort(order, kind="stable")[: measure.max_rows]
    if len(chosen) < LEAST_ROWS:
        raise ProbelineError(f"the two models share {len(chosen)} rows, too few to compare. Raise the caps.")
    layers = [
        {layer: dump.read(layer, rows[chosen]) for layer in dump.resolve(job.layers)}
        for dump, rows in zip(dumps, (first, second), strict=True)
    ]
    cell, units = Cell({}, job.seed), clusters(read_json(job.labels, "labels"), sentences[chosen])
    condition = "random_model" if job.random_model else "probe"
    add_similarities(cell, measure.resolve(), layers[0], layers[1], units, measure.method, condition)
    return pack(cell)


def add_similarities(
    cell: Cell,
    profile: Callable[[np.ndarray], np.ndarray],
    first: dict[str, np.ndarray],
    second: dict[str, np.ndarray],
    units: np.ndarray,
    metric: str,
    condition: str,
) -> None:
    """Add the similarity of each pair of layers. Its interval comes from a jackknife over groups of `units`."""
    a, b = (np.stack([profile(x) for x in layers.values()]) for layers in (first, second))
    names, unit = np.unique(units, return_inverse=True)
    groups = min(GROUPS, len(names))
    first_group, second_group = ((unit % groups)[side] for side in np.triu_indices(len(units), 1))

    def sums(pairs: np.ndarray) -> np.ndarray:
        x, y = a[:, pairs].astype(np.float64), b[:, pairs].astype(np.float64)
        return np.stack(np.broadcast_arrays(x @ y.T, (x * x).sum(1)[:, None], (y * y).sum(1)))

    def cosines(products: np.ndarray) -> np.ndarray:
        return products[0] / np.sqrt(products[1] * products[2]).clip(min=1e-30)

    whole = sum((sums(first_group == group) for group in range(groups)), np.zeros(()))
    without = np.stack(
        [cosines(whole - sums((first_group == group) | (second_group == group))) for group in range(groups)]
    )
    values, errors = cosines(whole), np.sqrt((groups - 1) * without.var(axis=0)) if groups > 1 else without[0] * np.nan
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            estimate = t_interval(float(value), errors[row, column], groups - 1, len(units)).clip(-1, 1)
            cell.add(metric, estimate, condition=condition, layer=[*first][row], probed_layer=[*second][column])
    if np.isnan(values).any():
        cell.note("a layer whose rows are all the same has no similarity to any other.")
