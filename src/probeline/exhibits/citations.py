"""Which works a method or a dataset calls for, and their entries in references.bib."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from pybtex.database import BibliographyData, parse_file

BIBLIOGRAPHY = Path(__file__).with_name("references.bib")


@cache
def _bibliography() -> BibliographyData:
    return parse_file(BIBLIOGRAPHY, "bibtex", encoding="utf-8")


def keys_in(citation: str) -> list[str]:
    """The keys of the works that a dataset's citation names. A key is the first author's name and the year."""
    plain = unicodedata.normalize("NFKD", citation).encode("ascii", "ignore").decode().lower()
    found = re.findall(r"(?:^|from )(\w+)[^()]*\((\d{4})\)", plain)
    return [key for name, year in found if (key := name + year) in _bibliography().entries]


def short(key: str) -> str:
    """Return a short citation, such as "Hewitt and Liang, 2019"."""
    entry = _bibliography().entries[key]
    names = [" ".join(author.prelast_names + author.last_names) for author in entry.persons["author"]]
    return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'}, {entry.fields['year']}"


def bibtex(keys: list[str]) -> str:
    """The entries as they are written, since pybtex would escape the underscores of a DOI."""
    entries = re.findall(r"(?ms)^(@\w+\{(\w+),.*?^\})", BIBLIOGRAPHY.read_text(encoding="utf-8"))
    return "\n".join(f"{entry}\n" for entry, key in sorted(entries, key=lambda found: found[1]) if key in keys)
