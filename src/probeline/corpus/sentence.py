"""A sentence as a model is fed it, and its labels."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from probeline import limits
from probeline.corpus.class_names import class_name
from probeline.errors import ProbelineError

Labels = dict[str, list[str | None]]
"""For each property, a label for each word; None where the word does not carry it.

A label of the whole sentence is given to each of its words.
"""


class Edge(NamedTuple):
    spans: list[tuple[int, int]]
    """One or two, each its first word and the one after its last."""
    label: str


class Structured(Labels):
    """Labels of words, with what else a sentence is annotated with. Each class gets its one spelling."""

    def __init__(
        self, labels: Labels, edges: dict[str, list[Edge]] | None = None, heads: list[int | None] | None = None
    ) -> None:
        """`edges` are by property. `heads` are places from 0; the root's is ROOT, and an unknown one None."""
        super().__init__(with_class_names(labels))
        self.as_written = labels
        spelt = {
            name: [Edge(spans, class_name(label)) for spans, label in found] for name, found in (edges or {}).items()
        }
        self.structure: dict[str, Any] = {"edges": spelt, "heads": heads}


def with_class_names(labels: Labels) -> Labels:
    return {name: [label and class_name(label) for label in values] for name, values in labels.items()}


ROOT = -1
# Python's \w leaves out combining marks, which are the vowels of many scripts.
_MARKS = "".join(chr(code) for code in range(0x300, 0x10000) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(rf"[\w{_MARKS}]+(?:['’\u200c\u200d-][\w{_MARKS}]+)*|\S")


class Chat(NamedTuple):
    """What makes a text a conversation."""

    messages: list[tuple[str, int, int]]
    """Each message's role, and its characters in the text. A text that is rendered already has the role ""."""
    read: list[int] | None
    """The words that give rows, or None if only the last token before the reply does."""


class Sentence(NamedTuple):
    text: str
    words: list[str]
    spans: list[tuple[int, int]]
    """Each word's characters in `text`. Words that cannot be told apart in a token share its span."""
    chat: Chat | None = None

    @property
    def stored(self) -> tuple[Any, ...]:
        """Its fields, as a text file holds them."""
        return self[: 3 + bool(self.chat)]

    @property
    def heard(self) -> str:
        """The text up to the last word that is read. Conversations that share it give a causal model the same rows."""
        return self.text[: self.spans[self.chat.read[-1]][1]] if self.chat and self.chat.read else self.text

    @classmethod
    def from_tokens(cls, tokens: list[tuple[str, list[str]]], gaps: Sequence[str] | None = None) -> "Sentence":
        """Each token is its written form and the words in it: ("don't", ["do", "n't"]).

        `gaps` stand between the tokens, and are spaces by default.
        """
        text, spans = "", []
        for (form, words), gap in zip(tokens, ["", *([" "] * len(tokens) if gaps is None else gaps)], strict=False):
            start = len(text) + len(gap)
            text += gap + form
            if "".join(words).lower() == form.lower() and sum(map(len, words)) == len(form):
                for word in words:
                    spans.append((start, start + len(word)))
                    start += len(word)
            else:
                spans += [(start, len(text))] * len(words)
        return cls(text, [word for _, words in tokens for word in words], spans)

    @classmethod
    def from_words(cls, words: list[str]) -> "Sentence":
        """Make a sentence with a space between neighbouring words, whatever their script."""
        return cls.from_tokens([(word, [word]) for word in words])

    @classmethod
    def from_text(cls, text: str) -> "Sentence":
        """Running text, fed as written. Each punctuation mark is a word, unless it joins two parts of one."""
        found = list(_WORD.finditer(text))
        return cls(text, [word[0] for word in found], [word.span() for word in found])

    def stripped(self) -> "Sentence":
        lead = len(self.text) - len(self.text.lstrip())
        return Sentence(self.text.strip(), self.words, [(start - lead, end - lead) for start, end in self.spans])


def plain(sentence: Sentence, purpose: str) -> Sentence:
    if sentence.chat:
        raise ProbelineError(f"{purpose} needs plain text, and this dataset holds conversations. Name another.")
    return sentence


Corpus = list[tuple[Sentence, Labels]]
Row = tuple[str, dict[str, Any]]
"""A table's row: its place for messages, and its cells by column."""


def column_named(name: str, columns: Collection[str]) -> str | None:
    """Find the column with that name, or else the only one that differs in case or in how its accents are stored."""
    if name in columns:
        return name
    alike = [column for column in columns if _folded(column) == _folded(name)]
    return alike[0] if len(alike) == 1 else None


@lru_cache(maxsize=1 << 12)
def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def lines_of(text: str, name: str) -> list[str]:
    # Not splitlines(), which also breaks at characters that can stand inside a word.
    lines = re.split(r"\r\n?|\n", text)
    if (longest := max(map(len, lines))) > limits.LINE:
        raise ProbelineError(
            f"{name}, line {1 + [*map(len, lines)].index(longest)} has {longest:,} characters, and the limit is "
            f"{limits.LINE:,}. Check the `format`, or break the text into sentences."
        )
    return lines
