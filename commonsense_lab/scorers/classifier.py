"""Score with a trained classifier, which gives two logits for each candidate."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from modeling.batching import Collator
from modeling.encoding import Group, Preprocessor
from modeling.groups import by_group, candidate_logits, group_log_probabilities, lone_log_odds
from modeling.task import TrainedTask

from ..errors import FlagError, diverged
from ..models.devices import copies_without_blocking
from ..models.spec import ModelSpec
from ..models.speedups import sped_up, tuned_for_device
from ..models.speedups.ordering import LengthOrder
from ..models.speedups.token_batches import BatchLimit
from .encoded import Encoder
from .scorer import TokenScorer
from .scores import Scores, scores_from_log_odds

_BATCHES_IN_FLIGHT = 16  # The host sends this many batches to a GPU before it waits for their scores.


@dataclass
class ClassifierScorer(TokenScorer):
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    encoder: Encoder
    limit: BatchLimit
    int8: bool = False
    quiet: bool = False
    # A benchmark asks which statement is true. The second logit of a model of ComVE A says which is nonsense.
    seeks_truth: bool = False

    def __post_init__(self) -> None:
        self.task = TrainedTask.of(self.model.config)
        self.method = "statements" if self.task.scores_statements else "answers"

    def score_groups(self, groups: Sequence[Group]) -> Scores:
        return classifier_scores(self.model, self.tokenizer, groups, self.limit, self.int8, self.quiet)

    def completed(self, scores: Scores, items: Dataset) -> Scores:
        if self.seeks_truth and self.task.format.true_label != 1:
            scores = scores_from_log_odds([-row[None] for row in scores.log_odds])
        return super().completed(scores, items)


def refuse_lone_statements(name: str, spec: ModelSpec, items: Iterable[Mapping[str, Any]]) -> None:
    """A classifier that was trained to choose cannot call one statement true or false."""
    lone = (item for item in items if len(item["statements"]) == 1)
    if not spec.task.scores_statements and (item := next(lone, None)):
        cause = f"{name} chooses among answers, and {item['task']} has single statements that are true or false."
        raise FlagError(f"{cause} Leave that task out, or add --do_train.", f"{cause} Leave that task out.")


def benchmark_encoder(name: str, spec: ModelSpec, tokenizer: PreTrainedTokenizerBase) -> Encoder:
    """Encode the items of benchmarks for the classifier `name`, whichever task it was trained for."""
    preprocess = Preprocessor(spec.task, tokenizer, spec.graphs)

    def encode(items: list[dict[str, Any]]) -> list[Group]:
        refuse_lone_statements(name, spec, items)
        # A model of ComVE B finds a question and its answers under its own keys.
        return preprocess(
            [
                {**item, "statement": f"{item['passage']} {item['question']}", "reasons": item["answers"]}
                for item in items
            ]
        )

    return Encoder(encode)


def classifier_scores(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    groups: Sequence[Group],
    limit: BatchLimit,
    int8: bool = False,
    quiet: bool = False,
) -> Scores:
    state, shared = PartialState(), TrainedTask.of(model.config).input_format == "shared"
    order = LengthOrder.of_groups(groups, shared).longest_first()
    batches = list(limit.batches(groups, order, shared, model.device))
    share, is_quiet = batches[state.process_index :: state.num_processes], quiet or not state.is_main_process
    with tqdm(desc="Scoring", total=sum(map(len, share)), unit=" items", delay=1, disable=is_quiet) as bar:
        found = classify(model, tokenizer, groups, share, bar.update, int8)
    found = dict(gather_object(list(found.items())))
    probabilities, log_odds = ([found[place][part] for place in range(len(groups))] for part in (0, 1))
    if any(np.isnan(row).any() for row in probabilities):
        raise diverged("--learning_rate")
    return Scores(probabilities, log_odds)


@torch.no_grad()
def classify(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    groups: Sequence[Group],
    batches: Iterable[Sequence[int]],
    advance: Callable[[int], Any],
    int8: bool = False,
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Map each group's place to its choices' probabilities and its candidates' own log-odds of label 1.

    `advance` is told how many more are done.
    """
    found, started = {}, _started(model.eval(), Collator(model.config, tokenizer), groups, batches)
    with tuned_for_device(model, int8), sped_up(model):
        while some := list(islice(started, 1 if model.device.type == "cpu" else _BATCHES_IN_FLIGHT)):
            for own, outputs in some:
                log_probabilities, log_odds = outputs.cpu().double().numpy()
                for (place, group), together, alone in zip(own.items(), log_probabilities, log_odds, strict=True):
                    found[place] = np.exp(together[: group.choices]), alone[: len(group.candidates)]
                advance(len(own))
    return found


def _started(
    model: PreTrainedModel, collate: Collator, groups: Sequence[Group], batches: Iterable[Sequence[int]]
) -> Iterator[tuple[dict[int, Group], torch.Tensor]]:
    """Start each batch. Yield its groups by place with its outputs, which a GPU may still be computing."""
    device, at_once = model.device, copies_without_blocking(model.device)
    for places in batches:
        own = {place: groups[place] for place in places}
        batch = {name: part.to(device, non_blocking=at_once) for name, part in collate([*own.values()]).items()}
        logits, slots = candidate_logits(model, batch), batch["slots"]
        outputs = torch.stack([group_log_probabilities(logits, slots), by_group(lone_log_odds(logits), slots, 0)])
        yield own, outputs
