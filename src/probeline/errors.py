"""The errors that users see, and the remarks that a report makes about its input files."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class ProbelineError(Exception):
    """The error for bad input or a failed resource. Its message names the place, the cause and the fix.

    When an estimator cannot take an array, the error is also a `ValueError`. When an estimator is used before `fit`, it
    is also scikit-learn's `NotFittedError`.

    Examples
    --------
    >>> from probeline.api import LinearProbe, ProbelineError
    >>> try:
    ...     LinearProbe().fit([[0.0], [float("nan")]], ["noun", "verb"])
    ... except ProbelineError as error:
    ...     print(error)
    the rows hold NaN or infinite values. Remove them.
    """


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
    """A batch of several sequences does not fit in the device's memory. `tokens` is the size of the batch."""

    def __init__(self, tokens: int) -> None:
        super().__init__()
        self.tokens = tokens


class Remark(UserWarning):
    """A choice that was made in reading a file, which the report states."""


def remark(text: str) -> None:
    warnings.warn(text, Remark, stacklevel=2)


@contextmanager
def remarks() -> Iterator[list[str]]:
    """Collect the remarks made in a `with` block. The list is filled when the block ends."""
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
    """Put `subject` before the message of any `ProbelineError` that the `with` block raises."""
    try:
        yield
    except ProbelineError as error:
        raise ProbelineError(f"{subject}: {error}") from error


def printable(line: str) -> str:
    """Make a line safe to print, so that a label's control characters cannot control the terminal."""
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in line)
