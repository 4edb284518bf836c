"""Seeded damage to each parser's sample, and random corpora written in each format."""

import csv
import io
import json

import pytest
from damage import SEEDS, check, parsers
from hypothesis import given
from hypothesis import strategies as st
from samples import SAMPLES, corpus_of

SIGNS = st.sampled_from([*"\t\n ,;\"'#_()[]{}*-.:0129|=\\&!", "\ufeff", "\0", "\\ud800", "²", "\x85", "null", "1e999"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damage")


@pytest.mark.parametrize("parser", parsers())
@given(data=st.data())
@pytest.mark.slow
def test_a_damaged_file_reads_consistently_or_gives_our_error(parser, folder, data):
    text = data.draw(st.sampled_from([SAMPLES[parsers()[parser][0]]] * 5 + SEEDS))
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        text = (
            text[:start]
            + "".join(data.draw(st.lists(SIGNS, max_size=2)))
            + text[start + data.draw(st.integers(0, 5)) :]
        )
    check(parser, text.encode(), folder)


def _csv(rows, sign):
    csv.writer(file := io.StringIO(), delimiter=sign).writerows([["tokens", "tag"], *rows])
    return file.getvalue()


WRITERS = {
    "conllu": lambda own: "\n".join(
        "".join(f"{n}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n" for n, (word, tag) in enumerate(one, 1)) for one in own
    ),
    "columns": lambda own: "\n".join("".join(f"{word}\t{tag}\n" for word, tag in one) for one in own),
    "csv": lambda own: _csv([[repr(list(part)) for part in zip(*one, strict=True)] for one in own], ";"),
    "jsonl": lambda own: "\n".join(
        json.dumps(dict(zip(("tokens", "tag"), zip(*one, strict=True), strict=True))) for one in own
    ),
}
WORDS = st.text("aé#_,;\"'[]\\=1猫", min_size=1, max_size=4) | st.sampled_from(["None", "NA", "nan"])


@pytest.mark.parametrize("format", WRITERS)
@given(
    st.lists(
        st.lists(st.tuples(WORDS, st.sampled_from(["NA", "None", "a,b"])), min_size=2, max_size=4),
        min_size=1,
        max_size=4,
    )
)
def test_any_words_and_labels_come_back(format, folder, sentences):
    sentences = [[("first", "NA"), ("words", "NA")], *sentences]
    (path := folder / "written").write_bytes(WRITERS[format](sentences).encode())
    keys = {"columns": {"word": 1, "tag": 2}} if format == "columns" else {}
    corpus, name = corpus_of(path, format=format, **keys), "upos" if format == "conllu" else "tag"
    assert [list(zip(sentence.words, labels[name], strict=True)) for sentence, labels in corpus] == sentences
