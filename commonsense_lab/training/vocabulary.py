"""A language model's logits at some places only: the product with the vocabulary is as dear as a small encoder."""

from collections.abc import Mapping
from typing import Any

import torch
from accelerate.utils import extract_model_from_parallel


def outputs_at(model: Any, inputs: Mapping[str, torch.Tensor], places: Any) -> tuple[Any, ...]:
    """The model's outputs, of which the first is (places, vocabulary). `places` indexes (rows, tokens)."""
    last_layer = extract_model_from_parallel(model).get_output_embeddings()
    with last_layer.register_forward_pre_hook(lambda _, given: given[0][places]):
        words, *rest = model(**inputs).to_tuple()
    return words if words.dim() == 2 else words[places], *rest  # MobileBERT reads that layer's weights, and skips it
