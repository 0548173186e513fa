"""The knowledge branch of Da and Kasai's section 3.4.2: relation embeddings, read by a BiLSTM."""

from collections.abc import Sequence

import torch
from torch import nn


class KnowledgeBranch(nn.Module):
    def __init__(self, relation_counts: Sequence[int], relation_size: int, hidden_size: int) -> None:
        super().__init__()
        self.relations = nn.ModuleList(
            nn.Embedding(count + 1, relation_size, padding_idx=0) for count in relation_counts
        )
        # One LSTM for each direction: a bidirectional one needs packed sequences to skip padding, and those are slow.
        self.forwards = nn.LSTM(relation_size * len(relation_counts), hidden_size, batch_first=True)
        self.backwards = nn.LSTM(relation_size * len(relation_counts), hidden_size, batch_first=True)

    def forward(self, relation_ids: torch.Tensor, word_counts: torch.Tensor) -> torch.Tensor:
        """(candidates, words, graphs, slots) -> (candidates, 2 * hidden_size), the last state of each direction."""
        words = torch.cat([self._embed(table, relation_ids[:, :, n]) for n, table in enumerate(self.relations)], dim=2)
        rows = torch.arange(len(words), device=words.device)
        last = (word_counts - 1).clamp(min=0)
        mirrored = (last[:, None] - torch.arange(words.shape[1], device=words.device)).clamp(min=0)
        with torch.autocast(words.device.type, enabled=False):
            forwards, _ = self.forwards(words)
            backwards, _ = self.backwards(words[rows[:, None], mirrored])
        return torch.cat([forwards[rows, last], backwards[rows, last]], dim=1)

    def _embed(self, table: nn.Module, ids: torch.Tensor) -> torch.Tensor:
        """Training draws one of a word's relations at random. Evaluation takes their mean, and so is repeatable."""
        counts = (ids > 0).sum(dim=2, keepdim=True).clamp(min=1)
        if self.training:
            drawn = (torch.rand(counts.shape, device=ids.device) * counts).long()
            return table(ids.gather(2, drawn).squeeze(2))
        return (table(ids) * (ids > 0)[..., None]).sum(dim=2) / counts
