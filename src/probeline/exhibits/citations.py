"""Which works a method or a dataset calls for, and their entries in references.bib."""

import re
import unicodedata
from functools import cache
from pathlib import Path

BIBLIOGRAPHY = Path(__file__).with_name("references.bib")


@cache
def _entries() -> dict[str, str]:
    lines = BIBLIOGRAPHY.read_text(encoding="utf-8").splitlines()
    return {re.split("[{,]", line)[1]: line for line in lines}


def keys_in(citation: str) -> list[str]:
    """Those of the works that a dataset's citation names, each by its first author and its year."""
    plain = unicodedata.normalize("NFKD", citation).encode("ascii", "ignore").decode().lower()
    found = re.findall(r"(?:^|from )(\w+)[^()]*\((\d{4})\)", plain)
    return [key for name, year in found if (key := name + year) in _entries()]


def short(key: str) -> str:
    """As in "Hewitt and Liang, 2019"."""
    entry = _entries()[key]
    authors = re.findall(r"author = \{(.*?)\}, title", entry)[0].split(" and ")
    names = [author.partition(",")[0] for author in authors]
    year = re.sub(r"\D", "", key)
    return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'}, {year}"


def bibtex(keys: list[str]) -> str:
    entries = (re.sub(r", (\w+ = )", r",\n  \1", _entries()[key]).removesuffix("}") for key in sorted(set(keys)))
    return "\n".join(f"{entry}\n}}\n" for entry in entries)
