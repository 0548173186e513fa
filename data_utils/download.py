"""Download a data set's files into the cache: all of them, whole and verified, or none."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from tqdm.auto import tqdm

from .errors import InputError
from .storage import atomic, cache_folder

FORMAT_VERSION = 1
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class RemoteFile:
    url: str
    path: str  # within the data set's folder
    sha256: str | None = None


def download(name: str, files: Sequence[RemoteFile]) -> Path:
    """The cached folder that holds `files`, fetched first if need be."""
    addresses = hashlib.sha256(repr([(file.url, file.path, file.sha256) for file in files]).encode()).hexdigest()
    folder = cache_folder() / f"downloads-v{FORMAT_VERSION}" / f"{name}-{addresses[:12]}"
    if not folder.is_dir():
        with atomic(folder, replace=False) as staged:
            for file in files:
                try:
                    _fetch(file, staged / file.path)
                except (OSError, HTTPException) as error:
                    raise InputError(
                        f"Could not download {name!r} from {file.url}: {error}. "
                        "Try again, or fetch it yourself and give its path instead of the name."
                    ) from error
    return folder


def _fetch(file: RemoteFile, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    request = Request(file.url, headers={"User-Agent": "commonsense-lab"})
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as output:
        promised = int(response.headers.get("Content-Length", 0)) or None
        with tqdm(total=promised, desc=target.name, unit="B", unit_scale=True) as progress:
            while chunk := response.read(1 << 20):
                output.write(chunk)
                digest.update(chunk)
                progress.update(len(chunk))
        if promised and output.tell() != promised:
            raise OSError(f"the connection closed after {output.tell()} of {promised} bytes")
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server sent a web page instead of the file")
    if file.sha256 and digest.hexdigest() != file.sha256:
        raise OSError(f"its sha256 checksum is {digest.hexdigest()}, where {file.sha256} was expected")
