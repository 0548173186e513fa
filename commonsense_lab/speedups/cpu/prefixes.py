"""A causal model reads each distinct beginning of a batch's rows once, and no padding. This serves training too.

A token's states depend only on the tokens up to it. So the model is given one long row, with a token for each distinct
prefix at that token's own position. Only attention looks across tokens, and for it they are laid out in their rows
again. Outputs and gradients equal those of the plain pass, except that shared tokens share their dropout.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from transformers import PreTrainedModel
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from ..patching import members_of, replacing, runs_plainly_on_cpu
from ..shared_prefixes import shortest_window

# Each is tested. In another family, something besides attention may look across tokens.
FAMILIES = frozenset({"gemma", "gpt2", "gpt_neox", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "smollm3"})


def reads_prefixes_once(model: PreTrainedModel) -> bool:
    return all(_suits(member.base_model) for member in members_of(model))


def reading_prefixes_once(model: PreTrainedModel) -> AbstractContextManager[None]:
    """Within this, `model` takes batches that are padded on the right, as the collators' are."""
    decoders = filter(_suits, (member.base_model for member in members_of(model)))
    return replacing("forward", {decoder: partial(_forward, decoder) for decoder in decoders})


def _suits(decoder: PreTrainedModel) -> bool:
    config = decoder.config
    return config.model_type in FAMILIES and getattr(config, "is_causal", True) and runs_plainly_on_cpu(decoder)


@dataclass(frozen=True)
class _Prefixes:
    numbers: torch.Tensor  # (rows, tokens): the prefix that ends there. Padding repeats the first prefix.
    places: torch.Tensor  # (prefixes,): one place where each ends, counted through all rows

    @classmethod
    def of(cls, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> "_Prefixes":
        width, known = input_ids.shape[1], dict[tuple[int, int], int]()  # by the prefix before a token, and the token
        numbers, places = [0] * input_ids.numel(), list[int]()
        for row, (tokens, length) in enumerate(
            zip(input_ids.tolist(), attention_mask.sum(dim=1).tolist(), strict=True)
        ):
            prefix = -1
            for place, token in enumerate(tokens[:length], start=row * width):
                prefix = numbers[place] = known.setdefault((prefix, token), len(known))
                if prefix == len(places):
                    places.append(place)
        return cls(torch.tensor(numbers).view_as(input_ids), torch.tensor(places))

    def in_rows(self, values: torch.Tensor) -> torch.Tensor:
        """(1, prefixes, ...) -> (rows, tokens, ...)"""
        return values.squeeze(0).index_select(0, self.numbers.flatten()).unflatten(0, self.numbers.shape)

    def distinct(self, values: torch.Tensor) -> torch.Tensor:
        """(rows, tokens, ...) -> (1, prefixes, ...)"""
        return values.flatten(0, 1).index_select(0, self.places)[None]


def _forward(decoder: PreTrainedModel, input_ids: torch.Tensor, attention_mask: torch.Tensor, **options: Any) -> Any:
    plain, width = partial(type(decoder).forward, decoder), input_ids.shape[1]
    if width > shortest_window(decoder.config, width):
        return plain(input_ids, attention_mask=attention_mask, **options)
    prefixes = _Prefixes.of(input_ids, attention_mask)
    options |= {"position_ids": prefixes.places[None] % width, "use_cache": False}
    if (token_types := options.get("token_type_ids")) is not None:
        options["token_type_ids"] = prefixes.distinct(token_types)
    unread_mask = torch.ones(1, 1, 1, 1, dtype=torch.bool)  # with four dimensions, it keeps the model from making one
    with _attention_in_rows(prefixes):
        output = plain(prefixes.distinct(input_ids), attention_mask=unread_mask, **options)
    output.last_hidden_state = prefixes.in_rows(output.last_hidden_state)
    if output.hidden_states:
        output.hidden_states = tuple(map(prefixes.in_rows, output.hidden_states))
    return output


@contextmanager
def _attention_in_rows(prefixes: _Prefixes) -> Iterator[None]:
    usual: Callable[..., Any] = ALL_ATTENTION_FUNCTIONS["sdpa"]

    def attend(module: Any, query: Any, key: Any, value: Any, _mask: Any, **options: Any) -> tuple[torch.Tensor, None]:
        rows = (prefixes.in_rows(part.transpose(1, 2)).transpose(1, 2) for part in (query, key, value))
        # No token looks ahead, so none sees the padding.
        return prefixes.distinct(usual(module, *rows, None, **options)[0]), None

    ALL_ATTENTION_FUNCTIONS["sdpa"] = attend
    try:
        yield
    finally:
        ALL_ATTENTION_FUNCTIONS["sdpa"] = usual
