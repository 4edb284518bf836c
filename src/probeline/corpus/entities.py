"""Entities from tags in the BIO, BIOES, BILOU and IO schemes."""

import re
from collections.abc import Collection, Sequence

from probeline.corpus.sentence import Edge, Labels, Structured

PREFIXED = re.compile(r"[BIESLU]-(.+)")


def are_entity_tags(tags: Collection[str | None]) -> bool:
    return bool(inside_tags := {*tags} - {"O", None}) and all(PREFIXED.fullmatch(str(tag)) for tag in inside_tags)


def with_entities(labels: Labels, tagged: Collection[str]) -> Structured:
    """Spans for each `tagged` property. `ner` also becomes the entity's type, and `ner_tag` keeps the tag."""
    edges = {name: _entities(labels[name]) for name in tagged}
    for name in (name for name in tagged if name.lower() == "ner"):
        types = [found[1] if (found := PREFIXED.fullmatch(tag or "")) else tag for tag in labels[name]]
        labels = {"ner_tag": labels[name]} | labels | {name: types}
    return Structured(labels, edges)


def _entities(tags: Sequence[str | None]) -> list[Edge]:
    """The entity spans. Without B, E or S tags, adjacent words of the same type form one entity."""
    found: list[Edge] = []
    open_type = None
    for word, tag in enumerate(tag or "O" for tag in tags):
        prefix, kind = (tag[0], tag[2:]) if PREFIXED.fullmatch(tag) else ("I", tag)
        if tag != "O":
            start = found.pop().spans[0][0] if kind == open_type and prefix in "IEL" else word
            found.append(Edge([(start, word + 1)], kind))
        open_type = kind if tag != "O" and prefix in "BI" else None
    return found
