"""Which sentences belong together: those of a `split_by` group, or else a text and its copies.

Such a unit stays whole in every split and fold, and is what an interval resamples.
"""

import hashlib
import unicodedata
from collections.abc import Hashable, Iterable, Sequence

_INVISIBLE = [code for code in range(0x10000) if unicodedata.category(chr(code)) in ("Cc", "Cf")]
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_PLAIN = str.maketrans("‘’“”", "''\"\"") | dict.fromkeys([*_INVISIBLE, *_VARIATION_SELECTORS])


def text_id(text: str) -> int:
    """A number that copies share. They may differ in case, spacing, invisible characters, quotes and Unicode form."""
    plain = "".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN).split())
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=8).digest(), signed=True)


def numbered(names: Iterable[Hashable]) -> list[int]:
    """Each name's number from 0, in the order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(name, len(numbers)) for name in names]


def units_of(texts: Sequence[str], groups: Sequence[str] | None = None) -> list[int]:
    """The unit of each sentence. With `groups`, copies are ignored, since a stock phrase would merge all groups."""
    return numbered(groups or map(text_id, texts))
