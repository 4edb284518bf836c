"""Which figures a probe experiment gets: one for each thing that its table holds."""

from itertools import chain
from pathlib import Path

import pandas as pd

from probeline.exhibits.across_models import across_models
from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.style import Drawings, Size
from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.probe.figures import labels, layers, matrices, models, probes, steps, trees
from probeline.kinds.shared.probed import at_best, main_scores, own_metrics
from probeline.store.table import Table, drawn_models, first_fits

_TOGETHER = {
    "r2": ["r2", "pearson", "spearman"],
    "trees": ["uuas", "uas", "distance_spearman", "depth_spearman", "root_accuracy"],
}
_ALONE = [
    name for name in METRICS if name not in ("selectivity", "gain_over_random_model", *chain(*_TOGETHER.values()))
]


_OF_ALL_MODELS = "Each model's probe at the layer that is best on dev, which can differ between models."


def _at_best_layer(rows: pd.DataFrame) -> pd.DataFrame:
    return at_best(main_scores(rows[rows.condition.isin(["probe", "random_model"])]), rows)


def drawings(table: Table, path: Path, size: Size) -> Drawings:
    everyone, provenance = first_fits(table.rows), table.provenance
    rows, experiment = everyone[everyone.model.isin(drawn_models(provenance))], ProbeExperiment.of(provenance)
    yield from across_models(table, size, _at_best_layer, _OF_ALL_MODELS, layers_differ=True)
    for (model, view), model_rows in rows.groupby(["model", "view"], sort=False):
        for dataset, part in model_rows[model_rows.train_dataset == ""].groupby("dataset", sort=False):
            cell = (model, dataset, view)
            for name, metrics in ({name: [name] for name in _ALONE} | _TOGETHER).items():
                yield (name, *cell), layers.by_layer(part, metrics, size)
            for metric in own_metrics(part, experiment):
                yield (metric, *cell), layers.by_layer(part, [metric], size)
            for draw in (probes.compared, layers.mix, steps.learning_curve, steps.units, steps.pareto, trees.heads):
                yield (draw.__name__, *cell), draw(part, size)
            for property, property_rows in part.groupby("property", sort=False):
                yield ("labels", *cell, property), labels.confusion(property_rows, size)
                if experiment.measures:
                    yield ("ranking", *cell, property), matrices.ranking(property_rows, size)
            yield ("tree", *cell), trees.example(part, path, provenance, size)
            yield ("similarity", *cell), matrices.similarity(part, size)
            yield ("seeds", *cell), probes.seeds(table.rows, part, size)
        yield ("transfer", model, view), matrices.transfer(model_rows, size)
    for cell, part in everyone[everyone.train_dataset == ""].groupby(["dataset", "view"], sort=False):
        yield ("models", *cell), models.by_layer(part, provenance, size)
        yield ("checkpoints", *cell), models.checkpoints(part, size)
        yield ("training_size", *cell), models.training_size(part, provenance, size)
