"""Fetch a file from the mirror or the network, and verify it."""

import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from probeline.errors import ProbelineError
from probeline.files import atomic, sha256

MIRROR = "PROBELINE_MIRROR"
ATTEMPTS = 4


class _Corrupt(Exception):
    pass


def download(url: str, checksum: str | None, target: Path, first_wait: float = 1) -> None:
    """Write `url` to `target`, or nothing if it cannot be had with the SHA-256 `checksum`."""
    parts = urlsplit(url)
    relative = parts.netloc + unquote(parts.path)
    mirror = os.environ.get(MIRROR)
    with atomic(target) as partial:
        if mirror and (copy := Path(mirror).expanduser() / relative).is_file():
            shutil.copyfile(copy, partial)
            try:
                _verify(partial, checksum)
            except _Corrupt as error:
                raise ProbelineError(f"{copy} is corrupt: {error}. Replace it with {url}.") from error
            return
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(first_wait),
            reraise=True,
        )
        try:
            retrying(_fetch, url, checksum, partial)
        except (requests.RequestException, _Corrupt) as error:
            folder = mirror or f"${MIRROR}"
            raise ProbelineError(
                f"could not download {url}: {_cause(error)}, or put the file at {folder}/{relative}."
            ) from error


def _fetch(url: str, checksum: str | None, target: Path) -> None:
    with requests.get(url, stream=True, timeout=60) as response, target.open("wb") as file:
        response.raise_for_status()
        # The length of a compressed transfer says nothing of the bytes that come out.
        size = None if "Content-Encoding" in response.headers else response.headers.get("Content-Length")
        with tqdm(desc=url.rpartition("/")[2], total=int(size or 0), unit="B", unit_scale=True) as bar:
            for chunk in response.iter_content(1 << 16):
                bar.update(file.write(chunk))
    _verify(target, checksum)


def _verify(path: Path, checksum: str | None) -> None:
    if checksum and (found := sha256(path)) != checksum:
        raise _Corrupt(f"its SHA-256 is {found}, not {checksum}")


def _status(error: BaseException) -> int | None:
    return error.response.status_code if isinstance(error, requests.HTTPError) else None


def _may_pass(error: BaseException) -> bool:
    if status := _status(error):
        return status >= 500 or status in (408, 429)
    return isinstance(error, requests.RequestException | _Corrupt)


def _cause(error: Exception) -> str:
    if isinstance(error, _Corrupt):
        return f"{error}. Check that no proxy alters it"
    if status := _status(error):
        advice = "Try again later" if _may_pass(error) else "Check the dataset's name and release"
        return f"the server answered {status}. {advice}"
    return f"the connection failed {ATTEMPTS} times ({type(error).__name__}). Check the network"
