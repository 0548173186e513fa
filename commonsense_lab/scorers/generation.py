"""Let a local model write its answer, and read the choice from what it wrote."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from tqdm.auto import tqdm
from transformers import StoppingCriteria, StoppingCriteriaList

from data_utils.errors import InputError
from modeling.encoding import CHARACTERS_PER_TOKEN, NO_LABEL, Candidate, Group
from modeling.families import encoder_config, rotary_switch

from ..models.language_model import LanguageModel
from ..models.speedups import tuned_for_device
from ..models.speedups.token_batches import BatchLimit
from ..models.writer import decoding
from ..tasks.prompting import Given, Prompting
from ..tasks.replies import Reply
from .encoded import Encoder
from .scorer import TokenScorer
from .scores import Scores, scores_from_replies

# As a share of a batch's longest prompt. Writing costs by the step, so large batches matter more than padding.
_MOST_PADDING = 0.5
_MOST_ROWS = 32  # in a batch, unless its size is given. Each row may grow far beyond its prompt.


class GenerationScorer(TokenScorer):
    """It writes greedily, so that a run can be repeated. It is also a `Writer`."""

    method = "generation"

    def __init__(
        self,
        language_model: LanguageModel,
        max_length: int,
        limit: BatchLimit,
        prompting: Prompting,
        max_new_tokens: int,
    ) -> None:
        self.language_model, self.limit, self.prompting = language_model, limit, prompting
        # A decoder's prompt and reply share its positions. The reply gets at most half of them.
        self.max_new_tokens = min(max_new_tokens, language_model.limit // 2)
        self.max_length = min(max_length, language_model.limit - self.max_new_tokens * (not language_model.is_t5))
        self.encoder = Encoder(lambda items: [self._group(prompting.given(item)) for item in items])

    def write(self, prompts: Sequence[Given]) -> list[Reply]:
        return list(self.score_groups([self._group(given) for given in prompts]).replies)

    def score_groups(self, groups: Sequence[Group]) -> Scores:
        state, model, replies = PartialState(), self.language_model.model, dict[int, Reply]()
        share = range(state.process_index, len(groups), state.num_processes)
        lengths = {place: len(groups[place].candidates[0].tokens) for place in share}
        limit = replace(self.limit, items=self.limit.items or _MOST_ROWS)
        if self.max_length + self.max_new_tokens > rotary_switch(encoder_config(model.config)):
            limit = BatchLimit(items=1)  # In a batch, the longest row would set the rotary frequencies of all rows.
        # A model that is not told its tokens' positions, such as a recurrent one, may take padding for text.
        takes_padding = self.language_model.is_t5 or "position_ids" in signature(model.forward).parameters
        is_quiet = self.quiet or not state.is_main_process
        bar = tqdm(desc="Writing", total=len(share), unit=" replies", delay=1, disable=is_quiet)
        with bar, torch.no_grad(), tuned_for_device(model):
            for places in limit.row_batches(lengths, model.device, _MOST_PADDING * takes_padding):
                prompts = [groups[place].candidates[0].tokens for place in places]
                replies.update(zip(places, self._replies(prompts), strict=True))
                bar.update(len(places))
        replies = dict(gather_object(list(replies.items())))
        return Scores((), replies=[replies[place] for place in range(len(groups))])

    def completed(self, scores: Scores, items: Dataset) -> Scores:
        return replace(scores_from_replies(scores.replies, items), cut=[group.cut for group in self.encoder(items)])

    def _group(self, given: Given) -> Group:
        language_model, most = self.language_model, CHARACTERS_PER_TOKEN * self.max_length
        if isinstance(given, str):
            text, opening = given, [] if language_model.is_t5 else language_model.leading_tokens
            tokens = language_model.tokenizer.encode(
                text[-most:], add_special_tokens=language_model.is_t5, verbose=False
            )
        else:
            text, leading = language_model.chat.text(given, may_think=True), language_model.leading_tokens
            [tokens] = language_model.chat.tokens([text[-most:]])
            opening = leading if tokens[: len(leading)] == leading else []  # A chat that is cut keeps its BOS.
            tokens = tokens[len(opening) :]
        if not tokens:
            raise InputError(f"{language_model.name} finds no token in the prompt {text!r:.80}.")
        kept = tokens[-(self.max_length - len(opening)) :]
        is_cut = len(kept) < len(tokens) or len(text) > most
        return Group([Candidate(opening + kept, [], 0, range(0), cut=is_cut)], NO_LABEL)

    def _replies(self, prompts: list[list[int]]) -> list[Reply]:
        model, tokenizer, is_t5 = self.language_model.model, self.language_model.tokenizer, self.language_model.is_t5
        batch = tokenizer.pad({"input_ids": prompts}, padding_side="right" if is_t5 else "left", return_tensors="pt")
        settings = decoding(model.generation_config, tokenizer, 1, self.max_new_tokens)
        # `generate` fills what is left unset from the model's own settings, which may be meant for sampling.
        settings.update(repetition_penalty=1.0, no_repeat_ngram_size=0)
        settings.eos_token_id += self.language_model.chat.reply_ends if self.prompting.chat else []
        start = 1 if is_t5 else batch["input_ids"].shape[1]
        stops = [] if self.prompting.chat else [_EndOfLine(tokenizer, start)]
        output = model.generate(
            **batch.to(model.device), generation_config=settings, stopping_criteria=StoppingCriteriaList(stops)
        )
        replies = []
        for row in output[:, start:].tolist():
            end = next((place for place, token in enumerate(row) if token in settings.eos_token_id), None)
            text = tokenizer.decode(row[:end])  # Control tokens stay, since they may mark the model's thinking.
            first_line, line_end, _ = (text, "", "") if self.prompting.chat else text.lstrip().partition("\n")
            replies.append(Reply(first_line.strip(), cut_off=end is None and not line_end))
        return replies


class _EndOfLine(StoppingCriteria):
    """A model that continues plain text does not stop after its answer, but goes on to invent the next question."""

    def __init__(self, tokenizer: Any, start: int) -> None:
        self.tokenizer, self.start = tokenizer, start

    def __call__(self, input_ids: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        texts = self.tokenizer.batch_decode(input_ids[:, self.start :])
        return torch.tensor(["\n" in text.lstrip() for text in texts], device=input_ids.device)
