"""How much of a text a tokenizer does not know. All unknown pieces look alike to the model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.alignment import Aligner

MOST_UNKNOWN = 20  # per cent of the pieces
MOST_SENTENCES = 5000  # a longer text is sampled at even steps, down to this many


class Coverage(NamedTuple):
    pieces: int
    unknown: int

    @classmethod
    def of_pieces(cls, aligner: Aligner, sequences: Iterable[Sequence[int]]) -> "Coverage":
        pieces = [piece for sequence in sequences for piece in sequence]
        return cls(len(pieces), sum(piece == aligner.unknown_id for piece in pieces))

    @classmethod
    def of_text(cls, aligner: Aligner, sentences: Sequence[Sentence]) -> "Coverage":
        """Measure the coverage of a text.

        A bare space is always known, so it does not count. A word that the tokenizer drops is one unknown piece.
        """
        sequences, dropped, rendered = [], 0, 0
        for sentence in sentences[:: 1 + (len(sentences) - 1) // MOST_SENTENCES or 1]:
            pieces = aligner.align(sentence)
            if sentence.chat:
                sequences.append(pieces.ids)
                continue
            rendered += any(token in sentence.text for token in aligner.template_tokens)
            sequences.append([pieces.ids[place] for place in set().union(*pieces.of_word)])
            dropped += sum(
                word.isalnum() and not places for word, places in zip(sentence.words, pieces.of_word, strict=True)
            )
        if rendered > len(sequences) / 2:
            raise ProbelineError(
                f"most texts hold tokens of the model's chat template ({', '.join(aligner.template_tokens[:2])}), "
                "which would be spelt out as ordinary text. Give the dataset `rendered: true`."
            )
        found = cls.of_pieces(aligner, sequences)
        return cls(found.pieces + dropped, found.unknown + dropped)

    @property
    def share(self) -> float:
        """The share of unknown pieces, in per cent."""
        return 100 * self.unknown / max(self.pieces, 1)

    def require_readable(self) -> None:
        if self.share > MOST_UNKNOWN:
            raise ProbelineError(
                f"the model cannot read this text: {self.unknown:,} of {self.pieces:,} pieces ({self.share:.0f}%) are "
                f"unknown to its tokenizer, and the limit is {MOST_UNKNOWN}%. Use a model for this language and script."
            )
