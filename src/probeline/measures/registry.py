"""The measures that a study can name."""

from typing import Annotated

from pydantic import SerializeAsAny

from probeline.measures.settings import ProbeMeasure
from probeline.settings.registry import choice, methods_in

PROBE_MEASURES = methods_in("probeline.measures")
MeasureChoice = Annotated[SerializeAsAny[ProbeMeasure], choice("measure", PROBE_MEASURES)]
