"""From a model's two logits for each candidate to a softmax over each group."""

from collections.abc import Mapping

import torch
from torch import nn

from .task import Task


def candidate_logits(model: nn.Module, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
    """(candidates, 2)"""
    return model(**{name: value for name, value in batch.items() if name not in ("labels", "choices")}).logits.float()


def group_log_probabilities(logits: torch.Tensor, choices: torch.Tensor, task: Task) -> torch.Tensor:
    """(groups, most choices). Places past the end of a group hold -inf."""
    if task.input_format == "pair":
        return logits.log_softmax(dim=1)
    real = torch.arange(int(choices.max()), device=logits.device) < choices[:, None]
    scores = logits.new_full(real.shape, -torch.inf).masked_scatter(real, logits[:, 1] - logits[:, 0])
    return scores.log_softmax(dim=1)
