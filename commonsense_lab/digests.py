"""Hashes of all that a result depends on, under which it can be stored and found again."""

import hashlib
import json
from typing import Any

import numpy as np
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from . import __version__


def digest(*parts: Any) -> str:
    """Of arrays, and of values that their `repr` describes in full."""
    hashed = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(repr((part.shape, part.dtype)).encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(repr(part).encode() + b"\0")
    return hashed.hexdigest()


def fingerprint(model: PreTrainedModel) -> str:
    """By content, since a name may come to mean other weights. The pooler is unused, and often drawn at random."""
    config = {name: value for name, value in model.config.to_dict().items() if name != "_name_or_path"}
    weights = ((name, value) for name, value in model.state_dict().items() if "pooler." not in name)
    return digest(sorted(config.items()), *(digest(name, value.float().cpu().numpy()) for name, value in weights))


def tokenizer_fingerprint(tokenizer: PreTrainedTokenizerBase) -> str:
    parts = json.loads(tokenizer.backend_tokenizer.to_str())
    return digest([parts[name] for name in parts if name not in ("truncation", "padding")])  # the last call sets those
