"""The one error that users see, and the remarks on what was read."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class ProbelineError(Exception):
    """Bad input or a failed resource. The message names the place, the cause and the fix."""


class BadArray(ProbelineError, ValueError, TypeError):
    """An estimator cannot take these rows or labels. scikit-learn expects one of the two built-in errors for that."""


class Lacking(ProbelineError):
    """The data do not have the property, or have one class of it."""


class Damaged(ProbelineError):
    """The stored result at `path` is not as it was written."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path


class BatchTooLarge(MemoryError):
    """A batch of so many `tokens`, in several sequences, does not fit the device."""

    def __init__(self, tokens: int) -> None:
        super().__init__()
        self.tokens = tokens


class Remark(UserWarning):
    """A choice that was made in reading a file, which the report states."""


def remark(text: str) -> None:
    warnings.warn(text, Remark, stacklevel=2)


@contextmanager
def remarks() -> Iterator[list[str]]:
    """A list that holds the block's remarks once it has ended."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Remark)
        yield texts
    texts += dict.fromkeys(str(warning.message) for warning in caught if warning.category is Remark)


def suggest(given: object, allowed: Iterable[str]) -> str:
    """A sentence with the allowed name nearest to `given`, or all of them when none is near."""
    names = {name.lower(): name for name in allowed}
    if nearest := difflib.get_close_matches(str(given).lower(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    if len(holding := [name for name in names if len(str(given)) > 1 and str(given).lower() in name]) == 1:
        return f"Did you mean '{names[holding[0]]}'?"
    return f"Choose from: {', '.join([name[:60] for name in names.values()][:60])}{', ...' * (len(names) > 60)}."


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Put `subject` before the message of an error raised by code that does not know what it works on."""
    try:
        yield
    except ProbelineError as error:
        raise ProbelineError(f"{subject}: {error}") from error
