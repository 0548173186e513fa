"""The loop's stages on disk. A stage's folder is named by a hash of its inputs, so it is found again or not at all."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerate import PartialState

from data_utils.storage import cache_folder, locked

from ..arguments import McscriptArguments
from ..digests import digest
from ..training.checkpoints import has_whole_model

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Stages:
    root: Path
    is_main: bool

    @classmethod
    def of(cls, arguments: McscriptArguments, is_main: bool) -> "Stages":
        if arguments.stages_dir:
            return cls(Path(arguments.stages_dir).expanduser(), is_main)
        return cls(Path(arguments.output_dir or cache_folder()).expanduser() / "stages", is_main)

    def find(self, name: str, product: str, *inputs: Any) -> tuple[Path, bool]:
        """A stage's folder, and whether it is finished: `product` is the last thing that it writes, and whole."""
        folder = self._folder(name, inputs)
        finished = (folder / product).is_file() or has_whole_model(folder / product, ["tokenizer.json"])
        if self.is_main:
            logger.info("Stage %s: %s %s", name, "finished before, in" if finished else "starting, in", folder)
        return folder, finished

    @contextmanager
    def claimed(self, name: str, product: str, *inputs: Any) -> Iterator[tuple[Path, bool]]:
        """As `find`, for a stage of many files. Another run that needs it meanwhile waits, and finds it finished."""
        folder = self._folder(name, inputs)
        with locked(folder / ".lock") if self.is_main and not (folder / product).exists() else nullcontext():
            PartialState().wait_for_everyone()
            yield self.find(name, product, *inputs)

    def _folder(self, name: str, inputs: tuple[Any, ...]) -> Path:
        return self.root / f"{name}-{digest(FORMAT_VERSION, *inputs)[:12]}"
