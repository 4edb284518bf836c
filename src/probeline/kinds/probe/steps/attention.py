"""Attention heads as parsers. Whatever is chosen (a head, its direction, an offset) is chosen on dev."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from probeline.corpus.division import by_split
from probeline.kinds.probe.findings import pack
from probeline.kinds.probe.jobs import AttentionJob
from probeline.kinds.probe.steps.parsed_text import ParsedText
from probeline.kinds.probe.treebank import Parse, TreeTable
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.sample import Sample
from probeline.models.word_links import word_attention
from probeline.probes.trees import spanning_tree
from probeline.stats.intervals import Estimate
from probeline.store.records import Record

LEAST_WORDS = 20  # A relation needs this many words, both on dev and on the scored split.
DIRECTIONS = ("from the dependent", "to the dependent")

Weights = Iterable[tuple[int, np.ndarray]]
"""Sentences' numbers with their (layers, heads, from, to) weights."""


def parse_by_attention(job: AttentionJob) -> Record:
    text, cell = ParsedText(job), Cell({}, job.study_seed)
    dev, scored, blocks = text.read("dev"), text.read("scored"), [int(layer) - 1 for layer in text.layers]
    on_dev, on_scored = (
        (
            (number, attention[blocks])
            for number, attention in word_attention(text.model, split.pieces, job.compute.batch_tokens)
        )
        for split in (dev, scored)
    )
    cell.counts = by_split({"dev": dev.counts, "scored": scored.counts}, {"dev": dev.name, "scored": scored.name})
    table = TreeTable(cell, scored.parses)
    table.note_left_out(scored.counts, scored.name)
    add_heads(table, on_scored, dev.parses, on_dev, text.layers, text.condition)
    return pack(cell)


def _strongest(weights: np.ndarray) -> np.ndarray:
    """For each word, find the other word that it attends to most, and the other word that attends most to it.

    The result has the shape (words, layers, heads, directions).
    """
    others = np.where(np.eye(weights.shape[-1], dtype=bool), -1, weights)
    return np.moveaxis(np.stack([others.argmax(-1), others.argmax(-2)], -1), 2, 0).astype(np.int32)


def add_heads(
    table: TreeTable, weights: Weights, dev_parses: list[Parse], dev_weights: Weights, layers: list[str], condition: str
) -> None:
    dev, found = (
        TreeTable(Cell({}, 0), dev_parses),
        {number: _strongest(attention) for number, attention in dev_weights},
    )
    right = (dev.items["head"] == np.concatenate([found[number] for number in sorted(found)]).T).T & dev.attached[
        :, None, None, None
    ]
    on_dev = 100 * right.sum(axis=0) / dev.attached.sum()
    best, found, trees = on_dev.max(axis=2).argmax(axis=1), {}, {}
    for number, attention in weights:
        parse, found[number] = table.parses[number], _strongest(attention)
        trees[number] = [
            spanning_tree(-attention[place, head], parse.kept, parse.root) for place, head in enumerate(best)
        ]
    heads = np.concatenate([found[number] for number in sorted(found)])
    for place, layer in enumerate(layers):
        key = {"condition": condition, "layer": layer}
        each = heads[:, place, np.arange(heads.shape[2]), on_dev[place].argmax(axis=1)].T
        table.edges.add("uas", table.right_heads(table.keep([each[best[place]]], condition, layer, "strongest")), **key)
        table.add_trees([trees[number][place] for number in sorted(trees)], **key)
        table.cell.add("best_head", Estimate(best[place] + 1), **key)
        if condition == "probe":
            table.cell.add("dev_uas", Estimate(on_dev[place].max(), n=int(dev.attached.sum())), **key)
            for head, predicted_heads in enumerate(each, 1):
                table.edges.add("head_uas", table.right_heads(predicted_heads), position=str(head), **key)
    if condition == "probe":
        table.add_chain()
        table.edges.add("uas", table.right_heads(table.items["word"] + 1), condition="next_word")
    for relation in np.unique(table.items["relation"][table.attached]).tolist():
        known, in_relation = (
            tree_table.attached & (tree_table.items["relation"] == relation) for tree_table in (dev, table)
        )
        if not relation or min(known.sum(), in_relation.sum()) < LEAST_WORDS:
            continue
        sample, gold = Sample(table.cell, table.items["cluster"][in_relation]), table.items["head"][in_relation]
        place, head, direction = np.unravel_index(right[known].sum(axis=0).argmax(), on_dev.shape)
        key = {"condition": condition, "layer": layers[place], "position": f"{head + 1}, {DIRECTIONS[direction]}"}
        sample.add("relation_uas", 100.0 * (heads[in_relation, place, head, direction] == gold), group=relation, **key)
        if condition == "probe":
            offset = Counter((dev.items["head"] - dev.items["word"])[known].tolist()).most_common(1)[0][0]
            values = 100.0 * (table.items["word"][in_relation] + offset == gold)
            sample.add("relation_uas", values, group=relation, condition="fixed_offset", position=f"{offset:+}")
