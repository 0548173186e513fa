"""Read a pipe as it flows. The readers of tables open a file many times, and a pipe can be read only once."""

import io
import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from queue import Empty, Queue
from typing import IO, Any, TypeVar, cast

from .columns import Columns
from .errors import InputError
from .files import DataFile
from .formats import Records
from .tables import HEADER_SEARCH_LINES
from .text import open_text

T = TypeVar("T")
_LONGEST_HEAD = 1 << 20
_NOT_LINES = re.compile(rb'\A\x1f\x8b|\0|\A(\xef\xbb\xbf)?\s*(\[\s*\{\s*"|\{\s*\n)')  # gzip, binary, or JSON over lines
_PATIENCE = 0.2  # seconds for which a row waits for others to share its batch


def is_pipe(data: object) -> bool:
    """Whether it is `-`, or a path such as the shell gives for `<(command)`."""
    if not isinstance(data, str | os.PathLike):
        return False
    with suppress(OSError):  # The name may be too long for a path, which `open_source` will say.
        return data == "-" or Path(data).is_fifo()
    return False


class Pipe:
    """`file` has only the first lines, from which the format is told. After `flow`, its next opening has all."""

    def __init__(self, name: Any, columns: Columns) -> None:
        is_input = name == "-"
        label = "Standard input" if is_input else os.fspath(name)
        self._source = io.FileIO(sys.stdin.fileno() if is_input else name, closefd=not is_input)
        self._head, self._flows, more = b"", False, b""
        while self._head.count(b"\n") < HEADER_SEARCH_LINES and len(self._head) < _LONGEST_HEAD:
            if not (more := self._source.read(_LONGEST_HEAD)):
                break
            self._head += more
        self._has_ended = not more
        if _NOT_LINES.search(self._head):
            raise InputError(
                f"{label} must be UTF-8 text with a statement, a row or a JSON object on each line. "
                "For any other format, give the file's name."
            )
        self.file = DataFile(PurePosixPath("pipe"), label, self._open, columns)

    def flow(self) -> None:
        self._flows = not self._has_ended  # A terminal would wait for a second end.

    def json_lines(self) -> Records:
        with open_text(self.file) as text:
            for number, line in enumerate(text, start=1):
                try:
                    if content := line.strip().removeprefix("\ufeff"):
                        yield number, json.loads(content)
                except (RecursionError, ValueError) as error:
                    raise InputError(f"{self.file.label}, line {number}: not one whole value of JSON.") from error

    def _open(self) -> IO[bytes]:
        flows, self._flows = self._flows, False
        if flows:
            return cast(IO[bytes], _Continued(self._head, self._source))
        whole_lines = self._head[: self._head.rfind(b"\n") + 1]
        return io.BytesIO(self._head if self._has_ended else whole_lines or self._head)


class _Continued(io.BytesIO):
    """Gives the bytes that were read already, and then whatever the pipe has. It can seek only among the former."""

    def __init__(self, head: bytes, source: io.FileIO) -> None:
        super().__init__(head)
        self._source, self._past_head = source, 0

    def read(self, size: int | None = -1) -> bytes:
        if content := super().read(size):
            return content
        content = self._source.read(size or -1)
        self._past_head += len(content)
        return content

    def tell(self) -> int:
        return super().tell() + self._past_head

    def close(self) -> None:
        self._source.close()
        super().close()


def with_pauses(items: Iterable[T], ahead: int) -> Iterator[T | None]:
    """Yield the items, and a None whenever one has waited too long for the next, so that it can be handed on.

    They are read in a thread, at most `ahead` of them in advance.
    """
    waiting: Queue[Any] = Queue(ahead)

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
            waiting.put(StopIteration())
        except Exception as error:  # It is raised again in the caller's thread.
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    patience: float | None = None  # Only time that is spent waiting counts, and not the caller's own work.
    while True:
        began = time.monotonic()
        try:
            item = waiting.get(timeout=patience)
        except Empty:
            patience = None
            yield None
            continue
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        patience = _PATIENCE if patience is None else max(patience - (time.monotonic() - began), 0)
        yield item
