"""Spans and pairs: from each format's annotation to their rows."""

import json

import numpy as np
import pytest
from builders import sample
from test_readers import NER, ONTONOTES, TREE

from probeline.corpus.concept import Concept
from probeline.corpus.edges import edges_of
from probeline.corpus.readers import brackets, columns, conll2012, edge_probing
from probeline.errors import ProbelineError
from probeline.kinds.probe.checks import check_task
from probeline.store.dump import Dump, write_dump
from probeline.store.spans import SpanRows


def stored(corpus):
    """A labels file's content."""
    sentences, labels = zip(*corpus, strict=True)
    content = {"words": [one.words for one in sentences], "labels": labels, "clusters": list(range(len(labels)))}
    return json.loads(
        json.dumps(content | {"structure": [own.structure for own in labels], "split": "train", "text": "t"})
    )


def spans(corpus, property, rows="span"):
    return [
        (*(end for span in own for end in span), label) for own, label in edges_of(stored(corpus), 0, property, rows)
    ]


@pytest.mark.parametrize(
    "tags,expected",
    [
        ("B-A I-A B-A O I-B", [(0, 2, "A"), (2, 3, "A"), (4, 5, "B")]),
        ("I-A I-A I-B B-B O", [(0, 2, "A"), (2, 3, "B"), (3, 4, "B")]),
        ("S-A B-A E-A U-A O", [(0, 1, "A"), (1, 3, "A"), (3, 4, "A")]),
        ("ORG ORG O ORG PER", [(0, 2, "ORG"), (3, 4, "ORG"), (4, 5, "PER")]),
    ],
)
def test_entities_in_each_scheme(tags, expected):
    assert spans(columns.read("\n".join(f"w {tag}" for tag in tags.split()), "a", NER), "ner") == expected


def test_phrases_and_entities_of_trees():
    assert spans(brackets.read(TREE, "a"), "phrase") == [
        (0, 3, "NP"),
        (0, 8, "S"),
        (3, 6, "VP"),
        (4, 6, "S"),
        (5, 6, "VP"),
    ]
    corpus = conll2012.read(ONTONOTES, "a")
    assert spans(corpus, "phrase") == [(0, 3, "NP"), (0, 6, "S"), (3, 5, "VP"), (4, 5, "NP")]
    assert spans(corpus, "ner=GPE") == [(0, 3, "GPE"), (4, 5, "not GPE")]


def test_arcs_and_as_many_pairs_that_are_none():
    annotation = stored(sample("dev"))
    for number, own in enumerate(annotation["structure"]):
        heads, relations = own["heads"], annotation["labels"][number]["deprel"]
        labelled, pairs = (edges_of(annotation, number, name, "pair") for name in ("deprel", "arc"))
        assert [(a, b, label) for ((a, _), (b, _)), label in labelled] == [
            (head, word, relations[word]) for word, head in enumerate(heads) if head >= 0
        ]
        assert all(a != b and (heads[b] == a) == (label == "yes") for ((a, _), (b, _)), label in pairs)
        assert 2 * sum(label == "yes" for _, label in pairs) == len(pairs) == 2 * len(labelled)


TARGETS = [
    {"span1": [0, 3], "span2": [3, 4], "label": ["b", "a"]},
    {"span1": [1, 2], "span2": [0, 1], "label": "lost"},
    {"span1": [3, 4], "span2": [1, 3], "label": 7},
    {"span1": [0, 4], "label": "alone"},
]
EDGES = "\n".join(json.dumps({"text": "w x y z", "targets": targets}) for targets in ([], TARGETS))


def test_a_pair_is_the_means_of_its_spans_side_by_side(tmp_path):
    x, word = np.random.default_rng(0).normal(size=(7, 3)), np.array([0, 1, 2, 3, 0, 2, 3])  # one gives no piece
    index = {"sentence": np.repeat([0, 1], [4, 3]), "word": word, "token": word, "target": word}
    write_dump(tmp_path / "d", index, [{"0": x}], "float32", {"text": "t"})
    annotation = stored(edge_probing.read(EDGES, "a"))
    rows = SpanRows.join(Dump(tmp_path / "d"), annotation, Concept("label", rows="pair"))
    assert (list(rows.labels), rows.forms) == (["a,b", "7"], ["z", "x y"])
    np.testing.assert_allclose(rows.read("0"), [np.r_[x[4:6].mean(0), x[6]], np.r_[x[6], x[5]]], atol=1e-6)
    last = rows.where(np.array([False, True]))
    assert (last.read("0") == rows.read("0")[1:]).all() and last.identity("r")["r/stop2"] == 3
    alone = SpanRows.join(Dump(tmp_path / "d"), annotation, Concept("label", rows="span"))
    np.testing.assert_allclose(alone.read("0"), [x[4:].mean(0)], atol=1e-6)


@pytest.mark.parametrize(
    "line,message",
    [
        ("{", "not one JSON"),
        ('{"targets": []}', "no `text`"),
        ('{"text": "a"}', "no list of `targets`"),
        ('{"text": "a", "targets": [{"span1": [0, 1]}]}', "lacks `span1` or `label`"),
        ('{"text": "a", "targets": [{"span1": [0, 2], "label": 0}]}', "the text has 1 words"),
    ],
)
def test_a_bad_edge_file(line, message):
    with pytest.raises(ProbelineError, match=f"a, line 3: .*{message}"):
        list(edge_probing.read(f"{EDGES}\n{line}", "a"))


@pytest.mark.parametrize(
    "targets,property,task,rows,message",
    [
        (TARGETS[:3], "label", "classes", "span", "Write `rows: pair`"),
        (TARGETS, "label", "classes", "span", "has one class"),
        (TARGETS, "label=lots", "classes", "pair", "Did you mean 'lost'"),
        (TARGETS, "tree", "trees", "word", "has a whole tree"),
    ],
)
def test_data_that_cannot_serve_the_task(targets, property, task, rows, message):
    annotation = stored(edge_probing.read(json.dumps({"text": "w x y z", "targets": targets}), "a"))
    with pytest.raises(ProbelineError, match=message):
        check_task({"train": annotation}, property, task, rows, [])
