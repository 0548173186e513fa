"""Sentences to vectors: every chosen layer and pooling from one forward pass."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from modeling.batching import pad
from modeling.families import position_limit
from modeling.lean import can_run_lean, lean_forward

from ..backbones.soundness import sees_later_tokens, sees_padding
from ..digests import digest, fingerprint
from ..speedups.cpu import tuned_for_cpu
from .cache import ArrayCache
from .sentences import Sentence

POOLINGS = ("cls", "mean", "object")


@dataclass(frozen=True)
class View:
    pooling: str
    layer: int  # 0 is the embeddings


class SentenceEncoder:
    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, batch_size: int, bf16: bool, cache: ArrayCache
    ) -> None:
        self._model, self._tokenizer = model.eval(), tokenizer
        self._batch_size, self._bf16, self._cache = batch_size, bf16, cache
        self._causal = not sees_later_tokens(model, tokenizer)
        self._unpadded = sees_padding(model, tokenizer)
        arithmetic = [batch_size, bf16, model.device.type, version("torch"), version("transformers")]
        self._key = cache.enabled and digest(fingerprint(model), *arithmetic, *["unpadded"] * self._unpadded)

    def __call__(self, sentences: Sequence[Sentence], views: Sequence[View]) -> dict[View, np.ndarray]:
        """For each view, (sentences, width) in the order given."""
        limit = position_limit(self._model.config)
        texts = [sentence.text for sentence in sentences]
        encodings = self._tokenizer(texts, truncation=limit is not None, max_length=limit).encodings
        ids, mask = pad((e.ids for e in encodings), self._padding), pad((e.attention_mask for e in encodings), 0)
        in_object = pad(
            (
                [end > sentence.object_span[0] and start < sentence.object_span[1] for start, end in encoding.offsets]
                for sentence, encoding in zip(sentences, encodings, strict=True)
            ),
            0,
        )
        # Tokens, not texts, so that the key covers the tokenizer too.
        inputs = digest(self._key, ids.numpy(), mask.numpy(), in_object.numpy())
        keys = {view: digest(inputs, view) for view in views}
        vectors = {view: found for view, key in keys.items() if (found := self._cache.get(key)) is not None}
        if missing := [view for view in views if view not in vectors]:
            vectors.update(self._encode(ids, mask, in_object, missing))
            for view in missing:
                self._cache.put(keys[view], vectors[view])
        return vectors

    @property
    def _padding(self) -> int:
        return self._tokenizer.pad_token_id or 0  # GPT-2 has none, and the mask hides whatever stands there

    @torch.inference_mode()
    def _encode(
        self, ids: torch.Tensor, mask: torch.Tensor, in_object: torch.Tensor, views: Sequence[View]
    ) -> dict[View, np.ndarray]:
        lengths, device = mask.sum(dim=1), self._model.device
        summary_token = lengths[:, None] - 1 if self._causal else torch.zeros_like(lengths[:, None])
        chosen = {"cls": torch.arange(mask.shape[1]) == summary_token, "mean": mask, "object": in_object}
        shares = {name: tokens / tokens.sum(dim=1, keepdim=True).clamp(min=1) for name, tokens in chosen.items()}
        read = torch.stack([shares[view.pooling] > 0 for view in views]).any(dim=0) | chosen["cls"]
        vectors: dict[View, list[torch.Tensor]] = {view: [] for view in views}
        order = lengths.argsort(stable=True)
        # A model that sees its padding gets batches of one length each.
        runs = order.split(lengths.unique(return_counts=True)[1].tolist()) if self._unpadded else [order]
        # One autocast region for all batches, so that the weights are cast once.
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bf16), tuned_for_cpu(self._model):
            for batch in (batch for run in runs for batch in run.split(self._batch_size)):
                part = (batch, slice(lengths[batch].max()))
                layers = self._layers(ids[part], mask[part], read[part], {view.layer for view in views})
                for view in views:
                    weights = shares[view.pooling][part].to(device)
                    vectors[view].append((layers[view.layer].float() * weights[..., None]).sum(dim=1).cpu())
        return {view: torch.cat(parts)[order.argsort()].numpy() for view, parts in vectors.items()}

    def _layers(self, ids: torch.Tensor, mask: torch.Tensor, read: torch.Tensor, wanted: set[int]) -> dict[int, Any]:
        """By number, at least the `wanted` layers, and in them at least the tokens that are `read`."""
        model, last = self._model, self._model.config.num_hidden_layers
        if min(wanted) >= last - 1 and can_run_lean(model):
            return dict(enumerate(lean_forward(model, {"input_ids": ids}, mask - 1, read), start=last - 1))
        output = model(
            input_ids=ids.to(model.device), attention_mask=mask.to(model.device), output_hidden_states=wanted != {last}
        )
        return {**dict(enumerate(output.hidden_states or ())), last: output.last_hidden_state}


def with_random_weights(model: PreTrainedModel, seed: int) -> PreTrainedModel:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return type(model)(copy.deepcopy(model.config)).to(model.device)
