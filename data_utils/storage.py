"""Atomic writes, and the cache that downloads and graph indexes are kept in."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("COMMONSENSE_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "commonsense-lab"


@contextmanager
def atomic(target: Path, *, replace: bool = True) -> Iterator[Path]:
    """Yield a path to write a file or a folder at. It becomes `target` only if the block ends without an error.

    With `replace=False` a `target` that appeared meanwhile is kept, since another run may be reading it.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", suffix=".partial", dir=target.parent))
    staged, previous = scratch / "new", scratch / "previous"
    try:
        yield staged
        if replace and target.is_dir():  # a rename cannot replace a folder
            target.rename(previous)
        try:
            if replace or not target.exists():
                staged.replace(target)
        except OSError:
            if replace or not target.exists():  # else another run's came between the look and the rename
                raise
    except BaseException:
        if previous.exists() and not target.exists():
            previous.rename(target)
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_partials(target: Path) -> None:
    """What `atomic` left when its process was killed. Nobody else may be writing `target`."""
    for scratch in target.parent.glob(f".{glob.escape(target.name)}.*.partial"):
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(target: Path, text: str) -> None:
    with atomic(target) as staged:
        staged.write_text(text, encoding="utf-8", newline="")
