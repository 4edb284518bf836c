"""What the report says of a reliability experiment."""

from collections.abc import Iterator
from pathlib import Path

from probeline.exhibits.answers import Answers
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.prose import Cite, Text
from probeline.kinds.reliability.report.categories import category_tables
from probeline.kinds.reliability.report.claims import claim_tables, statements
from probeline.kinds.reliability.spread import Spread
from probeline.store.table import Table


def chapter(table: Table, path: Path) -> Chapter:
    spread = Spread(table)
    return Chapter(
        "Would it hold again?", list(statements(spread)), list(claim_tables(spread)), list(category_tables(spread))
    )


def answers(table: Table, path: Path, probe_seed: str) -> Iterator[tuple[str, Answers]]:
    """Yield no answers. The grid only asks a reliability experiment how stable the other kinds' answers are."""
    yield from ()


def methods(table: Table) -> Text:
    if not (table.rows.metric == "sd").any():
        return ["With one training seed, each result holds for that checkpoint only. "]
    text: Text = ["Across training seeds we report means with t intervals that cover seeds and items, and how often "]
    text += ["runs disagree", Cite("aribandi2021"), ". "]
    if (table.rows.metric == "difference_multi_bootstrap").any():
        text += ["Differences between families are also given with the Multi-Bootstrap", Cite("sellam2022"), ". "]
    return text
