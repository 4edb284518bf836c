"""An eraser's placebos: its edits for meaningless properties that a probe can read."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from probeline.erasers.dealing import Dealer
from probeline.erasers.edit import Edit
from probeline.erasers.eraser import Eraser
from probeline.erasers.leace_settings import Leace
from probeline.probes.labelled import is_continuous
from probeline.seeds import generator
from probeline.store.stream import Matrix, by_blocks

ROUNDS = 3  # rounds of deals, after which the missing placebos are read off the rows
READ_ALONG = 8  # how many of a placebo's strongest directions are read
CLEARLY = 1.645  # standard errors: one-sided 5%
FEATURES = 64


class Divided(NamedTuple):
    """The training rows of one layer."""

    x: Matrix
    fitted: np.ndarray
    """Whether the eraser is fitted on each row."""
    tested: np.ndarray
    """Whether each row is held back to test the eraser."""
    clusters: np.ndarray


class Placebos(NamedTuple):
    edits: list[Edit]
    read_off: int
    """How many placebos were read off the rows, since too few deals could be read."""


def fit_placebos(eraser: Eraser, dealer: Dealer, rows: Divided, count: int, device: str, seed: int) -> Placebos:
    """Fit the placebos of `eraser`, which has been fitted on these rows.

    A placebo that is not encoded would be as weak a null as a random direction. LEACE's edit holds the least-squares
    probe, so it tells which deals are.
    """
    x, count = rows.x[rows.fitted], count * eraser.concepts_per_twin
    leace = Leace().resolve()  # not imported, so that its code enters the keys of only those jobs that have placebos
    reader = eraser if isinstance(eraser, leace) else leace().fit(x, dealer.deal(0)[rows.fitted], None, device)
    # A place keeps its deal if it can, so that the cells of an experiment share their placebos.
    concepts, found = dict[int, np.ndarray](), dict[int, Edit]()
    for round in range(ROUNDS):
        if places := [place for place in range(count) if place not in found]:
            deals = [dealer.deal(round * count + place) for place in places]
            edits = reader.twin_edits(x, [labels[rows.fitted] for labels in deals], device)
            for place, labels, edit in compress(zip(places, deals, edits, strict=True), _readable(edits, deals, rows)):
                concepts[place], found[place] = labels, edit
    if missing := [place for place in range(count) if place not in found]:
        mixture = generator(seed, "read-out features").standard_normal((x.shape[1], FEATURES))
        features = by_blocks(lambda block: block @ mixture, rows.x)
        concepts |= {place: dealer.read_off(features, place) for place in missing}
    elif reader is eraser:
        return Placebos([found[place] for place in range(count)], 0)
    fitted = [concepts[place][rows.fitted] for place in range(count)]
    return Placebos(eraser.twin_edits(x, fitted, device, seed), len(missing))


def _readable(edits: list[Edit], deals: list[np.ndarray], rows: Divided) -> list[bool]:
    """Whether the held-back rows lie clearly to the side where the training rows of their labels do."""
    reads = [edit.read[:, :READ_ALONG].astype(np.float32) for edit in edits]
    every, centre = np.concatenate(reads, axis=1), edits[0].centre.astype(np.float32)
    readings = by_blocks(lambda block: (block - centre) @ every, rows.x)
    cluster, answers = np.unique(rows.clusters[rows.tested], return_inverse=True)[1], []
    for labels, along in zip(
        deals, np.split(readings, np.cumsum([read.shape[1] for read in reads])[:-1], 1), strict=True
    ):
        if is_continuous(labels):
            centred = labels - labels[rows.fitted].mean()
            expected = np.outer(centred[rows.tested], centred[rows.fitted] @ along[rows.fitted])
        else:
            sums = np.zeros((labels.max() + 1, along.shape[1]))
            np.add.at(sums, labels[rows.fitted], along[rows.fitted])
            expected = (sums / np.bincount(labels[rows.fitted], minlength=len(sums)).clip(1)[:, None])[
                labels[rows.tested]
            ]
        found = along[rows.tested]
        agreement = np.bincount(cluster, ((found - found.mean(0)) * (expected - expected.mean(0))).sum(1))
        answers.append(bool(agreement.sum() > CLEARLY * np.linalg.norm(agreement - agreement.mean())))
    return answers
