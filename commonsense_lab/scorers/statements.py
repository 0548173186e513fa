"""A trained classifier's log-odds that single statements are true. They are computed in this process alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from data_utils.errors import InputError
from modeling.encoding import Group, Preprocessor

from ..errors import as_input_errors
from ..models.holding import placed
from ..models.pretrained import Model, Pretrained
from ..models.soundness import scoring_fault
from ..models.speedups.cpu.prefixes import reads_prefixes_once
from ..models.speedups.token_batches import BatchLimit
from .classifier import classify
from .judge import Advance, Judge, Verdict


def best_device() -> torch.device:
    return (torch.accelerator.is_available() and torch.accelerator.current_accelerator()) or torch.device("cpu")


@dataclass(frozen=True)
class StatementScorer(Judge):
    model: PreTrainedModel
    preprocess: Preprocessor
    limit: BatchLimit

    @classmethod
    def open(
        cls, model: Model, tokenizer: PreTrainedTokenizerBase | None, batch_size: int | None, dtype: str
    ) -> "StatementScorer":
        """Load a finished checkpoint onto the accelerator, if there is one."""
        checkpoint = Pretrained.open_finished(model, tokenizer)
        checkpoint.dtype = None if dtype == "auto" else getattr(torch, dtype)
        return cls.of(checkpoint, best_device(), BatchLimit(batch_size))

    @classmethod
    def of(cls, checkpoint: Pretrained, device: torch.device | None, limit: BatchLimit) -> "StatementScorer":
        if checkpoint.is_explainer:
            raise InputError(
                f"{checkpoint.name} writes reasons, and scores nothing. Give it as --explainer, beside a scorer."
            )
        if not (checkpoint.task and checkpoint.task.scores_statements):
            raise InputError(
                f"{checkpoint.name} chooses among several texts, and cannot score one alone. "
                "Give the model/ of run_tasks.py --do_train, or another that was trained on single statements."
            )
        model = placed(checkpoint.model_to_score(), device).eval()
        if fault := scoring_fault(model, checkpoint.tokenizer, is_trained=True):
            raise InputError(f"{checkpoint.name} cannot be scored soundly: {fault}. Train again, from an encoder.")
        return cls(model, Preprocessor(checkpoint.task, checkpoint.tokenizer), limit)

    def verdicts(self, statements: Sequence[str], advance: Advance = int) -> list[Verdict]:
        groups = self.encode(statements)
        probabilities = expit(self.log_odds(groups, advance)).tolist()
        return [Verdict(probability, group.cut) for probability, group in zip(probabilities, groups, strict=True)]

    def encode(self, texts: Sequence[str]) -> list[Group]:
        with as_input_errors():
            return self.preprocess([{"statements": [text]} for text in texts])

    def log_odds(self, groups: Sequence[Group], advance: Advance) -> np.ndarray:
        texts = [group.candidates[0].tokens for group in groups]
        if reads_prefixes_once(self.model):
            # Put texts that begin alike side by side. Attention still pads its rows, so sort by rough length first.
            order = sorted(range(len(texts)), key=lambda place: (-len(texts[place]).bit_length(), texts[place]))
        else:
            order = sorted(range(len(texts)), key=lambda place: -len(texts[place]))
        batches = self.limit.batches(groups, order, shared=False, device=self.model.device)
        found = classify(self.model, self.preprocess.tokenizer, groups, batches, advance)
        log_odds = np.array([found[place][1][0] for place in range(len(groups))])
        return log_odds if self.preprocess.task.format.true_label else -log_odds
