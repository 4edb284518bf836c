"""Which works a method or a dataset calls for, and their entries in references.bib."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from pybtex.database import BibliographyData, parse_file

BIBLIOGRAPHY = Path(__file__).with_name("references.bib")
OF_METHODS = {
    "layer_mix": "tenney2019",
    "structural": "hewitt2019structural",
    "structural_depth": "hewitt2019structural",
    "attention": "clark2019",
    "perturbed_masking": "wu2020",
    "information_gain": "pimentel2020information",
    "conditional": "hewitt2021",
    "mdl": "voita2020",
    "pareto": "pimentel2020pareto",
    "cka": "kornblith2019",
    "rsa": "kriegeskorte2008",
    "inlp": "ravfogel2020",
    "leace": "belrose2023",
    "scrubbing": "belrose2023",
    "mean_projection": "haghighatkhah2022",
    "rlace": "ravfogel2022",
    "alterrep": "ravfogel2021",
    "gradient": "giulianelli2018",
    "original": "nangia2020",
    "meade": "meade2022",
    "intrasentence": "nadeem2021",
    "intersentence": "nadeem2021",
    "within_word": "kauf2023",
}
OF_FORMATS = {"crows_pairs": "nangia2020", "stereoset": "nadeem2021", "seat": "may2019"}


@cache
def _bibliography() -> BibliographyData:
    return parse_file(BIBLIOGRAPHY, "bibtex", encoding="utf-8")


def keys_in(citation: str) -> list[str]:
    """The keys of the works that a dataset's citation names. A key is the first author's name and the year."""
    plain = unicodedata.normalize("NFKD", citation).encode("ascii", "ignore").decode().lower()
    found = re.findall(r"(?:^|from )(\w+)[^()]*\((\d{4})\)", plain)
    return [key for name, year in found if (key := name + year) in _bibliography().entries]


def short(key: str) -> str:
    """As in "Hewitt and Liang, 2019"."""
    entry = _bibliography().entries[key]
    names = [" ".join(author.prelast_names + author.last_names) for author in entry.persons["author"]]
    return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'}, {entry.fields['year']}"


def bibtex(keys: list[str]) -> str:
    return BibliographyData({key: _bibliography().entries[key] for key in sorted(set(keys))}).to_string("bibtex")
