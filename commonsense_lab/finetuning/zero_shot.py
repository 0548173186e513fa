"""ComVE without training: a language model's own likelihood.

A masked model's is the pseudo-likelihood (Salazar et al. 2020), which masks each token in turn.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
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
from modeling.batching import pad

from ..arguments import ComveArguments
from ..pretrained import Pretrained
from ..training.vocabulary import outputs_at
from .scored import Scores

BECAUSE = "This makes no sense, because:"
_TEXTS_AT_ONCE = 500  # sorted by length together; a masked model has a row for each of their tokens


class LikelihoodScorer:
    """The mean log-probability of a statement's tokens, or of a reason's, given its statement."""

    def __init__(self, arguments: ComveArguments, start: Pretrained) -> None:
        self.start, self.max_length = start, arguments.max_seq_length
        self.batch_size = arguments.per_device_eval_batch_size
        kind = type(start.config)
        self.is_masked = kind in MODEL_FOR_MASKED_LM_MAPPING and start.tokenizer.mask_token_id is not None
        if start.task or not (self.is_masked or kind in MODEL_FOR_CAUSAL_LM_MAPPING):
            raise self._no_head()

    @cached_property
    def model(self) -> PreTrainedModel:
        auto_class = AutoModelForMaskedLM if self.is_masked else AutoModelForCausalLM
        model = auto_class.from_config(self.start.bare_config())
        if model.load_state_dict(self.start.weights_for(auto_class), strict=False).missing_keys:
            raise self._no_head()
        return model.eval().to(PartialState().device)

    def _no_head(self) -> InputError:
        return InputError(f"{self.start.name} has no language-model head. Give one such as roberta-base or gpt2.")

    def __call__(self, items: Dataset) -> Scores:
        began = time.monotonic()
        texts = [self._texts(item) for item in items]
        with PartialState().split_between_processes([text for own in texts for text in own]) as share:
            firsts = tqdm(range(0, len(share), _TEXTS_AT_ONCE), desc="Likelihoods", unit_scale=_TEXTS_AT_ONCE, delay=1)
            parts = (self._mean_log_probabilities(share[first : first + _TEXTS_AT_ONCE]) for first in firsts)
            means = iter(gather_object([mean for part in parts for mean in part]))
        sign = -1 if "statements" in items.column_names else 1  # subtask A asks for the less likely
        probabilities = [softmax(sign * np.array(list(islice(means, len(own))))) for own in texts]
        return Scores(probabilities, None, round(time.monotonic() - began, 1))

    def _texts(self, item: Mapping[str, Any]) -> list[tuple[str, str]]:
        """What is given, and what is scored. A capital or a full stop that only one has must not decide."""
        if "reasons" in item:
            return [(f"{_sentence(item['statement'])} {BECAUSE}", f" {_sentence(text)}") for text in item["reasons"]]
        if len(item["statements"]) < 2:
            raise InputError("A likelihood fixes no threshold, so --system zero_shot needs statements in pairs.")
        return [("", _sentence(text)) for text in item["statements"]]

    @torch.no_grad()
    def _mean_log_probabilities(self, texts: Sequence[tuple[str, str]]) -> list[float]:
        rows = sorted(((n, *row) for n, text in enumerate(texts) for row in self._rows(*text)), key=lambda r: len(r[1]))
        totals, counts = np.zeros(len(texts)), np.zeros(len(texts))
        for start in range(0, len(rows), self.batch_size):
            numbers, tokens, places, targets = zip(*rows[start : start + self.batch_size], strict=True)
            owners = np.repeat(np.arange(len(numbers)), [len(own) for own in places])
            found = self._log_probabilities(tokens, (owners, np.concatenate(places)))
            picked = found[np.arange(len(owners)), np.concatenate(targets)].cpu().numpy()
            np.add.at(totals, np.array(numbers)[owners], picked)
            np.add.at(counts, np.array(numbers)[owners], 1)
        return (totals / counts.clip(min=1)).tolist()

    def _log_probabilities(self, tokens: Sequence[list[int]], asked: tuple[np.ndarray, np.ndarray]) -> torch.Tensor:
        """(asked places, vocabulary)."""
        padded = pad(tokens, self.start.tokenizer.pad_token_id or 0).to(self.model.device)
        mask = pad(([1] * len(row) for row in tokens), 0).to(self.model.device)
        return outputs_at(self.model, {"input_ids": padded, "attention_mask": mask}, asked)[0].log_softmax(dim=1)

    def _rows(self, given: str, scored: str) -> Iterator[tuple[list[int], list[int], list[int]]]:
        """Tokens, the places to read, and the tokens that should be predicted there."""
        tokenizer = self.start.tokenizer
        limit = self.max_length - (not self.is_masked)
        [encoding] = tokenizer(
            given + scored, add_special_tokens=self.is_masked, truncation=True, max_length=limit
        ).encodings
        tokens = encoding.ids
        places = [place for place, (_, end) in enumerate(encoding.offsets) if end > len(given)]
        if self.is_masked:
            for place in places:
                yield [*tokens[:place], tokenizer.mask_token_id, *tokens[place + 1 :]], [place], [tokens[place]]
        elif places:
            opening = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
            yield [opening, *tokens], places, [tokens[place] for place in places]


def _sentence(text: str) -> str:
    text = text.capitalize() if text.isupper() else text[0].upper() + text[1:]
    return text + "." * text[-1].isalnum()
