"""What a kind of experiment gives the report to show of one table."""

from collections.abc import Sequence
from typing import NamedTuple

from probeline.exhibits.summary import Summary


class Chapter(NamedTuple):
    question: str
    statements: list[str]
    leading: list[Summary]
    """The tables that come before the figures."""
    others: list[Summary]
    requested: Sequence[Summary] = ()
    """The tables that the config asks for by a key of their own, such as a comparison. They open the report."""
    findings: Sequence[str] = ()
    """What those show."""

    @property
    def tables(self) -> list[Summary]:
        return [*self.requested, *self.leading, *self.others]
