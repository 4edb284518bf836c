"""Read OntoNotes in the columns of the CoNLL-2012 shared task (`*.gold_conll`)."""

import re

from probeline.corpus.readers.brackets import constituents, phrase_labels, unescape
from probeline.corpus.sentence import Edge, Labels, Sentence, Structured, lines_of
from probeline.corpus.spacing import as_written
from probeline.corpus.tags import add_coarse_tags
from probeline.errors import ProbelineError

_WORD, _TAG, _PARSE, _ENTITY = 3, 4, 5, 10


def read(text: str, name: str) -> list[tuple[Sentence, Labels]]:
    corpus, block = [], []
    for number, line in enumerate([*lines_of(text, name), ""], 1):
        if line.strip() and not line.startswith("#"):
            block.append((f"{name}, line {number}", line.split()))
        elif block:
            corpus.append(_sentence(block))
            block = []
    add_coarse_tags([labels for _, labels in corpus])
    return corpus


def _sentence(block: list[tuple[str, list[str]]]) -> tuple[Sentence, Labels]:
    entities: list[str | None] = []
    inside = None
    for place, fields in block:
        if len(fields) <= _ENTITY:
            raise ProbelineError(f"{place}: CoNLL-2012 has 12 or more columns, not {len(fields)}. Check the `format`.")
        if fields[_WORD] == "[WORD]":
            raise ProbelineError(f"{place}: this is a skeleton without words. Make *.gold_conll files from it first.")
        match = re.fullmatch(r"(?:\((\w+))?\*?(\))?", fields[_ENTITY])
        if not match or (match[1] and inside) or (match[2] and not (match[1] or inside)):
            raise ProbelineError(f"{place}: '{fields[_ENTITY]}' does not fit here. Write entities as (ORG*, * and *).")
        inside = match[1] or inside
        entities.append(inside or "O")
        inside = None if match[2] else inside
    if inside:
        raise ProbelineError(f"{block[-1][0]}: the sentence ends inside an entity. Close it with *).")
    rows = [fields for _, fields in block]
    # Words that the treebank did not parse have the tag XX, and no phrases to speak of.
    parsed = any(row[_TAG] != "XX" for row in rows)
    labels: Labels = {"ner": entities, "xpos": [row[_TAG] if parsed else None for row in rows]}
    edges = {"ner": _bracketed([row[_ENTITY] for row in rows])}
    if parsed:
        if (bits := "".join(row[_PARSE] for row in rows)).count("(") != bits.count(")"):
            raise ProbelineError(f"{block[0][0]}: the tree of the sentence that starts here is not closed. Balance it.")
        edges["phrase"] = constituents(_bracketed([row[_PARSE] for row in rows]))
        labels |= phrase_labels(["(" in row[_PARSE] for row in rows], [")" in row[_PARSE] for row in rows])
    # Transcribed speech writes its punctuation as /. and /?
    words = [re.sub(r"^/(?=[.?-]$)", "", unescape(row[_WORD])) for row in rows]
    return as_written(words), Structured(labels, edges)


def _bracketed(column: list[str]) -> list[Edge]:
    """The spans of a column such as (S(NP* *) *), in the order in which they close."""
    opened, closed = [], []
    for word, cell in enumerate(column):
        opened += [(word, label) for label in re.findall(r"\(([^(*)]+)", cell)]
        for start, label in (opened.pop() for _ in range(min(cell.count(")"), len(opened)))):
            closed.append(Edge([(start, word + 1)], label))
    return closed
