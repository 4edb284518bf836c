"""Match a file's vectors with a split's sentences. Whatever does not add up is refused."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from probeline.corpus.annotation import StoredText, sentences_in
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.alignment import Aligner, Pieces
from probeline.models.given.files import Flat, Numbered
from probeline.models.selection import Selection

UNKNOWN_TOKEN = -1


class Match(NamedTuple):
    pieces: Pieces
    vectors: Callable[[], Any]
    """Returns the vectors as (layers, vectors, width), or as (vectors, width)."""
    before: int = 0
    """The number of vectors that belong to start tokens."""


def _by_word(sentence: Sentence) -> Pieces:
    places = range(len(sentence.words))
    return Pieces([UNKNOWN_TOKEN] * len(places), list(places), [[place] for place in places])


def _quoted(sentence: Sentence) -> str:
    text = " ".join(sentence.words)
    return f"'{text[:60]}{'...' * (len(text) > 60)}'"


def match(file: Numbered | Flat, format: str, vectors: str, text: StoredText, aligner: Aligner | None) -> list[Match]:
    """Match each sentence with its vectors.

    `text` is a split's text file, which knows its sentences' places among those that were read.
    """
    sentences, numbers, lengths = sentences_in(text), text["numbers"], text["source_lengths"]
    if isinstance(file, Flat):
        _require_counts(file, text, vectors)
        starts = np.cumsum([0, *(lengths if vectors == "word" else [1] * len(lengths))])
        parts = (partial(file.vectors, *starts[number : number + 2]) for number in numbers)
        return [Match(_by_word(sentence), part) for sentence, part in zip(sentences, parts, strict=True)]
    if format == "neurox" or file.has_text:
        numbers = _by_text(file, sentences, numbers)
    else:
        _require_counts(file, text, "sentence")
    ways = [aligner.align_words, aligner.align_bare] if aligner else [_by_word]
    frame = (len(aligner.prefix), len(aligner.suffix)) if aligner else (0, 0)
    attempts = []
    for way in ways:
        attempts.append(list(_counted(file, sentences, numbers, way, *frame)))
        if len(attempts[-1]) == len(sentences):
            return attempts[-1]
    way, place = max(zip(ways, map(len, attempts), strict=True), key=lambda attempt: attempt[1])
    units = "pieces, with start and end tokens" if aligner else "words"
    fix = "`tokenizer`" if aligner else "`vectors` (BERT's files hold pieces)" if format == "structural" else "words"
    name, number = file.place(numbers[place])
    raise ProbelineError(
        f"{name} has {file.sentence(numbers[place]).shape[-2]} vectors for sentence {number}, but "
        f"{_quoted(sentences[place])} has {len(way(sentences[place]).ids) + sum(frame)} {units}. "
        f"Check the {fix}, and that this is the text that it was made from."
    )


def _require_counts(file: Numbered | Flat, text: StoredText, unit: str) -> None:
    """There must be an entry for each word or sentence: of the whole dataset, or else of each of its files."""
    lengths, is_whole = np.array(text["source_lengths"]), len(file.counts) == 1
    parts = [lengths] if is_whole else np.split(lengths, np.cumsum(text["source_counts"])[:-1])
    for (name, count), part in zip(file.counts.items(), parts, strict=True):
        if count != (needed := part.sum() if unit == "word" else len(part)):
            empty = int((part == 0).sum()) if unit == "sentence" else 0
            raise ProbelineError(
                f"{name} has {count:,} {'vectors' if isinstance(file, Flat) else 'sentences'}, "
                f"but {'the dataset' if is_whole else 'its data file'} has {needed:,} {unit}s. "
                "Save one for each, in the file's order, and check that this is the text that it was made from."
                + f" Rows with an empty text count too ({empty:,} here), and theirs are not read."
                * bool(empty)
            )


def _counted(
    file: Numbered,
    sentences: Sequence[Sentence],
    numbers: Sequence[int],
    way: Callable[[Sentence], Pieces],
    before: int,
    after: int,
) -> Iterator[Match]:
    """Match the sentences in order, up to the first that has too many or too few vectors."""
    for sentence, number in zip(sentences, numbers, strict=True):
        pieces, stored = way(sentence), file.sentence(number)
        if stored.shape[-2] != before + len(pieces.ids) + after:
            return
        yield Match(pieces, partial(file.sentence, number), before)


def _by_text(file: Numbered, sentences: Sequence[Sentence], places: Sequence[int]) -> list[int]:
    """Match the sentences by their text.

    A repeated sentence gets the occurrence at its own place if there is one, and otherwise the first.
    """
    stored, numbers = file.texts(), []
    index = {text: number for number, text in reversed(stored.items())}
    plain = {number: re.sub(r" \(Occurrence \d+\)$", "", text) for number, text in stored.items()}
    for sentence, place in zip(sentences, places, strict=True):
        texts = [" ".join(text.split()) for text in (" ".join(sentence.words), sentence.text)]
        number = place if plain.get(place) in texts else next((index[text] for text in texts if text in index), None)
        if number is None:
            raise ProbelineError(
                f"{file.name} lacks the sentence {_quoted(sentence)}. Name the text that it was made from."
            )
        numbers.append(number)
    return numbers


def rows_of(selection: Selection, matches: Sequence[Match], part: range, whole_sentences: bool) -> np.ndarray:
    """Return the rows as (layers, rows, width). With `whole_sentences`, each sentence has just one vector."""
    rows, current, stored = [], -1, np.zeros(0)
    for row in (selection.rows[number] for number in part):
        matched, pool = matches[row.sentence], selection.settings.pool
        if row.sentence != current:
            current, stored = row.sentence, np.asarray(matched.vectors(), np.float32)
            stored = stored if stored.ndim == 3 else stored[None]
        places = [matched.before + piece for piece in (row.pieces[-1:] if pool == "last" else row.pieces)]
        rows.append(stored[:, [0] if whole_sentences or pool == "cls" else places].mean(axis=1))
    return np.stack(rows, axis=1)
