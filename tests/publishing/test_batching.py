"""Which requests share a batch. The model's thread is held, so that no test depends on a timing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from commonsense_lab import InputError
from commonsense_lab.publishing.batching import BATCH_STATEMENTS, Batcher
from commonsense_lab.scorers.judges import open_judge

REQUESTS = [["A cat sang."], ["I cut the bread.", "She drank the tea in the kitchen."], ["Fish swim."]]


@pytest.fixture
def batcher(trained):
    return Batcher(open_judge(str(trained("statement").output_dir / "model")))


@contextmanager
def busy(batcher):
    began, may_end = Event(), Event()
    with ThreadPoolExecutor(1) as page:
        page.submit(batcher.in_turn(lambda: (began.set(), may_end.wait())))
        began.wait()
        try:
            yield
        finally:
            may_end.set()


def assert_own_answers(answers, requests, pipeline):
    for answer, texts in zip(answers, requests, strict=True):
        alone = [each["score"] for text in texts for each in pipeline(text, top_k=None) if each["label"] == "sense"]
        assert [verdict.probability for verdict in answer.result()] == pytest.approx(alone, abs=1e-5)


def test_requests_that_wait_together_share_a_batch_and_get_their_own_answers(batcher, trained):
    with busy(batcher):
        answers = list(map(batcher.submit, REQUESTS))
    assert_own_answers(answers, REQUESTS, trained("statement").pipeline)
    assert (batcher.requests, batcher.batches) == (3, 1)


def test_a_request_that_fails_or_is_given_up_costs_the_others_nothing(batcher, trained):
    with busy(batcher):
        bad, given_up, *answers = map(batcher.submit, [["Fish swim.", " "], ["Cats purr."], *REQUESTS])
        given_up.cancel()
    assert_own_answers(answers, REQUESTS, trained("statement").pipeline)
    assert isinstance(bad.exception(), InputError) and batcher.requests == 3


def test_what_does_not_fit_a_batch_is_in_the_next(batcher):
    with busy(batcher):
        answers = [batcher.submit(["A cat."] * count) for count in (BATCH_STATEMENTS, 1, 1)]
    assert [len(answer.result()) for answer in answers] == [BATCH_STATEMENTS, 1, 1] and batcher.batches == 2
