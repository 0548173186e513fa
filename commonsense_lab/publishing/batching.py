"""Score the requests that wait at the same time in one batch, on the only thread that uses the model."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

from ..scorers.judge import Judge, Verdict

logger = logging.getLogger(__name__)

BATCH_STATEMENTS = 256  # A batch takes no further request once it has so many.


class _Request(NamedTuple):
    statements: Sequence[str]
    answer: Future[list[Verdict]]


class Batcher:
    """A batch is whatever arrived while the model was busy, so a lone request never waits for company."""

    def __init__(self, judge: Judge) -> None:
        self.requests = self.batches = 0  # that have been scored
        self._judge, self._waiting = judge, deque[_Request]()
        self._thread = ThreadPoolExecutor(1, "model")

    def submit(self, statements: Sequence[str]) -> Future[list[Verdict]]:
        self._waiting.append(request := _Request(statements, Future()))
        self._thread.submit(self._score_waiting)
        return request.answer

    def in_turn(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap another use of the model. It must not overlap a batch, during which speed-ups replace its methods."""
        return lambda *arguments: self._thread.submit(function, *arguments).result()

    def _score_waiting(self) -> None:
        batch, size = list[_Request](), 0
        while self._waiting and size < BATCH_STATEMENTS:
            request = self._waiting.popleft()
            if request.answer.set_running_or_notify_cancel():
                batch.append(request)
                size += len(request.statements)
        if batch:
            self._score(batch)

    def _score(self, batch: Sequence[_Request]) -> None:
        try:
            verdicts = iter(self._judge.verdicts([text for request in batch for text in request.statements]))
        except Exception as error:  # Whatever went wrong, each caller must get an answer.
            if len(batch) == 1:
                batch[0].answer.set_exception(error)
                return
            logger.warning("A batch failed, so each of its %d requests is scored alone.", len(batch))
            for request in batch:
                self._score([request])
            return
        self.requests, self.batches = self.requests + len(batch), self.batches + 1
        for request in batch:
            request.answer.set_result(list(islice(verdicts, len(request.statements))))
