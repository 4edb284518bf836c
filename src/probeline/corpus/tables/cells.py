"""What a table's cell holds: a label, or a list as JSON, Python or NumPy writes it."""

import ast
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any

_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d[\d.]*+"""
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def text_of(value: Any) -> str | None:
    """The cell as text, or None if it is empty. "None" and "NA" are ordinary texts."""
    match value:
        case None | dict():
            return None
        case bool():
            return str(value).lower()
        case float():
            return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
        case list():
            return (
                ",".join(sorted(text for item in value if not isinstance(item, list) and (text := text_of(item))))
                or None
            )
    return str(value).strip() or None


def list_of(value: Any) -> list[Any] | None:
    if not isinstance(value, str):
        return value if isinstance(value, list) else None
    if (text := value.strip())[:1] + text[-1:] != "[]":
        return None
    with suppress(*_UNREADABLE):
        return _plain(json.loads(text))
    with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
        # Parse each item alone: NumPy writes no commas, and Python would concatenate adjacent strings.
        if re.fullmatch(rf"\[\s*+(?:(?:{_ITEM})[\s,]*+)*+\]", text):
            return _plain([ast.literal_eval(item) for item in re.findall(_ITEM, text)])
        if re.match(r"\[\s*[(\[{]", text) and isinstance(nested := ast.literal_eval(text), list):
            return _plain(nested)
    return None


def _plain(items: list[Any]) -> list[Any]:
    """Turn tuples into lists. Raises ValueError if a text holds a NUL or a lone surrogate."""
    if b"\\u0000" in (data := json.dumps(items, ensure_ascii=False).encode()):
        raise ValueError
    return json.loads(data)
