"""A trained scorer's log-odds that single statements are true, in one process and without a Trainer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from data_utils.errors import InputError
from modeling.batching import Collator
from modeling.encoding import Group, Preprocessor
from modeling.groups import candidate_logits, lone_log_odds
from modeling.lean import lean_stock_classifiers
from modeling.task import TrainedTask

from ..backbones.loading import as_input_errors
from ..backbones.pretrained import Pretrained
from ..backbones.soundness import scoring_fault
from ..speedups.cpu import tuned_for_cpu


@dataclass(frozen=True)
class StatementScorer:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    task: TrainedTask
    batch_size: int

    @classmethod
    def of(cls, checkpoint: Pretrained, device: torch.device | None, batch_size: int) -> "StatementScorer":
        if checkpoint.is_explainer:
            raise InputError(
                f"{checkpoint.name} writes reasons, and scores nothing. Give it as --explainer, beside a scorer."
            )
        if not (checkpoint.task and checkpoint.task.scores_statements):
            raise InputError(
                f"{checkpoint.name} chooses among several texts, and cannot score one alone. "
                "Give the model/ of run_tasks.py --do_train, or another that was trained on single statements."
            )
        model = checkpoint.model_to_score().to(device).eval()
        if fault := scoring_fault(model, checkpoint.tokenizer, is_trained=True):
            raise InputError(f"{checkpoint.name} cannot be scored soundly: {fault}. Train again, from an encoder.")
        return cls(model, checkpoint.tokenizer, checkpoint.task, batch_size)

    def encode(self, texts: Sequence[str]) -> list[Group]:
        with as_input_errors():
            return Preprocessor(self.task, self.tokenizer)([{"statements": [text]} for text in texts])

    @torch.no_grad()
    def log_odds(self, groups: Sequence[Group], advance: Callable[[int], Any]) -> np.ndarray:
        """`advance` is told how many more are done."""
        model, collate = self.model, Collator(self.model.config, self.tokenizer)
        order, found = (
            sorted(range(len(groups)), key=lambda n: -len(groups[n].candidates[0].tokens)),
            np.empty(len(groups)),
        )
        with tuned_for_cpu(model), lean_stock_classifiers(model):
            for first in range(0, len(order), self.batch_size):
                places = order[first : first + self.batch_size]
                batch = {name: value.to(model.device) for name, value in collate([groups[n] for n in places]).items()}
                found[places] = lone_log_odds(candidate_logits(model, batch)).float().cpu().numpy()
                advance(len(places))
        return found if self.task.format.true_label else -found
