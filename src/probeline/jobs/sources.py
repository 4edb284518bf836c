"""Remember the results that cannot be repeated: a training, or a download that no checksum or commit pins.

If one is forced, or deleted and needed again, the new one may differ. It then gets a new key, so that nothing that was
made from the old one is taken for its result.
"""

from pathlib import Path

from probeline.files import CACHE

_MARKERS = CACHE / "sources"


def marker_of(key: str) -> Path:
    """The file that a job leaves when it has succeeded."""
    return _MARKERS / f"{key}.made"


def lost_keys() -> set[str]:
    return {file.stem for file in _MARKERS.glob("*.lost")}


def give_up(key: str) -> None:
    marker_of(key).replace(marker_of(key).with_suffix(".lost"))
