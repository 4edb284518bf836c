"""Tokenise a sentence and align its pieces with its words, by character offsets."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError


class Pieces(NamedTuple):
    ids: list[int]
    """The sentence's token ids, without special tokens."""
    owners: list[int]
    """For each piece, the word whose label it inherits."""
    of_word: list[list[int]]
    """For each word, the pieces that spell it, without bare spaces. A word can have no piece, or share a piece."""


class Aligner:
    def __init__(self, tokenizer: Any, embeddings: int | None = None) -> None:
        """`embeddings` is the model's number of embeddings. Added tokens may lie beyond it, if they are never fed."""
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ProbelineError("its tokenizer gives no character offsets. Use a model with a tokenizer.json.")
        # A private copy without the post-processor, whose trimming of offsets can swallow a short first word.
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.post_processor = None
        self._backend.encode_special_tokens = True
        self._special = dict(zip(tokenizer.all_special_ids, tokenizer.all_special_tokens, strict=True))
        self._size = size = min(embeddings or len(tokenizer), len(tokenizer))
        self._added = {*self._backend.get_added_tokens_decoder(), *self._special}
        if not self._added.issuperset(range(size, len(tokenizer))):
            raise ProbelineError("its tokenizer has more tokens than it has embeddings. Use its own tokenizer.")
        mask, pad = (
            token if (token or 0) < size else None for token in (tokenizer.mask_token_id, tokenizer.pad_token_id)
        )
        self.mask_id: int | None = mask
        unknown = getattr(self._backend.model, "unk_token", None)
        self.unknown_id: int | None = self._backend.token_to_id(unknown) if unknown else tokenizer.unk_token_id
        self._is_space = cache(lambda token: not self._backend.decode([token], False).replace("▁", " ").strip())
        self.pad_id: int = pad or 0
        if self._backend.get_vocab_size() <= len(self._special) + 2:
            raise ProbelineError("its tokenizer files are missing. Save the tokenizer into the model's folder.")
        normaliser = self._backend.normalizer
        self.lowercases: bool = normaliser is not None and "A" not in normaliser.normalize_str("A")

        framed = tokenizer("a", return_special_tokens_mask=True)
        content = [place for place, special in enumerate(framed["special_tokens_mask"]) if not special]
        self.prefix: list[int] = framed["input_ids"][: content[0]]
        self.suffix: list[int] = framed["input_ids"][content[-1] + 1 :]
        openers = [token for token in (tokenizer.bos_token_id, tokenizer.eos_token_id) if token is not None]
        self.start: list[int] = self.prefix or openers[:1]
        """The tokens from which a causal model predicts a text's first piece."""

    @cached_property
    def ordinary_ids(self) -> np.ndarray:
        """The ids of the vocabulary's pieces that are neither special nor added tokens."""
        return np.setdiff1d(np.arange(self._size), list(self._added))

    def align(self, sentence: Sentence) -> Pieces:
        pieces = Pieces([], [], [[] for _ in sentence.spans])
        # A word of whitespace alone has no piece.
        written = [word for word, span in enumerate(sentence.spans) if sentence.text[slice(*span)].strip()]
        if not written:
            return pieces
        spans = [sentence.spans[word] for word in written]
        ends = [end for _, end in spans]
        for token, start, end in self._tokenise(sentence.text):
            first = min(bisect_right(ends, start), len(ends) - 1)
            overlaps = {}
            for place in range(first, len(ends)):
                if (overlap := min(end, ends[place]) - max(start, spans[place][0])) <= 0:
                    break
                overlaps[written[place]] = overlap
            # A piece between two words belongs to the following word.
            overlaps = overlaps or {word: 0 for word, span in zip(written, spans, strict=True) if span == spans[first]}
            # SentencePiece gives a bare space the offsets of the next letter, so the token is checked as well.
            if not (self._is_space(token) or sentence.text[start:end].isspace()):
                for word in overlaps:
                    pieces.of_word[word].append(len(pieces.ids))
            pieces.owners.append(max(overlaps, key=overlaps.__getitem__))
            pieces.ids.append(token)
        return pieces

    def align_words(self, sentence: Sentence) -> Pieces:
        """Align the sentence as if there were a space between all its words."""
        return self.align(Sentence.from_words(sentence.words))

    def align_bare(self, sentence: Sentence) -> Pieces:
        """Tokenise each word directly by the vocabulary, with no split at punctuation, as structural-probes does."""
        pieces = Pieces([], [], [[] for _ in sentence.words])
        for word, form in enumerate(sentence.words):
            for token in (token for part in form.split() for token in self._backend.model.tokenize(part)):
                pieces.of_word[word].append(len(pieces.ids))
                pieces.owners.append(word)
                pieces.ids.append(token.id)
        return pieces

    def _tokenise(self, text: str) -> Iterator[tuple[int, int, int]]:
        encoding = self._backend.encode(text, add_special_tokens=False)
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            # SentencePiece vocabularies list "</s>" as an ordinary piece too, so it is spelled out here.
            if token in self._special and text[start:end].strip() == self._special[token]:
                for character in self._special[token]:
                    yield from ((piece.id, start, end) for piece in self._backend.model.tokenize(character))
            else:
                yield token, start, end
