"""What is stored of a split: its text, and its labels. docs/formats.md describes both."""

from collections.abc import Mapping
from typing import Any

from typing_extensions import TypedDict

from probeline.corpus.sentence import Chat, Labels, Sentence


class Origin(TypedDict, total=False):
    """What every file that is read from a dataset says of where it came from."""

    sha256: str | None
    checksums: dict[str, str]
    remarks: list[str]
    provenance: Mapping[str, object]


class Overlap(TypedDict, total=False):
    """How many of a scored split's sentences a fit has seen, or another group has too."""

    sentences: int
    seen: int
    repeated: int
    scored: bool


class Annotation(Origin, total=False):
    """The content of a split's labels file. Each list has one entry for each sentence."""

    split: str
    text: str
    """A digest of the sentences, which a dump of them shares."""
    words: list[list[str]]
    texts: list[int]
    labels: list[Labels]
    structure: list[Any]
    clusters: list[int]
    groups: list[str]
    """The names of the `split_by` groups, in the order of their numbers."""
    read: list[list[int]]
    """For conversations, the words that are read. There are none before a reply."""
    decimal_signs: dict[str, str]
    left_out: list[int]
    """Not stored: the sentences that do not serve in the role that this split has."""
    overlap: Overlap
    """Not stored."""
    rival: tuple[str, bool]
    """Not stored: the property within whose strata an erasure is repeated, and whether it is a quantity."""


class StoredText(Origin, total=False):
    """The content of a split's text file."""

    split: str
    text: str
    sentences: list[Any]
    numbers: list[int]
    """Each sentence's place among all that the files hold."""
    source_lengths: list[int]
    source_counts: list[int]


def sentences_in(text: StoredText) -> list[Sentence]:
    return [
        Sentence(written, words, spans, Chat(*chat[0]) if chat else None)
        for written, words, spans, *chat in text["sentences"]
    ]
