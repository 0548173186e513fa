"""Score choices by a language model's own likelihood, with no training.

`causal.py`, `masked.py` and `t5.py` say what each kind of model reads. A `Candidate`'s `answer` is the tokens that are
scored.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from tqdm.auto import tqdm

from data_utils.errors import InputError
from modeling.encoding import CHARACTERS_PER_TOKEN, Candidate, Group

from ..models.language_model import LanguageModel
from ..models.speedups import tuned_for_device
from ..models.speedups.token_batches import BatchLimit
from ..models.speedups.vocabulary import log_probabilities_at
from ..tasks.prompting import Prompting
from .encoded import Encoder
from .scorer import TokenScorer
from .scores import Scores

# This many items are sorted by length together. A masked model needs a row for each of their tokens.
_ITEMS_AT_ONCE = 500
_ROOM = 4  # for the tokens that a tokenizer puts around a text


class ScoredRow(NamedTuple):
    candidate: int
    tokens: list[int]
    places: list[int]  # the positions whose outputs are read
    targets: list[int]  # the tokens that should be predicted there


class LikelihoodScorer(TokenScorer):
    method = "likelihood"

    def __init__(
        self, language_model: LanguageModel, max_length: int, limit: BatchLimit, prompting: Prompting | None = None
    ) -> None:
        self.language_model, self.max_length, self.limit = language_model, max_length, limit
        self.prompting = prompting or Prompting()
        self.encoder = Encoder(lambda items: [Group(self.candidates(item), item["label"]) for item in items])

    @abstractmethod
    def candidates(self, item: Mapping[str, Any]) -> list[Candidate]:
        """Return the tokens of each of a benchmark item's choices."""

    @abstractmethod
    def log_likelihoods(self, groups: Sequence[Group], advance: Callable[[int], Any]) -> list[np.ndarray]:
        """Score the groups in this process alone. `advance` is told how many more are done."""

    def lengths(self, item: Mapping[str, Any], group: Group) -> np.ndarray:
        """Return the characters of each choice, by which lm-evaluation-harness normalises its log-likelihood."""
        return np.array([max(len(text.removeprefix(" ")), 1) for text in item["continuations"]])

    def score_groups(self, groups: Sequence[Group]) -> Scores:
        state, sums = PartialState(), dict[int, np.ndarray]()
        share = range(state.process_index, len(groups), state.num_processes)
        is_quiet = self.quiet or not state.is_main_process
        bar = tqdm(desc="Likelihoods", total=len(share), unit=" items", delay=1, disable=is_quiet)
        with bar, torch.no_grad(), tuned_for_device(self.language_model.model):
            for first in range(0, len(share), _ITEMS_AT_ONCE):
                numbers = share[first : first + _ITEMS_AT_ONCE]
                sums.update(zip(numbers, self.log_likelihoods([groups[n] for n in numbers], bar.update), strict=True))
        sums = dict(gather_object(list(sums.items())))
        rows = [sums[number] for number in range(len(groups))]
        if any(np.isnan(row).any() for row in rows):
            raise InputError(f"The likelihoods of {self.language_model.name} are not numbers. Try it in float32.")
        return replace(Scores.from_logits(rows), log_likelihoods=rows)

    def completed(self, scores: Scores, items: Dataset) -> Scores:
        scores = super().completed(scores, items)
        if self.prompting.is_lettered:
            return scores.lettered()
        return replace(scores, lengths=list(map(self.lengths, items, self.encoder(items))))

    def prompt_pairs(self, item: Mapping[str, Any]) -> list[tuple[str, str]]:
        """Return for each choice the text that is given, and the text that is scored."""
        pairs = self.prompting.pairs(item)
        if not self.prompting.chat:
            return [(str(given), scored) for given, scored in pairs]
        chat = self.language_model.chat
        texts = {given: chat.text(given) for given in {given for given, _ in pairs} if not isinstance(given, str)}
        return [(texts[given], chat.guarded(scored)) for given, scored in pairs]  # type: ignore[index]

    @torch.no_grad()
    def log_likelihoods_of(self, candidates: Sequence[Candidate]) -> np.ndarray:
        """Score texts that belong to no item."""
        found = self.log_likelihoods([Group([each], 0) for each in candidates], lambda done: None)
        return np.concatenate([np.zeros(0), *found])

    def scored_span(self, given: str, scored: str) -> Candidate:
        """Tokenise two texts as one, and score the tokens that reach into the second.

        If they are too long, `given` loses its start. `scored` is never cut, because the score must cover all of it.
        """
        language_model, limit = self.language_model, self.language_model.limit
        tokenizer, is_masked = language_model.tokenizer, language_model.is_masked
        most = CHARACTERS_PER_TOKEN * limit
        context = given[-most:]
        [encoding] = tokenizer(context + scored[:most], add_special_tokens=is_masked, verbose=False).encodings
        opening = [] if is_masked else language_model.opening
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
            raise self.nothing_to_score(scored)
        start = min(is_scored)
        dropped = min(max(len(tokens) - self.max_length, 0), places[0] - start)
        if len(tokens) - dropped > limit or len(scored) > most:
            raise self.too_long(scored)
        first_kept = start if opening or is_masked else 0
        del tokens[first_kept : first_kept + dropped]
        answer = range(places[0] - dropped, places[-1] + 1 - dropped)
        return Candidate(tokens, [], start, answer, cut=bool(dropped) or context != given)

    def whole_text(self, text: str) -> Candidate:
        """Score all of a text that belongs to no item. If it is too long for the model, it loses its end."""
        [encoding] = self.language_model.tokenizer([text], add_special_tokens=False, verbose=False).encodings
        return self.scored_span("", text[: encoding.offsets[: self.language_model.limit - _ROOM][-1][1]])

    def nothing_to_score(self, text: str) -> InputError:
        return InputError(
            f"{self.language_model.name} finds no token to score in {text.strip()!r:.80}. Write it longer."
        )

    def too_long(self, text: str) -> InputError:
        return InputError(
            f"{text.strip()!r:.80} is longer than the {self.language_model.limit} tokens that "
            f"{self.language_model.name} can read, and a likelihood needs the whole text. Shorten it."
        )

    def rows(self, number: int, candidate: Candidate) -> Iterable[ScoredRow]:
        """Return what the model reads to score a candidate. By default, each token predicts the next."""
        tokens, places = candidate.tokens, candidate.answer
        read = tokens[: places.stop - 1]  # the last token is only predicted
        return [ScoredRow(number, read, [place - 1 for place in places], [tokens[place] for place in places])]

    def row_by_row(self, groups: Sequence[Group], advance: Callable[[int], Any]) -> list[np.ndarray]:
        """Give the model each row as it is, with nothing shared. That suits every causal and masked model."""
        model, candidates = self.language_model.model, [each for group in groups for each in group.candidates]
        rows = [row for number, candidate in enumerate(candidates) for row in self.rows(number, candidate)]
        rows.sort(key=lambda row: row.tokens)  # so that rows which are the same fall into one batch
        lengths = {place: len(row.tokens) for place, row in enumerate(rows)}
        totals, done = np.zeros(len(candidates)), 0
        for batch in self.limit.row_batches(lengths, model.device, most_padding=0):  # Padding misleads some models.
            numbers, tokens, places, targets = zip(*(rows[place] for place in batch), strict=True)
            sizes = [len(each) for each in places]
            # Texts that differ only in their masked token share one row.
            distinct, row_numbers = np.unique(tokens, axis=0, return_inverse=True)
            owners, ids = np.repeat(row_numbers, sizes), torch.from_numpy(distinct).to(model.device)
            inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            found = log_probabilities_at(model, inputs, owners, np.concatenate(places), np.concatenate(targets))
            np.add.at(totals, np.repeat(numbers, sizes), found)
            advance(len(groups) * (done + len(batch)) // len(rows) - len(groups) * done // len(rows))
            done += len(batch)
        return np.split(totals, np.cumsum([len(group.candidates) for group in groups])[:-1])
