"""Joining rows with labels, and what fits may and may not see."""

import numpy as np
import pytest

from probeline.corpus.concept import Concept
from probeline.erasers.by_layer import fit_erasers
from probeline.erasers.leace import LeaceEraser
from probeline.erasers.settings import FitSettings
from probeline.errors import ProbelineError
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.probe_rows import add_probes
from probeline.probes.by_layer import fit_probes
from probeline.probes.linear import LinearProbe
from probeline.store.dump import Dump, write_dump
from probeline.store.rows import Rows


def planted(folder, labels, words=None):
    """A dump of one row a word, whose first column is the row's number and whose second gives away label "a"."""
    flat = [(s, w, label) for s, own in enumerate(labels) for w, label in enumerate(own)]
    sentence, word, flat_labels = map(np.array, zip(*flat, strict=True))
    x = np.c_[np.arange(len(flat)), 5.0 * (flat_labels == "a") + np.random.default_rng(0).uniform(size=len(flat))]
    index = {"sentence": sentence, "word": word, "token": word, "target": word}
    info = {"text": "t", "lowercases": True, "counts": {"words_without_pieces": 0}}
    write_dump(folder, index, [{"0": x}], "float32", info)
    words = words or [[f"W{s}.{w}" for w in range(len(own))] for s, own in enumerate(labels)]
    return Dump(folder), {"text": "t", "split": "train", "words": words, "labels": [{"p": own} for own in labels]}


def test_only_words_that_carry_the_property_are_rows(tmp_path):
    rows = Rows.join(*planted(tmp_path / "d", [["a", None, "b"], [None, "c"]]), Concept("p"))
    assert (list(rows.numbers), list(rows.labels), rows.types) == ([0, 2, 4], list("abc"), ["w0.0", "w0.2", "w1.1"])
    assert list(rows.read("0")[:, 0]) == [0, 2, 4]


def test_the_next_label_never_crosses_a_sentence(tmp_path):
    rows = Rows.join(*planted(tmp_path / "d", [["a", "b", "c"], ["d", "e"]]), Concept("p", "next"))
    assert (list(rows.numbers), list(rows.labels)) == ([0, 1, 3], list("bce"))
    assert rows.forms == ["W0.0", "W0.1", "W1.0"]  # word identity must not see the word to come


def test_a_dump_from_other_text_is_refused(tmp_path):
    dump, annotation = planted(tmp_path / "d", [["a", "b"]])
    with pytest.raises(ProbelineError, match="other text"):
        Rows.join(dump, annotation | {"text": "another"}, Concept("p"))


def test_unseen_labels_are_errors_and_groups_follow_training(tmp_path):
    train = Rows.join(*planted(tmp_path / "train", [["a", "b", "b"]] * 20, [["x", "x", "y"]] * 20), Concept("p"))
    test = Rows.join(
        *planted(tmp_path / "test", [["a", "b", "b", "new"]] * 5, [["X", "y", "z", "y"]] * 5), Concept("p")
    )
    cell = Cell({"model": "m", "dataset": "d", "split": "test", "property": "p", "view": "unmasked"}, 0)
    record = fit_probes(LinearProbe, {"train": train, "dev": train, "scored": test}, ["0"], 0, "cpu")
    add_probes(cell, {"linear": record}, {})
    found = {(r["condition"], r["group"]): (r["value"], r["n"]) for r in cell.rows if r["metric"] == "accuracy"}
    assert found["probe", "all"] == (75, 20)
    assert found["majority", "all"] == found["word_identity", "all"] == (50, 20)
    assert found["probe", "unseen_forms"] == found["probe", "ambiguous_forms"] == (100, 5)
    assert any("not in training count as errors (5)" in note for note in cell.notes)


def test_the_eraser_never_sees_a_held_back_sentence(tmp_path):
    rows, seen = Rows.join(*planted(tmp_path / "d", [["a", "b", "b"]] * 100), Concept("p")), set()

    class Spy(LeaceEraser):
        def fit(self, x, y, *options):
            seen.update(x[:, 0] // 3)
            return super().fit(x, y)

    def held_back(seed):
        record = fit_erasers(lambda _: Spy(), dict.fromkeys(("train", "dev", "scored"), rows), ["0"], FitSettings(seed))
        return set(record.arrays["rows/held_back/sentence"])

    hidden = held_back(0)
    assert (len(hidden), len(seen), hidden & seen) == (30, 70, set())
    assert hidden == held_back(0) != held_back(1)


def test_too_few_sentences_to_test_an_erasure(tmp_path):
    rows = Rows.join(*planted(tmp_path / "d", [["a", "b"]] * 20), Concept("p"))
    with pytest.raises(ProbelineError, match="only 6 different held_back"):
        fit_erasers(lambda _: LeaceEraser(), dict.fromkeys(("train", "dev", "scored"), rows), ["0"], FitSettings())
