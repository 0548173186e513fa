"""A forward pass for BERT-like encoders on a CPU, which skips the work that no score depends on.

It leaves out padding, the attention of a passage to its blocks, and the last layer for every token that is not scored.
What remains equals the encoder's own pass, in outputs and in gradients.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput, BaseModelOutputWithPooling

from modeling.configuration import CommonsenseConfig
from modeling.scorer import CommonsenseModel

from ..patching import members_of, replacing, runs_plainly_on_cpu
from .attention import attention_in_products, is_faster_in_products
from .dropout import dropout
from .layout import Layout

_FAMILIES = frozenset({"bert", "electra", "roberta", "xlm-roberta"})  # whose layers have BERT's parts, by its names
_SHORT_ROW = 64


def can_run_lean(encoder: PreTrainedModel) -> bool:
    config = encoder.config
    return config.model_type in _FAMILIES and not getattr(config, "is_decoder", False) and runs_plainly_on_cpu(encoder)


def lean_forward(
    encoder: PreTrainedModel, inputs: Mapping[str, torch.Tensor], block_ids: torch.Tensor, scored: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    """The last two layers, each (rows, tokens, width) where `scored` is true, and zero elsewhere."""
    real = block_ids >= 0
    hidden = encoder.embeddings(**inputs)[real]  # (real tokens, width), from here on
    if hasattr(encoder, "embeddings_project"):
        hidden = encoder.embeddings_project(hidden)
    attention = _AllRows if real.shape[1] <= _SHORT_ROW else _RowByRow
    *lower, last = encoder.encoder.layer
    attend = attention(block_ids, real)
    for layer in lower:
        hidden = layer_output(layer, hidden, hidden, attend)
    asking = hidden[scored[real]]
    final = layer_output(last, asking, hidden, attention(block_ids, scored))
    return _padded(asking, scored), _padded(final, scored)


@contextmanager
def lean_classifiers(model: PreTrainedModel) -> Iterator[None]:
    """Within this, the classifiers in `model` take the lean pass over a collator's batch."""
    members = [each for each in members_of(model) if can_run_lean(each.base_model)]
    stock = [each.base_model for each in members if not isinstance(each, CommonsenseModel)]
    ours = [each for each in members if isinstance(each, CommonsenseModel) and _reads_two_layers_at_most(each.config)]
    with (
        replacing("forward", {encoder: partial(_first_token_forward, encoder) for encoder in stock}),
        replacing("encode", {each: partial(_encode_scored_tokens, each) for each in ours}),
    ):
        yield


def _reads_two_layers_at_most(config: CommonsenseConfig) -> bool:
    return config.summary != "hidden_states" or config.summary_layers <= 2


def _encode_scored_tokens(
    model: CommonsenseModel,
    inputs: Mapping[str, torch.Tensor],
    attention_mask: torch.Tensor,
    block_ids: torch.Tensor | None,
    spans: torch.Tensor,
) -> BaseModelOutput:
    scored = torch.zeros_like(attention_mask, dtype=torch.bool)
    for row, first, start, end in spans.tolist():
        scored[row, slice(start, end) if model.config.summary == "answer" else first] = True
    layers = lean_forward(model.encoder, inputs, attention_mask - 1 if block_ids is None else block_ids, scored)
    return BaseModelOutput(layers[-1], layers)


def _first_token_forward(
    encoder: PreTrainedModel, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: Any, **_: Any
) -> BaseModelOutputWithPooling:
    """Compute the last layer only for the first token, which is all that the stock heads read."""
    first = torch.zeros_like(input_ids, dtype=torch.bool)
    first[:, 0] = True
    inputs = {"input_ids": input_ids, "token_type_ids": token_type_ids}
    hidden = lean_forward(encoder, inputs, attention_mask - 1, first)[-1]
    return BaseModelOutputWithPooling(hidden, pooler(hidden) if (pooler := getattr(encoder, "pooler", None)) else None)


def _padded(tokens: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    return tokens.new_zeros(*places.shape, *tokens.shape[1:]).index_put((places,), tokens)


def _attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor | None, rate: float
) -> torch.Tensor:
    if rate or is_faster_in_products(value):
        return attention_in_products(query, key, value, mask, rate)
    return scaled_dot_product_attention(query, key, value, mask)


class _AllRows:
    """Attends in all rows at once, with padding. For short rows, a call for each would cost more than it saves."""

    def __init__(self, block_ids: torch.Tensor, asking: torch.Tensor) -> None:
        width = int(asking.any(dim=0).nonzero().max()) + 1
        self.real, self.asking = Layout.of_mask(block_ids >= 0), Layout.of_mask(asking[:, :width])
        keys = block_ids[:, None, None, :]
        self.mask = (keys == 0) | (keys == block_ids[:, None, :width, None])

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, rate: float) -> torch.Tensor:
        parts = (self.asking.in_rows(queries), self.real.in_rows(keys), self.real.in_rows(values))
        query, key, value = (part.transpose(1, 2) for part in parts)
        return self.asking.flat(_attention(query, key, value, self.mask, rate).transpose(1, 2))


class _RowByRow:
    """Attends in one row at a time. The passage sees itself, and a block sees the passage and itself."""

    def __init__(self, block_ids: torch.Tensor, asking: torch.Tensor) -> None:
        self.row_sizes = (block_ids >= 0).sum(dim=1).tolist()
        self.passage_sizes = (block_ids == 0).sum(dim=1).tolist()
        in_passage, in_blocks = (asking & (block_ids == 0)).sum(dim=1), (asking & (block_ids > 0)).sum(dim=1)
        self.query_sizes = torch.stack([in_passage, in_blocks], dim=1).flatten().tolist()
        self.masks = [
            (row[:size] == 0) | (row[:size] == row[asks & (row > 0), None])
            for row, asks, size in zip(block_ids, asking, self.row_sizes, strict=True)
        ]

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, rate: float) -> torch.Tensor:
        """Each is (tokens, heads, head width)."""

        def attend(*parts: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
            query, key, value = (part.transpose(0, 1)[None] for part in parts)
            return _attention(query, key, value, mask, rate)[0].transpose(0, 1)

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


def layer_output(
    layer: Any, asking: torch.Tensor, hidden: torch.Tensor, attend: Callable[..., torch.Tensor]
) -> torch.Tensor:
    """The layer's output for the tokens in `asking`, which are some or all of `hidden`."""
    attention = layer.attention.self
    heads = (attention.num_attention_heads, -1)
    queries, keys, values = (
        p.unflatten(1, heads) for p in (attention.query(asking), attention.key(hidden), attention.value(hidden))
    )
    context = attend(queries, keys, values, _rate(attention))
    attended = _residual(layer.attention.output, context.flatten(1), asking)
    return _residual(layer.output, layer.intermediate(attended), attended)


def _residual(part: Any, hidden: torch.Tensor, skipped: torch.Tensor) -> torch.Tensor:
    return part.LayerNorm(dropout(part.dense(hidden), _rate(part)) + skipped)


def _rate(part: Any) -> float:
    return part.dropout.p if part.training else 0.0
