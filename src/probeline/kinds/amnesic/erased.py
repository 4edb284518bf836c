"""The results of erasures, as figures and short tables read them."""

from typing import NamedTuple

import pandas as pd

from probeline.behaviours.settings import BehaviourMethod
from probeline.exhibits.excerpt import Excerpt
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.store.table import first_fits, read_verdicts


class Erased(NamedTuple):
    rows: pd.DataFrame
    verdicts: pd.DataFrame
    behaviour: BehaviourMethod

    @classmethod
    def of(cls, excerpt: Excerpt) -> "Erased":
        """Those under the first probe seed."""
        verdicts = first_fits(excerpt.beside(read_verdicts))
        return cls(first_fits(excerpt.rows), verdicts, AmnesicExperiment.of(excerpt.provenance).behaviour)
