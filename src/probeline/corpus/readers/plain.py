"""Read plain text, one text a line, for training and for the held-out loss."""

from collections.abc import Iterator

from probeline.corpus.sentence import Labels, Sentence, lines_of


def read(text: str, name: str) -> Iterator[tuple[Sentence, Labels]]:
    return ((Sentence.from_text(line.strip()), {}) for line in lines_of(text, name) if line.strip())
