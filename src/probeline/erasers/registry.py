"""The erasers that a study can name."""

from typing import Annotated

from pydantic import SerializeAsAny

from probeline.erasers.settings import EraserMethod
from probeline.settings.registry import choice, methods_in

ERASERS = methods_in("probeline.erasers")
EraserChoice = Annotated[SerializeAsAny[EraserMethod], choice("eraser", ERASERS)]
