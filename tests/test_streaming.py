"""Rows that stay on disk give the digits of rows in memory."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from builders import classes_in_noise
from hypothesis import given
from hypothesis import strategies as st

from probeline.corpus.concept import Concept
from probeline.erasers.by_layer import fit_erasers
from probeline.erasers.inlp import InlpEraser
from probeline.erasers.leace import LeaceEraser
from probeline.erasers.mean_projection import MeanProjectionEraser
from probeline.erasers.rlace import RlaceEraser
from probeline.erasers.settings import FitSettings
from probeline.probes.by_layer import fit_probes
from probeline.probes.linear import LinearProbe
from probeline.probes.mean_difference import MeanDifferenceProbe
from probeline.probes.ridge import RidgeProbe
from probeline.store import stream
from probeline.store.dump import Dump, write_dump
from probeline.store.rows import Rows

X, Y = classes_in_noise(rows=11_000, width=12)
X[:, 3] = 7.1


def stored(folder, x, y):
    numbers, info = np.arange(len(x)), {"lowercases": False, "counts": {}}
    index = dict.fromkeys(("sentence", "word", "token", "target"), numbers // 10) | {"word": numbers % 10}
    write_dump(folder, index, ({"0": part} for part in np.array_split(x, 7)), "float32", info)
    forms, dump = [str(number % 50) for number in numbers], Dump(folder)
    words = [forms[start : start + 10] for start in range(0, len(x), 10)]
    about = {"annotation": {"words": words, "labels": [{"p": sentence} for sentence in words]}, "concept": Concept("p")}
    return Rows(dump, numbers, y, forms, numbers // 10, numbers // 10, split="dev", **about)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("stream") / "dump", X, Y.astype(str))


@given(st.integers(0, 99), st.floats(0, 1), st.integers(0, 12_000))
def test_a_stream_is_its_array(rows, seed, share, start):
    random = np.random.default_rng(seed)
    mask, order = random.random(len(X)) < share**4, random.integers(len(X), size=20)
    own = rows.stream("0")[mask]
    assert np.array_equal(np.asarray(own), X[mask]) and np.array_equal(rows.dump.read(0, order), X[order])
    assert np.array_equal(own[start : start + 5000], X[mask][start : start + 5000])
    assert np.array_equal(np.asarray(stream.mapped(own, lambda _, block: 2 * block)), 2 * X[mask])


def splits(rows):
    places = np.arange(len(rows))
    return {"train": rows.where(places % 11 > 1)} | dict.fromkeys(("dev", "scored"), rows.where(places % 11 == 0))


def same(one, other):
    assert one.info == other.info and one.arrays.keys() == other.arrays.keys()
    assert not [key for key in one.arrays if not np.array_equal(one.arrays[key], other.arrays[key])]


@pytest.mark.parametrize("make", [LinearProbe, RidgeProbe, MeanDifferenceProbe])
def test_probes(make, rows):
    same(*(fit_probes(make, splits(rows), ["0"], 0, "cpu", budget) for budget in (0.01, np.inf)))


@pytest.mark.parametrize(
    "make,changed",
    [
        (LeaceEraser, {"given": np.arange(len(X)) % 3}),
        (partial(InlpEraser, rounds=2, balanced=True), {}),
        (partial(InlpEraser, rounds=2), {"labels": X[:, 0].astype(float)}),
        (MeanProjectionEraser, {}),
        (partial(RlaceEraser, steps=5), {}),
    ],
)
@pytest.mark.slow
def test_erasers_and_their_fresh_probes(make, changed, rows):
    own = splits(replace(rows, **changed))
    settings = FitSettings(with_control=True, placebos=2 * (make in (LeaceEraser, MeanProjectionEraser)))
    same(*(fit_erasers(lambda _: make(), own, ["0"], settings, "cpu", budget) for budget in (0.01, np.inf)))


@pytest.mark.slow
def test_no_streamed_fit_reads_a_whole_layer(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 128)
    x, y = classes_in_noise(rows=12_000, width=256, classes=2, signal=0.1)
    own, quick = splits(stored(tmp_path / "dump", x, y.astype(str))), partial(LinearProbe, [1, 0.1])
    peaks = []
    for budget in (1, np.inf):
        tracemalloc.start()
        fit_probes(quick, own, ["0"], 0, "cpu", budget)
        fit_erasers(lambda _: LeaceEraser(), own, ["0"], FitSettings(), "cpu", budget) if budget == 1 else None
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < x.nbytes / 2 < peaks[1]
