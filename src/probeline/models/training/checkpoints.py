"""Where a training saves its models, and the state from which it goes on after it was killed."""

import time
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from probeline.files import atomic, remove


class Checkpoints:
    def __init__(self, folder: Path, kept: Sequence[int], minutes: float = 5) -> None:
        """The model is saved after each of the `kept` steps, in a subfolder of that name."""
        self.folder, self.kept = folder, kept
        self._state, self._seconds, self._saved = folder / "state.pt", 60 * minutes, time.monotonic()

    def last_state(self) -> dict[str, Any] | None:
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(self._state) as archive:
            if archive.testzip() is None:  # torch does not test the checksums that it writes
                return torch.load(self._state, map_location="cpu", weights_only=True)
        return None

    def save_if_due(self, state: Callable[[], dict[str, Any]]) -> None:
        if time.monotonic() - self._saved >= self._seconds:
            with atomic(self._state) as partial, partial.open("wb") as file:
                torch.save(state(), file)
            self._saved = time.monotonic()

    def drop_state(self) -> None:
        remove(self._state)
