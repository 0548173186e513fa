"""Let the live page ask a judge that has no pipeline, as an exported one has none."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import logit, softmax

from .batching import Batcher
from .live_page import Chooser

_TINY = 1e-9  # A probability may be rounded to 0 or 1, whose log-odds are infinite.


def judge_as_chooser(batcher: Batcher, max_length: int) -> Chooser:
    def each_alone(statements: Sequence[str]) -> list[list[dict[str, Any]]]:
        return [
            _best_first({"false": 1 - verdict.probability, "true": verdict.probability}, verdict.cut)
            for verdict in batcher.submit(statements).result()
        ]

    def ranked(asked: Any) -> Any:
        if not isinstance(asked, Mapping):
            return each_alone(asked)
        if len(asked["statements"]) == 1:
            return each_alone(asked["statements"])[0]
        # A pipeline takes a softmax of the statements' log-odds, which gives each its share of the odds.
        chances = np.clip([each.probability for each in batcher.submit(asked["statements"]).result()], _TINY, 1 - _TINY)
        return _best_first(dict(enumerate(softmax(logit(chances)).tolist())), cut=False)

    return Chooser({"task": "statements", "input_format": "statement", "max_length": max_length}, ranked)


def _best_first(scores: Mapping[Any, float], cut: bool) -> list[dict[str, Any]]:
    return [{"label": label, "score": scores[label], "cut": cut} for label in sorted(scores, key=lambda n: -scores[n])]
