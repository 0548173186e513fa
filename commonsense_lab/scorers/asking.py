"""Ask a model whether sentences are true. The probe and mending both do this.

A trained scorer answers with its log-odds. A language model answers with the log-likelihood of the claim, given the
words before it: of "wood" in "A chair is made of wood." The object is only given and never scored, so a common object
gains nothing. By Bayes' rule, that ranks each object by how much likelier the claim makes it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from typing import Protocol

import numpy as np
import torch
from accelerate import PartialState
from transformers import PreTrainedModel

from data_utils.errors import InputError
from modeling.encoding import Group

from ..models.language_model import USUAL_LIMIT, LanguageModel, NoLanguageModelHead
from ..models.pretrained import Pretrained
from ..models.speedups import tuned_for_device
from ..models.speedups.token_batches import BatchLimit
from ..runs.cache import ArrayCache
from ..runs.digests import digest, fingerprint
from .likelihood import LikelihoodScorer
from .opening import language_scorer
from .statements import StatementScorer

# Sentences about one object begin alike, so a causal model gains from being asked about many attributes together.
_QUESTIONS_AT_ONCE = 8192


class Question(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def claim(self) -> int:
        """The offset in `text` of the words that a language model is to predict."""


class CannotBeAsked(InputError):
    pass


class Asker:
    def __init__(self, source: Pretrained, limit: BatchLimit, cache: ArrayCache, bf16: bool = False) -> None:
        self._name, self._bf16, self._cache = source.name, bf16, cache
        self._scorer: StatementScorer | LikelihoodScorer
        if source.task and source.task.scores_statements:
            self._scorer = StatementScorer.of(source, PartialState().device, limit)
            self.model: PreTrainedModel = self._scorer.model
            return
        try:
            language_model = LanguageModel(source, USUAL_LIMIT, torch.float32)
            self.model = language_model.model
        except NoLanguageModelHead:
            raise CannotBeAsked(
                f"{source.name} cannot be asked: it is no scorer of statements, and has no language-model head. "
                "Use --method read, or teach it first with run_mend.py."
            ) from None
        self._scorer = language_scorer(language_model, language_model.limit, limit)

    def __call__(self, questions: Sequence[Question]) -> np.ndarray:
        """Return a number for each question. The higher it is, the more plausible the model finds the sentence."""
        return next(self.in_parts([questions]))

    def in_parts(self, parts: Iterable[Sequence[Question]]) -> Iterator[np.ndarray]:
        """Answer several parts, such as each attribute's sentences. They share batches, but are cached apart."""
        waiting = list[list[Group]]()
        for questions in parts:
            waiting.append(self._encode(questions))
            if sum(map(len, waiting)) >= _QUESTIONS_AT_ONCE:
                yield from self._completed(waiting)
                waiting = []
        yield from self._completed(waiting)

    def release(self) -> None:
        """Free the weights, before another model is trained. It cannot be asked afterwards."""
        del self._scorer, self.model

    def _encode(self, questions: Sequence[Question]) -> list[Group]:
        if isinstance(self._scorer, StatementScorer):
            return self._scorer.encode([question.text for question in questions])
        return [_claim_of(question, self._scorer) for question in questions]

    def _completed(self, parts: Sequence[Sequence[Group]]) -> list[np.ndarray]:
        keys = [
            digest("answers", self._key, *((group.candidates[0].tokens, group.candidates[0].answer) for group in part))
            for part in parts
        ]
        found = {key: answers for key in keys if (answers := self._cache.get(key)) is not None}
        if lacking := {key: part for key, part in zip(keys, parts, strict=True) if key not in found}:
            answers = self._answers([group for part in lacking.values() for group in part])
            if not np.isfinite(answers).all():
                raise InputError(f"The answers of {self._name} are not all numbers. Check its weights.")
            ends = np.cumsum([len(part) for part in lacking.values()])
            for key, of_part in zip(lacking, np.split(answers, ends[:-1]), strict=True):
                found[key] = of_part
                self._cache.put(key, of_part)
        return [found[key] for key in keys]

    def _answers(self, groups: Sequence[Group]) -> np.ndarray:
        with torch.no_grad(), torch.autocast(self.model.device.type, torch.bfloat16, enabled=self._bf16):
            if isinstance(self._scorer, StatementScorer):
                return self._scorer.log_odds(groups, lambda done: None)
            with tuned_for_device(self.model):
                return self._scorer.log_likelihoods_of([group.candidates[0] for group in groups])

    @cached_property
    def _key(self) -> str:
        arithmetic = [self._scorer.limit, self._bf16, self.model.device.type, version("torch")]
        return digest(fingerprint(self.model), *arithmetic) if self._cache.enabled else ""


def _claim_of(question: Question, scorer: LikelihoodScorer) -> Group:
    given = question.text[: question.claim].rstrip()
    candidate = scorer.scored_span(given, question.text[len(given) :])
    # The final full stop says nothing about the claim, so it is not scored.
    if question.text.endswith(".") and len(candidate.answer) > 1:
        candidate = replace(candidate, answer=candidate.answer[:-1])
    return Group([candidate], 0)
