"""Turn sentences into vectors. One forward pass gives every chosen layer and pooling."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from modeling.batching import pad
from modeling.families import position_limit, rotary_switch
from modeling.plain_text import text_only

from ...knowledge.sentences import Sentence
from ...models.soundness import sees_later_tokens, sees_padding
from ...models.speedups import tuned_for_device
from ...models.speedups.cpu.lean import can_run_lean, lean_forward
from ...models.speedups.token_batches import BatchLimit
from ...runs.cache import ArrayCache
from ...runs.digests import digest, fingerprint

POOLINGS = ("cls", "mean", "object")
_BATCHES_AT_ONCE = 2  # Sentences are gathered for this many batches, so that most batches are full.


@dataclass(frozen=True)
class View:
    pooling: str
    layer: int  # 0 is the embeddings


@dataclass(frozen=True)
class _Part:
    ids: list[list[int]]
    in_object: list[list[bool]]
    missing: dict[View, str]  # the views that are not cached yet, with their keys in the cache
    vectors: dict[View, np.ndarray]


class SentenceEncoder:
    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        limit: BatchLimit,
        bf16: bool,
        cache: ArrayCache,
    ) -> None:
        self._model, self._tokenizer = model.eval(), text_only(tokenizer)
        self._limit, self._bf16, self._cache = limit, bf16, cache
        self._causal = not sees_later_tokens(model, tokenizer)
        self._unpadded = sees_padding(model, tokenizer)
        arithmetic = [limit, bf16, model.device.type, version("torch"), version("transformers")]
        self._key = cache.enabled and digest(fingerprint(model), *arithmetic, *["unpadded"] * self._unpadded)

    def __call__(self, sentences: Sequence[Sentence], views: Sequence[View]) -> dict[View, np.ndarray]:
        """Return a (sentences, width) array for each view, with the sentences in the order given."""
        return next(self.in_parts([sentences], views))

    def in_parts(self, parts: Iterable[Sequence[Sentence]], views: Sequence[View]) -> Iterator[dict[View, np.ndarray]]:
        """Encode several parts, such as each attribute's sentences. They share batches, but are cached apart."""
        waiting, budget = list[_Part](), self._limit.token_budget(self._model.device)
        for sentences in parts:
            waiting.append(self._part(sentences, views))
            if sum(len(row) for part in waiting for row in part.ids) >= _BATCHES_AT_ONCE * budget:
                yield from self._completed(waiting)
                waiting = []
        yield from self._completed(waiting)

    def _part(self, sentences: Sequence[Sentence], views: Sequence[View]) -> _Part:
        limit = position_limit(self._model.config)
        texts = [sentence.text for sentence in sentences]
        encodings = self._tokenizer(texts, truncation=limit is not None, max_length=limit).encodings
        ids = [encoding.ids for encoding in encodings]
        in_object = [
            [end > sentence.object_span[0] and start < sentence.object_span[1] for start, end in encoding.offsets]
            for sentence, encoding in zip(sentences, encodings, strict=True)
        ]
        # The key is made of tokens and not of texts, so that it also depends on the tokenizer.
        inputs = digest(self._key, pad(ids, -1).numpy(), pad(in_object, 0).numpy())
        keys = {view: digest(inputs, view) for view in views}
        vectors = {view: found for view, key in keys.items() if (found := self._cache.get(key)) is not None}
        return _Part(ids, in_object, {view: key for view, key in keys.items() if view not in vectors}, vectors)

    def _completed(self, parts: Sequence[_Part]) -> Iterator[dict[View, np.ndarray]]:
        if lacking := [part for part in parts if part.missing]:
            views = list(dict.fromkeys(view for part in lacking for view in part.missing))
            ids = [row for part in lacking for row in part.ids]
            vectors = self._encode(ids, [row for part in lacking for row in part.in_object], views)
            ends = np.cumsum([len(part.ids) for part in lacking])
            for part, own in zip(lacking, np.split(vectors, ends[:-1], axis=1), strict=True):
                for view, key in part.missing.items():
                    part.vectors[view] = own[views.index(view)]
                    self._cache.put(key, part.vectors[view])
        return (part.vectors for part in parts)

    @torch.inference_mode()
    def _encode(self, rows: Sequence[list[int]], in_object: Sequence[list[bool]], views: Sequence[View]) -> np.ndarray:
        """Return the vectors as (views, sentences, width)."""
        ids = pad(rows, self._tokenizer.pad_token_id or 0)  # Any token will do, since the mask hides it.
        mask = pad(([1] * len(row) for row in rows), 0)
        lengths, device = mask.sum(dim=1), self._model.device
        summary_token = lengths[:, None] - 1 if self._causal else torch.zeros_like(lengths[:, None])
        chosen = {"cls": torch.arange(mask.shape[1]) == summary_token, "mean": mask, "object": pad(in_object, 0)}
        shares = {name: tokens / tokens.sum(dim=1, keepdim=True).clamp(min=1) for name, tokens in chosen.items()}
        read = torch.stack([shares[view.pooling] > 0 for view in views]).any(dim=0) | chosen["cls"]
        batches, vectors = list(self._batches(lengths)), []
        # One autocast region for all batches, so that the weights are cast once.
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bf16), tuned_for_device(self._model):
            for batch in batches:
                part = (batch, slice(lengths[batch].max()))
                weights = {name: shares[name][part].to(device)[..., None] for name in {view.pooling for view in views}}
                layers = self._layers(ids[part], mask[part], read[part], {view.layer for view in views})
                pooled = [(layers[view.layer].float() * weights[view.pooling]).sum(dim=1) for view in views]
                vectors.append(torch.stack(pooled).cpu())
        return torch.cat(vectors, dim=1)[:, torch.cat(batches).argsort()].numpy()

    def _batches(self, lengths: torch.Tensor) -> Iterator[torch.Tensor]:
        """Yield the longest rows first. If padding would change the model's states, a batch has one length."""
        waiting, budget = lengths.argsort(descending=True, stable=True), self._limit.token_budget(self._model.device)
        while len(waiting):
            longest = int(lengths[waiting[0]])
            batch = waiting[: self._limit.items or max(1, budget // longest)]
            if self._unpadded or longest > rotary_switch(self._model.config):
                batch = batch[lengths[batch] == longest]
            yield batch
            waiting = waiting[len(batch) :]

    def _layers(self, ids: torch.Tensor, mask: torch.Tensor, read: torch.Tensor, wanted: set[int]) -> dict[int, Any]:
        """Return hidden states by layer. Only the `wanted` layers and the `read` tokens are sure to be there."""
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
