"""Perturbed masking: decode each sentence's tree from the impacts between its words."""

import numpy as np
from tqdm import tqdm

from probeline.corpus.sentence import ROOT
from probeline.kinds.probe.findings import pack
from probeline.kinds.probe.jobs import PerturbedMaskingJob
from probeline.kinds.probe.steps.parsed_text import ParsedText
from probeline.kinds.probe.treebank import TreeTable, require_trees
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.sample import Sample
from probeline.models.word_links import impacts
from probeline.probes.trees import projective_tree
from probeline.seeds import uniform
from probeline.store.records import Record

LEAST_WORDS = 3  # with the root given, a shorter sentence has one tree


def parse_by_masking(job: PerturbedMaskingJob) -> Record:
    text, seed = ParsedText(job), job.study_seed
    scored, cell = text.read("scored"), Cell({}, seed)
    short = [n for n, parse in enumerate(scored.parses) if LEAST_WORDS <= len(parse.words) <= job.max_words]
    chosen = sorted(sorted(short, key=lambda n: uniform(seed, "masking", scored.parses[n].sentence))[: job.sentences])
    require_trees(parses := [scored.parses[number] for number in chosen], scored.name)
    found = [
        impacts(text.model, scored.pieces[number], text.layers, job.compute.batch_tokens)
        for number in tqdm(chosen, "perturbed masking", unit="sentence", delay=2)
    ]
    cell.counts, table = {scored.name: scored.counts}, TreeTable(cell, parses)
    cell.note(
        f"it is scored on {len(parses)} sentences of {LEAST_WORDS} to {job.max_words} words and is given the gold "
        "root, so compare it with its own baseline and not with other methods."
    )
    add_impacts(table, {layer: [by_layer[layer] for by_layer in found] for layer in text.layers}, text.condition)
    return pack(cell)


def add_impacts(table: TreeTable, found: dict[str, list[np.ndarray]], condition: str) -> None:
    """Decode trees from the impacts and add their scores.

    `found` holds each sentence's impacts, by layer. A word's head is a word whose masking moves it far.
    """
    words = Sample(table.cell, table.items["cluster"])

    def add(trees: list[np.ndarray], **key: str) -> None:
        heads = np.concatenate(trees)
        table.add_trees(trees, **key)
        table.edges.add("uas", table.right_heads(heads), **key)
        words.add("uas_with_root", 100.0 * (heads == table.items["head"]), **key)

    for layer, matrices in found.items():
        trees = [projective_tree(matrix, parse.root) for matrix, parse in zip(matrices, table.parses, strict=True)]
        add(trees, condition=condition, layer=layer)
    if condition == "probe":
        chains = [np.arange(1, len(parse.words) + 1) for parse in table.parses]
        for parse, chain in zip(table.parses, chains, strict=True):
            chain[[-1, parse.root]] = parse.root, ROOT  # the last word has no next one
        add(chains, condition="next_word")
