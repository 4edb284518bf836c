"""The one spelling that a class has in every file and in the config."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from probeline.settings.section import Label

# Three zeros after the sign can be a thousand, and a leading zero marks a code.
_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,30}))(?:[.,](?!000$)0+)?")
_SCIENTIFIC = re.compile(r"[+-]?[0-9]\.[0-9]{1,30}[eE]\+[0-9]{1,2}")


@lru_cache(maxsize=1 << 16)
def class_name(label: str) -> str:
    """Accents are composed, and a whole number is written as one: 1.0 is 1. Codes such as 007 and 1.10 stay."""
    number = label.replace("−", "-")
    if whole := _WHOLE.fullmatch(number):
        return str(int(whole[1]))
    if _SCIENTIFIC.fullmatch(number) and (value := Decimal(number)) == int(value):
        return str(int(value))
    return unicodedata.normalize("NFC", label)


def _with_class_name(property: str) -> str:
    name, equals, label = property.partition("=")
    return name + equals + class_name(label)


ClassName = Annotated[Label, AfterValidator(class_name)]
Property = Annotated[Label, AfterValidator(_with_class_name)]
"""A property's name, or `name=class`."""
