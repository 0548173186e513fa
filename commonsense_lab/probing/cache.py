"""Arrays on disk, each under a hash of all that it depends on. A stopped run resumes by finding them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from data_utils.storage import atomic, cache_folder

from .. import __version__

FORMAT_VERSION = 1


def digest(*parts: Any) -> str:
    """Of arrays, and of values that their `repr` describes in full."""
    hashed = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(repr((part.shape, part.dtype)).encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(repr(part).encode() + b"\0")
    return hashed.hexdigest()


@dataclass(frozen=True)
class ArrayCache:
    enabled: bool

    def get(self, key: str) -> np.ndarray | None:
        try:
            return np.load(self._path(key)) if self.enabled else None
        except (OSError, ValueError, EOFError):  # absent, or damaged
            return None

    def put(self, key: str, array: np.ndarray) -> None:
        if self.enabled:
            with atomic(self._path(key)) as staged, staged.open("wb") as file:
                np.save(file, array)

    def _path(self, key: str) -> Path:
        return cache_folder() / f"probe-v{FORMAT_VERSION}" / key[:2] / f"{key}.npy"
