"""The labelled spans and pairs of a sentence."""

from probeline.corpus.annotation import Annotation
from probeline.corpus.sentence import ROOT, Edge, column_named
from probeline.seeds import uniform

PARTS = {"span": 1, "pair": 2}


def edges_of(annotation: Annotation, sentence: int, property: str, rows: str) -> list[Edge]:
    """The sentence's labelled spans or pairs. `ner=PER` gives the labels "PER" and "not PER"."""
    name, equals, wanted = property.partition("=")
    structure = annotation["structure"][sentence] or {"edges": {}, "heads": None}
    if structure["heads"]:
        edges = _arcs(name, structure["heads"], annotation["labels"][sentence]["deprel"], annotation["words"][sentence])
    else:
        edges = [Edge(*edge) for edge in structure["edges"].get(column_named(name, structure["edges"]), [])]
    return [
        Edge(spans, f"not {wanted}" if equals and label != wanted else label)
        for spans, label in edges
        if len(spans) == PARTS[rows]
    ]


def _arcs(property: str, heads: list[int | None], relations: list[str | None], words: list[str]) -> list[Edge]:
    """A head and its dependent. For `arc`, each dependent also comes with one other word, fixed by the text."""
    edges, text = [], " ".join(words)
    for word, head in enumerate(heads):
        if head is None or head == ROOT:
            continue
        found = {head: relations[word]}
        if property == "arc":
            others = [other for other in range(len(heads)) if other not in (word, head)]
            found = {head: "yes", others[int(uniform(0, text, word) * len(others))]: "no"} if others else {}
        edges += [
            Edge([(start, start + 1), (word, word + 1)], label) for start, label in sorted(found.items()) if label
        ]
    return edges
