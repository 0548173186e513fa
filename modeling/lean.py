"""A BERT-like encoder's forward pass without the work that no score depends on. It is for CPUs, where that work costs.

It leaves out padding, the attention of a passage to its blocks, and the last layer for every token that is not scored.
What remains equals the encoder's own pass, in outputs and in gradients.
"""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import PreTrainedModel

_FAMILIES = frozenset({"bert", "electra", "roberta", "xlm-roberta"})  # whose layers have BERT's parts, by its names


def can_run_lean(encoder: PreTrainedModel) -> bool:
    config = encoder.config
    suits = config.model_type in _FAMILIES and config._attn_implementation == "sdpa"
    is_plain = not getattr(config, "is_decoder", False) and not encoder.is_activation_checkpointing
    return suits and is_plain and encoder.device.type == "cpu"


def lean_forward(
    encoder: PreTrainedModel, inputs: Mapping[str, torch.Tensor], block_ids: torch.Tensor, scored: torch.Tensor
) -> torch.Tensor:
    """(rows, tokens, width): the last layer where `scored` is true, and zero elsewhere."""
    real = block_ids >= 0
    hidden = encoder.embeddings(**inputs)[real]  # (real tokens, width), from here on
    if hasattr(encoder, "embeddings_project"):
        hidden = encoder.embeddings_project(hidden)
    *lower, last = encoder.encoder.layer
    attend = _Attention(block_ids, real)
    for layer in lower:
        hidden = _layer(layer, hidden, hidden, attend)
    hidden = _layer(last, hidden[scored[real]], hidden, _Attention(block_ids, scored))
    return hidden.new_zeros(*real.shape, hidden.shape[1]).index_put((scored,), hidden)


class _Attention:
    """Row by row: the passage attends to itself, and a block to the passage and to itself."""

    def __init__(self, block_ids: torch.Tensor, asking: torch.Tensor) -> None:
        self.row_sizes = (block_ids >= 0).sum(dim=1).tolist()
        self.passage_sizes = (block_ids == 0).sum(dim=1).tolist()
        in_passage, in_blocks = (asking & (block_ids == 0)).sum(dim=1), (asking & (block_ids > 0)).sum(dim=1)
        self.query_sizes = torch.stack([in_passage, in_blocks], dim=1).flatten().tolist()
        self.masks = [
            (row[:size] == 0) | (row[:size] == row[asks & (row > 0), None])
            for row, asks, size in zip(block_ids, asking, self.row_sizes, strict=True)
        ]

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, dropout: float) -> torch.Tensor:
        """Each is (tokens, heads, head width)."""

        def attend(*parts: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
            query, key, value = (part.transpose(0, 1)[None] for part in parts)
            return torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout)[0].transpose(0, 1)

        asked, results = iter(queries.split(self.query_sizes)), []
        rows = zip(
            keys.split(self.row_sizes), values.split(self.row_sizes), self.passage_sizes, self.masks, strict=True
        )
        for row_keys, row_values, passage, mask in rows:
            if len(from_passage := next(asked)):
                results.append(attend(from_passage, row_keys[:passage], row_values[:passage]))
            if len(from_blocks := next(asked)):
                results.append(attend(from_blocks, row_keys, row_values, mask=mask))
        return torch.cat(results)


def _layer(layer: Any, asking: torch.Tensor, hidden: torch.Tensor, attend: _Attention) -> torch.Tensor:
    """The layer's output for the tokens in `asking`, which are some or all of `hidden`."""
    own = layer.attention.self
    heads = (own.num_attention_heads, -1)
    queries, keys, values = (p.unflatten(1, heads) for p in (own.query(asking), own.key(hidden), own.value(hidden)))
    context = attend(queries, keys, values, dropout=own.dropout.p if own.training else 0.0)
    return layer.feed_forward_chunk(layer.attention.output(context.flatten(1), asking))
