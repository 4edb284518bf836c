"""Fetch a file from the mirror or the network, and verify it."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import pooch
import requests

from probeline.errors import ProbelineError
from probeline.files import atomic, sha256

MIRROR = "PROBELINE_MIRROR"
ATTEMPTS = 4


def download(url: str, checksum: str | None, target: Path) -> None:
    """Write `url` to `target`, or nothing if it cannot be had with the SHA-256 `checksum`."""
    parts = urlsplit(url)
    relative = parts.netloc + unquote(parts.path)
    mirror = os.environ.get(MIRROR)
    # pooch's file is readable only by its owner, so it is copied to the target and not moved there.
    with atomic(target) as partial, TemporaryDirectory() as folder:
        if mirror and (source := Path(mirror).expanduser() / relative).is_file():
            if checksum and (found := sha256(source)) != checksum:
                raise ProbelineError(
                    f"{source} is corrupt: its SHA-256 is {found}, not {checksum}. Replace it with {url}."
                )
        else:
            try:
                source = _fetch(url, checksum, folder, target.name)
            except (requests.RequestException, ValueError) as error:
                place = f"{mirror or '$' + MIRROR}/{relative}"
                raise ProbelineError(
                    f"could not download {url}: {_cause(error)}, or put the file at {place}."
                ) from error
        shutil.copyfile(source, partial)


def _fetch(url: str, checksum: str | None, folder: str, name: str) -> Path:
    files = pooch.create(folder, base_url="", registry={name: checksum}, urls={name: url}, retry_if_failed=ATTEMPTS - 1)
    return Path(files.fetch(name, downloader=pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=60)))


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError):
        status = error.response.status_code
        advice = "Try again later" if status >= 500 or status in (408, 429) else "Check the dataset's name and release"
        return f"the server answered {status}. {advice}"
    if isinstance(error, requests.RequestException):
        return f"the connection failed {ATTEMPTS} times ({type(error).__name__}). Check the network"
    return "its SHA-256 is not the expected one. Check that no proxy alters it"
