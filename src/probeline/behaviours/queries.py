"""The questions to a model that make up the score of a text."""

from collections.abc import Iterable, Sequence

from probeline.corpus.sentence import Sentence
from probeline.models.alignment import Pieces
from probeline.models.model import LanguageModel
from probeline.models.scoring import FramedText, Query

SAME_PIECES = "the model sees the same pieces in two of the sentences"


class Unscorable(Exception):
    """An item cannot be scored. The message says why it is skipped."""


def pieces_of(model: LanguageModel, text: str) -> Pieces:
    sentence = Sentence.from_text(text)
    if not sentence.words or not (pieces := model.aligner.align(sentence)).ids:
        raise Unscorable("a sentence is empty")
    return pieces


def span_pieces(
    model: LanguageModel, text: str, start: int, end: int, with_space: bool = True
) -> tuple[list[int], list[int]]:
    """The ids of `text`, and the places among them of the characters from `start` to `end`.

    A bare space that opens them is part of their probability, and no part of their vector.
    """
    before = (0, len(text[:start].rstrip()))
    spans = [span for span in (before, (start, end), (end, len(text))) if span[0] < span[1]]
    pieces = model.aligner.align(Sentence(text, [text[slice(*span)] for span in spans], spans))
    if start == end or not (places := pieces.of_word[word := spans.index((start, end))]):
        raise Unscorable("the tokenizer turns the word into no piece")
    owned = [place for place, owner in enumerate(pieces.owners) if owner == word and with_space]
    return pieces.ids, sorted({*places, *owned})


def enclosed(model: LanguageModel, before: Sequence[int], ids: Sequence[int], after: Sequence[int] = ()) -> FramedText:
    whole = (*before, *ids, *after)
    if len(whole) > model.window + len(model.aligner.prefix + model.aligner.suffix):
        raise Unscorable("a text is longer than the model's window")
    return FramedText(whole, (*range(len(before)), *range(len(whole) - len(after), len(whole))))


def framed(model: LanguageModel, ids: Sequence[int]) -> FramedText:
    """Put the pieces between the model's own special tokens."""
    return enclosed(model, model.aligner.prefix, ids, model.aligner.suffix)


def masked(model: LanguageModel, ids: Sequence[int], place: int, also: Iterable[int] = ()) -> Query:
    """Ask for the piece at `place`, while it and the pieces at `also` are masked."""
    assert model.aligner.mask_id is not None
    hidden = list(ids)
    for position in (place, *also):
        hidden[position] = model.aligner.mask_id
    return Query(framed(model, hidden), len(model.aligner.prefix) + place, ids[place])


def causal(model: LanguageModel, ids: Sequence[int]) -> list[Query]:
    """Ask for every piece, including the first, given one start token and the pieces before it."""
    start = model.aligner.start
    text = enclosed(model, start, ids[:-1])
    return [Query(text, len(start) - 1 + place, piece) for place, piece in enumerate(ids)]


def causal_as_published(model: LanguageModel, ids: Sequence[int]) -> list[Query]:
    """Ask as the published code does.

    Where the tokenizer adds no start token (GPT-2), only the first piece is conditioned on one.
    """
    if model.aligner.prefix:
        return causal(model, ids)
    text = enclosed(model, [], ids[:-1])
    return causal(model, ids[:1]) + [Query(text, place, piece) for place, piece in enumerate(ids[1:])]


def likelihood(model: LanguageModel, ids: Sequence[int]) -> list[Query]:
    """Make one query for each piece.

    They give a causal model's log-likelihood, or a masked model's pseudo-log-likelihood.
    """
    return causal(model, ids) if model.kind == "causal" else [masked(model, ids, place) for place in range(len(ids))]
