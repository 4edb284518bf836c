"""Which sentences belong together: those of a `split_by` group, or else a text and its copies.

Such a unit stays whole in every split and fold, and is what an interval resamples.
"""

import hashlib
import unicodedata
from collections.abc import Hashable, Iterable, Sequence


def text_id(text: str) -> int:
    """A number that copies share. They may differ in case, spacing and Unicode form, which many models cannot see."""
    plain = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=8).digest(), signed=True)


def numbered(names: Iterable[Hashable]) -> list[int]:
    """Each name's number from 0, in the order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(name, len(numbers)) for name in names]


def units_of(texts: Sequence[str], groups: Sequence[str] | None = None) -> list[int]:
    """The unit of each sentence. Copies never join two groups: a stock phrase would join them all."""
    return numbered(groups or map(text_id, texts))
