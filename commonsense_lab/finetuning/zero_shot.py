"""ComVE without training: a language model's own likelihood.

A masked model's is the pseudo-likelihood (Salazar et al. 2020), which masks each token in turn.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from scipy.special import softmax
from tqdm.auto import tqdm
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    PreTrainedModel,
)

from data_utils.errors import InputError
from modeling.encoding import CHARACTERS_PER_TOKEN, Candidate, Group
from modeling.families import position_limit

from ..arguments import ComveArguments
from ..pretrained import Pretrained
from ..soundness import sees_later_tokens, trial_of
from ..training.vocabulary import outputs_at
from .scored import Scores

BECAUSE = "This makes no sense, because:"
_TEXTS_AT_ONCE = 500  # sorted by length together; a masked model has a row for each of their tokens
_LONGEST_TEXT = 1024  # in tokens, for a model that states no limit


class LanguageModel(NamedTuple):
    model: PreTrainedModel
    is_masked: bool


class _Row(NamedTuple):
    text: int  # its number
    tokens: list[int]
    places: list[int]  # whose outputs are read
    targets: list[int]  # the tokens that should be predicted there


class LikelihoodScorer:
    """The mean log-probability of a statement's tokens, or of a reason's, given its statement."""

    def __init__(self, arguments: ComveArguments, start: Pretrained) -> None:
        self.start, self.max_length = start, arguments.max_seq_length
        self.limit = position_limit(start.config) or max(self.max_length, _LONGEST_TEXT)
        self.batch_size = arguments.per_device_eval_batch_size
        self.sign = -1 if arguments.subtask == "a" else 1  # subtask A asks for the less likely text
        kind, has_mask = type(start.config), start.tokenizer.mask_token_id is not None
        self.may_be_masked = kind in MODEL_FOR_MASKED_LM_MAPPING and has_mask
        self.may_be_causal = kind in MODEL_FOR_CAUSAL_LM_MAPPING
        if start.task or not (self.may_be_masked or self.may_be_causal):
            raise self._no_head()

    @cached_property
    def language_model(self) -> LanguageModel:
        """Many families can be either kind, so the model is tried: only a masked one may see the tokens that follow."""
        kinds = [True] * self.may_be_masked + [False] * self.may_be_causal
        for is_masked in kinds:
            model = self._load(AutoModelForMaskedLM if is_masked else AutoModelForCausalLM)
            with trial_of(self.start.name):
                looks_ahead = sees_later_tokens(model, self.start.tokenizer)
            if looks_ahead == is_masked:
                return LanguageModel(model.to(PartialState().device), is_masked)
        raise InputError(
            f"{self.start.name} is neither a masked language model, which sees the words on both sides of a mask, nor "
            "a causal one, which cannot see the word that it predicts. Give one such as roberta-base or gpt2."
        )

    def release(self) -> None:
        """Free the weights. They are loaded again if they are asked for."""
        vars(self).pop("language_model", None)

    def _load(self, auto_class: Any) -> PreTrainedModel:
        model = auto_class.from_config(self.start.bare_config())
        if model.load_state_dict(self.start.weights_for(auto_class), strict=False).missing_keys:
            raise self._no_head()
        return model.eval()

    def _no_head(self) -> InputError:
        return InputError(f"{self.start.name} has no language-model head. Give one such as roberta-base or gpt2.")

    def encode(self, items: Sequence[Mapping[str, Any]]) -> list[Group]:
        """A candidate's `answer` is the tokens that are scored."""
        return [Group([self._candidate(*text) for text in _texts(item)], item["label"]) for item in items]

    def _candidate(self, given: str, scored: str) -> Candidate:
        """Only what is given is ever cut, and from its start: a score must cover the whole of the scored text."""
        tokenizer, is_masked = self.start.tokenizer, self.language_model.is_masked
        most = CHARACTERS_PER_TOKEN * self.limit
        context = given[-most:]
        [encoding] = tokenizer(context + scored[:most], add_special_tokens=is_masked, verbose=False).encodings
        openings = (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id)
        opening = [] if is_masked else [token for token in openings if token is not None][:1]
        tokens = opening + encoding.ids
        # For each token of the text itself, by its place: whether it is scored.
        is_scored = {
            len(opening) + place: end > len(context)
            for place, (_, end) in enumerate(encoding.offsets)
            if not encoding.special_tokens_mask[place]
        }
        if not is_masked:
            is_scored.pop(0, None)  # without an opening token, nothing predicts the first one
        if not (places := [place for place in is_scored if is_scored[place]]):
            raise InputError(f"{self.start.name} finds no token to score in {scored.strip()!r:.80}. Write it longer.")
        start = min(is_scored)
        dropped = min(max(len(tokens) - self.max_length, 0), places[0] - start)
        if len(tokens) - dropped > self.limit or len(scored) > most:
            raise InputError(
                f"{scored.strip()!r:.80} is longer than the {self.limit} tokens that {self.start.name} can read, and "
                "a likelihood needs the whole text. Shorten it."
            )
        first_kept = start if opening or is_masked else 0
        del tokens[first_kept : first_kept + dropped]
        answer = range(places[0] - dropped, places[-1] + 1 - dropped)
        return Candidate(tokens, [], start, answer, cut=bool(dropped) or context != given)

    def score(self, groups: Sequence[Group]) -> Scores:
        began = time.monotonic()
        with PartialState().split_between_processes([each for group in groups for each in group.candidates]) as share:
            firsts = tqdm(range(0, len(share), _TEXTS_AT_ONCE), desc="Likelihoods", unit_scale=_TEXTS_AT_ONCE, delay=1)
            parts = (self._mean_log_probabilities(share[first : first + _TEXTS_AT_ONCE]) for first in firsts)
            means = iter(gather_object([mean for part in parts for mean in part]))
        probabilities = [softmax(self.sign * np.fromiter(islice(means, group.choices), float)) for group in groups]
        return Scores(probabilities, None, round(time.monotonic() - began, 1))

    @torch.no_grad()
    def _mean_log_probabilities(self, candidates: Sequence[Candidate]) -> list[float]:
        model, totals = self.language_model.model, np.zeros(len(candidates))
        for batch in self._batches(candidates):
            numbers, tokens, places, targets = zip(*batch, strict=True)
            rows = np.repeat(np.arange(len(batch)), [len(each) for each in places])
            ids = torch.tensor(tokens, device=model.device)
            inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            logits = outputs_at(model, inputs, (rows, np.concatenate(places)))[0]  # (places, vocabulary)
            picked = logits.log_softmax(dim=1)[np.arange(len(rows)), np.concatenate(targets)]
            np.add.at(totals, np.array(numbers)[rows], picked.cpu().numpy())
        return (totals / [len(candidate.answer) for candidate in candidates]).tolist()

    def _batches(self, candidates: Sequence[Candidate]) -> Iterator[list[_Row]]:
        """The rows of a batch have one length, so that there is no padding for a model to be misled by."""
        rows = [row for number, candidate in enumerate(candidates) for row in self._rows(number, candidate)]
        for _, alike in groupby(sorted(rows, key=lambda row: len(row.tokens)), key=lambda row: len(row.tokens)):
            while batch := list(islice(alike, self.batch_size)):
                yield batch

    def _rows(self, number: int, candidate: Candidate) -> Iterator[_Row]:
        tokens, places = candidate.tokens, candidate.answer
        if self.language_model.is_masked:
            for place in places:
                masked = [*tokens[:place], self.start.tokenizer.mask_token_id, *tokens[place + 1 :]]
                yield _Row(number, masked, [place], [tokens[place]])
        else:
            yield _Row(number, tokens, [place - 1 for place in places], [tokens[place] for place in places])


def _texts(item: Mapping[str, Any]) -> list[tuple[str, str]]:
    """What is given, and what is scored. A capital or a full stop that only one has must not decide."""
    if "reasons" in item:
        return [(f"{_sentence(item['statement'])} {BECAUSE}", f" {_sentence(text)}") for text in item["reasons"]]
    if len(item["statements"]) < 2:
        raise InputError("A likelihood fixes no threshold, so --system zero_shot needs statements in pairs.")
    return [("", _sentence(text)) for text in item["statements"]]


def _sentence(text: str) -> str:
    text = text.capitalize() if text.isupper() else text[0].upper() + text[1:]
    return text + "." * text[-1].isalnum()
