"""A task's items as a language model reads them.

A causal model gets the tokens that lm-evaluation-harness would give it. A masked model has no use for a prompt that
asks for a letter, so it reads each choice as a plain statement, and all of that but the passage is scored.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from modeling.encoding import CHARACTERS_PER_TOKEN, Candidate, Group

from .likelihood import LikelihoodScorer


class PromptScorer(LikelihoodScorer):
    def encode(self, items: Sequence[Mapping[str, Any]]) -> list[Group]:
        if self.language_model.is_masked:
            return [Group([self.scored_span(*pair) for pair in _masked_texts(item)], item["label"]) for item in items]
        candidates = iter(self._continuations([pair for item in items for pair in _prompt(item)]))
        return [Group(list(islice(candidates, len(item["contexts"]))), item["label"]) for item in items]

    def lengths(self, item: Mapping[str, Any], group: Group) -> np.ndarray:
        """Return what each log-likelihood is divided by: the choice's characters, or a masked model's scored tokens."""
        if self.language_model.is_masked:
            return np.array([len(candidate.answer) for candidate in group.candidates])
        return np.array([max(len(text.removeprefix(" ")), 1) for text in item["continuations"]])

    def _continuations(self, pairs: Sequence[tuple[str, str]]) -> list[Candidate]:
        """A continuation's tokens are those that the whole text has beyond the context's."""
        most = CHARACTERS_PER_TOKEN * self.language_model.limit
        if huge := next((continuation for _, continuation in pairs if len(continuation) > most), None):
            raise self.too_long(huge)
        contexts = [context[-most:] for context, _ in pairs]
        # Blanks at the end of a context belong to the next word's token.
        unique = list(dict.fromkeys(context.rstrip() for context in contexts))
        context_tokens = dict(zip(unique, self._tokens(unique), strict=True))
        wholes = self._tokens([context + pair[1] for context, pair in zip(contexts, pairs, strict=True)])
        return [
            self._candidate(context_tokens[context.rstrip()], whole, continuation, len(full_context) > most)
            for context, whole, (full_context, continuation) in zip(contexts, wholes, pairs, strict=True)
        ]

    def _candidate(self, context: list[int], whole: list[int], continuation: str, is_cut: bool) -> Candidate:
        scored = whole[len(context) :] or self._tokens([continuation])[0]
        given = self._leading_tokens + context or self.language_model.opening
        if not given:  # without an opening token, nothing predicts the first one
            given, scored = scored[:1], scored[1:]
        if not scored:
            raise self.nothing_to_score(continuation)
        if len(scored) > self.language_model.limit:
            raise self.too_long(continuation)
        kept = given[-max(self.max_length + 1 - len(scored), 1) :]  # the last token is only predicted, and not read
        answer = range(len(kept), len(kept) + len(scored))
        return Candidate(kept + scored, [], 0, answer, cut=is_cut or len(kept) < len(given))

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        return self.language_model.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    @cached_property
    def _leading_tokens(self) -> list[int]:
        """The special tokens that the tokenizer puts before any text, such as Llama's."""
        [encoding] = self.language_model.tokenizer(["a"]).encodings
        return encoding.ids[: [*encoding.special_tokens_mask, 0].index(0)]


def _prompt(item: Mapping[str, Any]) -> list[tuple[str, str]]:
    return list(zip(item["contexts"], item["continuations"], strict=True))


def _masked_texts(item: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return for each choice what is given, and what is scored. A lone statement is followed by each verdict."""
    if len(item["statements"]) == 1:
        return _prompt(item)
    passage = " ".join(item["passage"].split())
    given = passage if all(text.startswith(passage) for text in item["statements"]) else ""
    return [(given, text[len(given) :]) for text in item["statements"]]
