"""Put a list of words together as the text was written."""

import re
from collections.abc import Sequence
from itertools import pairwise

from probeline.corpus.sentence import Sentence

_UNSPACED = re.compile(
    "["
    "\u0e00-\u109f"  # Thai, Lao, Tibetan, Myanmar
    "\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9ff\uaa60-\uaadf"  # Khmer, Tai, Balinese, Javanese
    "\u2e80-\u312f\u3190-\u31ff\u3400-\ua4cf\uf900-\ufaff\U00020000-\U000323af"  # Han, kana, their punctuation, Yi
    "\uff01-\uff9f"  # full-width and half-width forms
    "]"
)
_HANGUL = re.compile("[\u1100-\u11ff\uac00-\ud7af]")


def as_written(words: list[str], text: str | None = None) -> Sentence:
    """Join the words with the spacing of `text` if they spell it, and otherwise with their script's usual spacing."""
    gaps = gaps_in(text or "", words)
    return Sentence.from_tokens([(word, [word]) for word in words], usual_gaps(words) if gaps is None else gaps)


def gaps_in(text: str, forms: Sequence[str]) -> list[str] | None:
    """The whitespace between each two forms. None if the text is not just these forms."""
    gaps, end = [], 0
    for form in forms:
        start = text.find(form, end)
        if start < 0 or text[end:start].strip():
            return None
        gaps.append(text[end:start])
        end = start + len(form)
    return None if text[end:].strip() else gaps[1:]


def usual_gaps(forms: Sequence[str]) -> list[str]:
    """A space between adjacent forms, except in scripts written without spaces and next to a whitespace form."""
    unspaced = [bool(_UNSPACED.search(form)) for form in forms]
    if not any(unspaced) or any(map(_HANGUL.search, forms)):  # Korean has spaces, also around its Han characters
        return ["" if left.isspace() or right.isspace() else " " for left, right in pairwise(forms)]
    by_character = all(len(form) == 1 for form in forms)
    foreign = sum(any(map(str.isalpha, form)) and not native for form, native in zip(forms, unspaced, strict=True))
    quoted = foreign > sum(unspaced) and not by_character  # a few unspaced words in a spaced sentence

    def gap(left: str, right: str) -> str:
        natives = sum(bool(_UNSPACED.match(sign)) for sign in (left[-1], right[0]))
        if natives == 2 or by_character or left.isspace() or right.isspace():
            return ""
        return " " if quoted or (not natives and (left[-1] + right[0]).isalnum()) else ""

    return [gap(left, right) for left, right in pairwise(forms)]
