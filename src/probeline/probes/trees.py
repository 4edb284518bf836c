"""Dependency trees as arrays of heads: their distances, and decoding them from scores between words."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from probeline.corpus.sentence import ROOT

LEFT_OUT = -2
"""The head of a word that is no part of a decoded tree."""


def _lineage(heads: np.ndarray) -> np.ndarray:
    """A (words, words) matrix with 1 where the column's word is the row's word or one of its ancestors."""
    lineage = np.eye(len(heads))
    words, above = np.arange(len(heads)), heads
    while (going := above != ROOT).any():
        words, above = words[going], above[going]
        lineage[words, above] = 1
        above = heads[above]
    return lineage


def depths(heads: np.ndarray) -> np.ndarray:
    return _lineage(heads).sum(axis=1) - 1


def distances(heads: np.ndarray) -> np.ndarray:
    shared = (lineage := _lineage(heads)) @ lineage.T
    return shared.diagonal()[:, None] + shared.diagonal() - 2 * shared


def spanning_tree(costs: np.ndarray, kept: np.ndarray, root: int) -> np.ndarray:
    """The cheapest undirected tree over the `kept` words, written as heads by hanging it from `root`."""
    heads, words = np.full(len(costs), LEFT_OUT), np.flatnonzero(kept)
    if len(words):
        kept_costs = costs[np.ix_(words, words)].astype(np.float64)
        # The costs are shifted above 0, which scipy would read as no edge.
        tree = minimum_spanning_tree(np.triu(kept_costs + kept_costs.T - 2 * kept_costs.min() + 1, 1))
        above = breadth_first_order(tree, int(np.abs(words - root).argmin()), directed=False)[1]
        heads[words] = np.where(above < 0, ROOT, words[above.clip(min=0)])
    return heads


def projective_tree(scores: np.ndarray, root: int) -> np.ndarray:
    """Eisner's (1996) best tree without crossing arcs under `root`. `scores[word, head]` is that of an arc."""
    n = len(scores)
    # [head, end]: the best subtree from a head to one end, and the best that has an arc between the two.
    whole, open_ = np.zeros((n, n)), np.zeros((n, n))
    whole_cut, open_cut = np.zeros((n, n), int), np.zeros((n, n), int)
    for left, right in ((left, left + width) for width in range(1, n) for left in range(n - width)):
        halves = whole[left, left:right] + whole[right, left + 1 : right + 1]
        for head, end, inner in ((left, right, slice(left + 1, right + 1)), (right, left, slice(left, right))):
            open_[head, end], open_cut[head, end] = halves.max() + scores[end, head], left + halves.argmax()
            totals = open_[head, inner] + whole[inner, end]
            whole[head, end], whole_cut[head, end] = totals.max(), inner.start + totals.argmax()
    heads, waiting = np.full(n, ROOT), [(root, 0), (root, n - 1)]
    while waiting:
        head, end = waiting.pop()
        if head != end:
            word = whole_cut[head, end]
            heads[word], cut = head, open_cut[head, word]
            waiting += [(word, end), (min(head, word), cut), (max(head, word), cut + 1)]
    return heads
