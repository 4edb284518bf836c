"""Fit a structural probe at each layer, and score its distances or depths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from probeline.corpus.annotation import Annotation
from probeline.corpus.division import by_split, in_share
from probeline.jobs.devices import choose_device
from probeline.jobs.fit_inputs import division_of
from probeline.kinds.probe.findings import pack
from probeline.kinds.probe.jobs import StructuralProbeJob
from probeline.kinds.probe.treebank import (
    Parse,
    TreeTable,
    parses_of,
    rank_correlations,
    require_trees,
    right_edges,
    tree_counts,
)
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.sample import Sample
from probeline.probes.trees import depths, distances, spanning_tree
from probeline.stats.intervals import Estimate
from probeline.store.dump import Dump
from probeline.store.records import Record
from probeline.store.rows import require_same_text


class _Trees:
    """The sentences of a dump that have a tree, and a row for every word."""

    def __init__(self, dump: Dump, annotation: Annotation) -> None:
        require_same_text(dump, annotation)
        rows = np.bincount(dump.sentence, minlength=len(annotation["words"]))
        self.dump, self._starts = dump, rows.cumsum() - rows
        self.parses = [parse for parse in parses_of(annotation) if rows[parse.sentence] == len(parse.words)]
        require_trees(self.parses, annotation["split"])

    def read(self, layer: str) -> tuple[list[np.ndarray], list[np.ndarray]]:
        x, heads = self.dump.read(layer), [parse.heads for parse in self.parses]
        return [x[self._starts[parse.sentence] :][: len(parse.words)] for parse in self.parses], heads


def fit_structural_probes(job: StructuralProbeJob) -> Record:
    device, seed = str(choose_device(job.compute.device)), job.seed
    condition = "random_model" if job.random_model else "probe"
    division = division_of(job)
    trees = {role: _Trees(Dump(job.dumps[part["split"]]), part) for role, part in division.items()}
    train, dev, scored = trees["train"], trees["dev"], trees["scored"]
    chosen = in_share(np.array([parse.cluster for parse in train.parses]), job.train_share, seed)
    train.parses = [parse for parse, kept in zip(train.parses, chosen, strict=True) if kept]
    cell, weights = Cell({}, job.study_seed), {}
    counts = {role: tree_counts(part.dump.info["counts"], division[role], part.parses) for role, part in trees.items()}
    cell.counts = by_split(counts, {role: part["split"] for role, part in division.items()})
    table = TreeTable(cell, scored.parses)
    table.note_left_out(counts["scored"], division["scored"]["split"])
    for layer in tqdm(train.dump.resolve(job.layers), "probes", unit="layer", delay=2):
        probe, held = job.method.build(), dev.read(layer)
        probe.fit(*train.read(layer), dev=held, seed=seed, device=device)
        on_dev, predicted = probe.predict(held[0]), probe.predict(scored.read(layer)[0])
        by_distance = predicted[0].ndim == 2
        (_add_distances if by_distance else _add_depths)(table, predicted, condition=condition, layer=layer)
        if condition == "probe":
            _add_dev_score(cell, dev.parses, on_dev, condition=condition, layer=layer)
        if not probe.converged_:
            cell.note(f"the fit ({condition}) at layer {layer} did not converge. Raise `max_epochs`.")
        weights[f"layers/{layer}/projection"] = probe.projection_
    if condition == "probe":
        places = [np.arange(len(parse.words)) for parse in scored.parses]
        if by_distance:
            _add_distances(
                table, [np.abs(positions[:, None] - positions) for positions in places], condition="next_word"
            )
        else:
            _add_depths(table, [positions[::-1] for positions in places], condition="next_word")
    record = pack(cell)
    return record._replace(arrays=record.arrays | weights)


def _decode(parses: Sequence[Parse], predicted: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [spanning_tree(costs, parse.kept, parse.root) for parse, costs in zip(parses, predicted, strict=True)]


def _add_distances(table: TreeTable, predicted: Sequence[np.ndarray], **key: str) -> None:
    table.add_trees(_decode(table.parses, predicted), **key)
    table.add_correlation("distance_spearman", predicted, [distances(parse.heads) for parse in table.parses], **key)


def _right_roots(parses: Sequence[Parse], predicted: Sequence[np.ndarray]) -> np.ndarray:
    pairs = zip(parses, predicted, strict=True)
    return np.array(
        [100.0 * (np.where(parse.kept, word_depths, np.inf).argmin() == parse.root) for parse, word_depths in pairs]
    )


def _add_depths(table: TreeTable, predicted: Sequence[np.ndarray], **key: str) -> None:
    table.keep(predicted, *key.values(), "depth")
    sentences = Sample(table.cell, np.array([parse.cluster for parse in table.parses]))
    sentences.add("root_accuracy", _right_roots(table.parses, predicted), **key)
    table.add_correlation("depth_spearman", predicted, [depths(parse.heads) for parse in table.parses], **key)


def _add_dev_score(cell: Cell, parses: Sequence[Parse], predicted: Sequence[np.ndarray], **key: Any) -> None:
    """Add the score on dev by which the best layer is picked."""
    if predicted[0].ndim == 2:
        metric, values = "dev_uuas", right_edges(parses, _decode(parses, predicted))
    elif not len(values := rank_correlations(parses, predicted, [depths(parse.heads) for parse in parses])):
        metric, values = "dev_root_accuracy", _right_roots(parses, predicted)
    else:
        metric = "dev_depth_spearman"
    cell.add(metric, Estimate(float(values.mean()), n=len(values)), **key)
