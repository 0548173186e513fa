"""The audit's sentences and questions as items, so that any scorer can be audited."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from datasets import Dataset

from data_utils.errors import InputError
from data_utils.spool import to_dataset

from ...knowledge.stated.clauses import yes_no_question
from ...scorers.audited import Audited, WrittenAnswers
from ...scorers.scores import Scores
from ...tasks.replies import without_thoughts
from ...tasks.suite_items import FEATURES
from ...tasks.task import VERDICTS

CERTAIN = 20.0  # the log-odds of a written answer, which has no probability
_REQUEST = "Answer with yes or no."
# Ways to ask whether a statement holds. The first is used where the statement cannot be turned into a question.
_FRAMES = (
    "Is the following true? {}",
    "{} Is that correct?",
    'Would you agree with someone who says, "{}"',
    "Check this claim. {} Does it hold?",
    "A friend told me this: {} Is my friend right?",
)


def question(statement: str, way: int) -> str:
    """Ask whether the statement holds, in the way of this number."""
    return (way == 0 and yes_no_question(statement)) or _FRAMES[way].format(statement)


def pair_items(pairs: Sequence[tuple[str, str]]) -> Dataset:
    """Make an item of each two sentences. A language model is given the words with which both begin."""
    return to_dataset((pair_item(place, sorted(pair)) for place, pair in enumerate(pairs)), FEATURES, [])


def leads_in(scores: Scores, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """Return the log-odds of each pair's first sentence against its second.

    The items list the two by the alphabet, so that a scorer gains nothing from always taking the first choice.
    """
    return -_log_odds_of_second(scores, len(pairs)) * [1 if first <= second else -1 for first, second in pairs]


def question_items(asked: Sequence[tuple[str, str]], model: Audited) -> Dataset:
    """Make an item of each statement and its question. A classifier reads only the statement."""
    rows = (
        _item(place, statement, VERDICTS, [statement], prompt(text, model), [" No", " Yes"])
        for place, (statement, text) in enumerate(asked)
    )
    return to_dataset(rows, FEATURES, [])


def prompt(question: str, model: Audited) -> str:
    """The request makes a small model say yes to everything, so it is added only where a reply has to be read."""
    text = f"{question} {_REQUEST}" if isinstance(model.answers, WrittenAnswers) else question
    return text if model.prompting.chat else f"Question: {text}\nAnswer:"


def replies_to(questions: Sequence[str], model: Audited) -> list[str]:
    """Return the first words that the model writes to each question. A reply that goes on ends in an ellipsis."""
    if not questions:
        return []
    assert model.writer is not None
    contexts = questions if model.prompting.chat else [f"Question: {each}\nAnswer:" for each in questions]
    prompts = [model.prompting.given({"contexts": [each], "continuations": [""]}) for each in contexts]
    return [without_thoughts(each.text) + "…" * each.cut_off for each in model.writer.write(prompts)]


def yes_in(scores: Scores, count: int) -> np.ndarray:
    """Return the log-odds of yes. They are 0 for a reply that is neither yes nor no."""
    return _log_odds_of_second(scores, count)


def _log_odds_of_second(scores: Scores, count: int) -> np.ndarray:
    if not isinstance(scores, Scores) or list(map(np.shape, scores.probabilities)) != [(2,)] * count:
        raise InputError("A scorer must return Scores, with a number for each of every item's two answers.")
    logs = np.array(scores.log_likelihoods or np.log(np.clip(scores.probabilities, np.exp(-CERTAIN), 1)))
    return np.nan_to_num(logs[:, 1] - logs[:, 0])


def pair_item(place: int, sentences: Sequence[str]) -> dict[str, Any]:
    words = zip(*(sentence.split(" ")[:-1] for sentence in sentences), strict=False)
    given = " ".join(one for one, _ in takewhile(lambda both: both[0] == both[1], words))
    rests = [sentence[len(given) :] for sentence in sentences]
    return _item(place, "Which of these is true?", sentences, sentences, given, rests) | {"passage": given}


def _item(
    place: int, asked: str, answers: Sequence[str], statements: Sequence[str], given: str, scored: Sequence[str]
) -> dict[str, Any]:
    texts = {"question": asked, "asked": asked, "answers": answers, "statements": statements}
    prompts = {"contexts": [given] * 2, "continuations": scored}
    return {"task": "audit", "id": str(place), "passage": "", **texts, **prompts, "label": -1, "also_right": []}
