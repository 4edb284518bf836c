"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from probeline.corpus.sentence import Labels
from probeline.errors import ProbelineError, remark

MISSING = {"na", "n/a", "#n/a", "nan", "none", "null", "_"}
_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_AMBIGUOUS = re.compile(r"[+−-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


def is_number(label: str) -> bool:
    try:
        return "_" not in label and math.isfinite(float(label))
    except ValueError:
        return False


def _read(label: str, decimal: str) -> str | None:
    """The number in Python's notation, or None if `label` is not a number with this decimal sign."""
    text = label.replace("−", "-")
    grouped = rf"[+-]?[1-9][0-9]{{0,2}}([{_OTHER[decimal]}'’\s])[0-9]{{3}}(?:\1[0-9]{{3}})*(?:[{decimal}][0-9]*)?"
    if match := re.fullmatch(grouped, text):
        text = text.replace(match[1], "")
    return number if _OTHER[decimal] not in text and is_number(number := text.replace(decimal, ".")) else None


def _signs_shown(labels: Iterable[str]) -> str:
    """The decimal signs that the labels prove, as 0,5 proves the comma. Empty unless all labels are numbers."""
    signs = set()
    for label in (label for label in labels if label.lower() not in MISSING):
        if not (fitting := [sign for sign in _OTHER if _read(label, sign)]):
            return ""
        signs.update(fitting if len(fitting) == 1 else [])
    return "".join(sorted(signs))


def decimal_signs(corpus: Iterable[Labels]) -> dict[str, str]:
    """For each column of numbers that shows its decimal sign, that sign; or both, if it mixes them."""
    columns = defaultdict(set)
    for labels in corpus:
        for column, values in getattr(labels, "as_written", labels).items():  # as a class name, 4,0 has lost its comma
            columns[column].update(values)
    return {column: signs for column, values in columns.items() if (signs := _signs_shown(filter(None, values)))}


def joined_signs(files: Iterable[dict[str, str]]) -> dict[str, str]:
    """Merge the `decimal_signs` of several files, so that all of a dataset's splits read a number the same way."""
    joined = defaultdict[str, set[str]](set)
    for signs in files:
        for column, shown in signs.items():
            joined[column].update(shown)
    return {column: "".join(sorted(shown)) for column, shown in joined.items()}


def as_numbers(labels: Collection[str], decimal: str | None, of_file: str = "") -> dict[str, str | None]:
    """Map each label to its form with a decimal point, or to None for a missing value.

    `of_file` holds the decimal signs that were found in the dataset's files.
    """
    given = sorted(label for label in labels if label.lower() not in MISSING)
    decimal = decimal or _decimal_sign(given, of_file)
    numbers: dict[str, str | None] = dict.fromkeys(labels)
    for label in given:
        numbers[label] = _read(label, decimal)
        if numbers[label] is None:
            raise ProbelineError(
                f"'{label}' is no number. Write numbers as 3{decimal}5, and leave a missing one empty."
            )
    return numbers


def _decimal_sign(labels: list[str], of_file: str) -> str:
    shown = {sign: label for label in reversed(labels) if (sign := _signs_shown([label]))}
    if len(shown) == 2:
        raise _doubt(",", f"'{shown[',']}', beside '{shown['.']}',")
    ambiguous = [match for label in labels if (match := _AMBIGUOUS.fullmatch(label))]
    if shown or not ambiguous:
        return next(iter(shown), ".")
    example, sign = ambiguous[0][0], ambiguous[0][1]
    if len(of_file) == 1:
        remark(f"'{example}' was read as {_read(example, of_file)}, since its dataset has decimal {_NAMES[of_file]}s.")
        return of_file
    # If every number has three digits after a point and none is whole (980), a program rounded them to three places.
    whole = any(label.lstrip("+−-").isdecimal() for label in labels)
    if not (of_file or whole) and all(match[1] == "." for match in ambiguous):
        return "."
    raise _doubt(sign, f"'{example}'")


def _doubt(sign: str, where: str) -> ProbelineError:
    return ProbelineError(
        f"the {_NAMES[sign]} in {where} could mark decimals or thousands. "
        'Give the dataset `decimal: ","` or `decimal: "."`.'
    )
