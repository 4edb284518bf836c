"""What a kind of experiment gives the report to show of one table."""

from typing import NamedTuple

from probeline.exhibits.summary import Summary


class Chapter(NamedTuple):
    question: str
    statements: list[str]
    leading: list[Summary]
    """The tables that come before the figures."""
    others: list[Summary]
