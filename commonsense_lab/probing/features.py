"""Sentences to vectors, by an encoder's last layer."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from modeling.families import position_limit

from .sentences import Sentence


@torch.inference_mode()
def encode(
    sentences: Sequence[Sentence],
    encoder: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    *,
    pooling: str,
    batch_size: int,
    bf16: bool,
) -> np.ndarray:
    """(sentences, width), in the order given."""
    texts = [sentence.text for sentence in sentences]
    tokens = tokenizer(
        texts,
        padding=True,
        padding_side="right",
        truncation=True,
        max_length=position_limit(encoder.config),
        return_offsets_mapping=True,
        return_tensors="np",
    )
    ids, mask = torch.from_numpy(tokens["input_ids"]), torch.from_numpy(tokens["attention_mask"])
    weights = _pooling_weights(pooling, mask, torch.from_numpy(tokens["offset_mapping"]), sentences)
    lengths = mask.sum(dim=1)
    vectors = torch.empty(len(sentences), encoder.config.hidden_size)
    for batch in lengths.argsort(stable=True).split(batch_size):
        batch_ids, batch_mask, batch_weights = (
            part[batch, : lengths[batch].max()].to(encoder.device) for part in (ids, mask, weights)
        )
        with torch.autocast(encoder.device.type, torch.bfloat16, enabled=bf16):
            hidden = encoder(input_ids=batch_ids, attention_mask=batch_mask).last_hidden_state
        vectors[batch] = torch.einsum("stw,st->sw", hidden.float(), batch_weights).cpu()
    return vectors.numpy()


def _pooling_weights(
    pooling: str, mask: torch.Tensor, offsets: torch.Tensor, sentences: Sequence[Sentence]
) -> torch.Tensor:
    """(sentences, tokens): each token's share of its sentence's vector."""
    if pooling == "cls":
        chosen = (torch.arange(mask.shape[1]) == 0).expand_as(mask)
    elif pooling == "mean":
        chosen = mask.bool()
    else:
        spans = torch.tensor([sentence.object_span for sentence in sentences])
        chosen = (offsets[..., 1] > spans[:, :1]) & (offsets[..., 0] < spans[:, 1:])
    return chosen / chosen.sum(dim=1, keepdim=True).clamp(min=1)


def prepare(vectors: np.ndarray, *, center: bool, normalize: bool) -> np.ndarray:
    """Neither step uses labels, so both may see the object that is held out."""
    vectors = vectors.astype(np.float64)
    if center:
        vectors -= vectors.mean(axis=0)
    if normalize:
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors
