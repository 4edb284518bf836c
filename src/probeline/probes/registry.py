"""The probes that a study can name."""

from typing import Annotated

from pydantic import SerializeAsAny

from probeline.probes.settings import ProbeMethod
from probeline.settings.registry import choice, methods_in

PROBES = methods_in("probeline.probes")
ProbeChoice = Annotated[SerializeAsAny[ProbeMethod], choice("probe", PROBES)]
