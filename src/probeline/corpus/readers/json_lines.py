"""Read JSON Lines, or a JSON list, whose objects are the rows of a table."""

from typing import Any

from probeline.corpus.json_text import json_rows
from probeline.corpus.sentence import Corpus
from probeline.corpus.tables.tabular import Layout


def read(content: str, name: str, **options: Any) -> Corpus:
    return Layout(**options).corpus(list(json_rows(content, name)), name)
