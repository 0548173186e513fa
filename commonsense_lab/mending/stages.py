"""A job's stages on disk. A stage's folder is named by a hash of its inputs, so it is found again or not at all."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerate import PartialState

from data_utils.storage import cache_folder, locked

from ..arguments import PretrainingArguments
from ..digests import digest
from ..reporting.spreadsheets import whole_rows

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Stages:
    root: Path
    is_main: bool

    @classmethod
    def of(cls, arguments: PretrainingArguments, is_main: bool) -> "Stages":
        if arguments.stages_dir:
            return cls(Path(arguments.stages_dir).expanduser(), is_main)
        return cls(Path(arguments.output_dir or cache_folder()).expanduser() / "stages", is_main)

    def find(self, name: str, is_whole: Callable[[Path], bool], *inputs: Any) -> tuple[Path, bool]:
        """A stage's folder, and whether it is finished. `is_whole` tells that from the files in the folder."""
        folder = self._folder(name, inputs)
        finished = is_whole(folder)
        if self.is_main:
            state = "finished before" if finished else "starting"
            logger.info("Stage %s: %s, in %s", name, state, folder)
        return folder, finished

    @contextmanager
    def claimed(self, name: str, is_whole: Callable[[Path], bool], *inputs: Any) -> Iterator[tuple[Path, bool]]:
        """As `find`, for a stage of many files. Another run that needs it meanwhile waits, and finds it finished."""
        folder = self._folder(name, inputs)
        with locked(folder / ".lock") if self.is_main and not is_whole(folder) else nullcontext():
            PartialState().wait_for_everyone()
            yield self.find(name, is_whole, *inputs)

    def _folder(self, name: str, inputs: tuple[Any, ...]) -> Path:
        return self.root / f"{name}-{digest(FORMAT_VERSION, *inputs)[:12]}"


def has_whole_table(file: Path, rows: int | None = None) -> bool:
    """Whether a stage has written `file`, with a header and so many `rows`. A damaged one is named."""
    found = len(whole_rows(file)) - 1
    is_whole = found >= 0 and rows in (None, found)
    if file.exists() and not is_whole:
        logger.warning("%s is cut off, so its stage is made again.", file)
    return is_whole
