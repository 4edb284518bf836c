"""What figures and tables say of a metric."""

import math
from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    unit: str
    help: str
    digits: int = 1
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The range of a row's value. An interval of their mean keeps within it."""

    @property
    def axis(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    @property
    def meaning(self) -> str:
        """Its `help` as a sentence of a caption."""
        return f"{self.title[:1].upper()}{self.title[1:]} is {self.help[:1].lower()}{self.help[1:]}"
