"""The settings of a user's own eraser."""

import pkgutil
from typing import Any

from probeline.erasers.settings import EraserMethod
from probeline.settings.method import Own


class OwnEraser(Own, EraserMethod):
    """[Your own class](extending.md#your-own-eraser). Its `code` alone will do."""

    implementation = "probeline.erasers.own:AdaptedEraser"

    def eraser_at(self, layer: str) -> Any:
        return pkgutil.resolve_name(self.implementation)(self.build)
