"""Open a stock encoder or a finished checkpoint, by name or already loaded. Remote code is never run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import torch
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging as transformers_logging

from data_utils.errors import InputError
from modeling.configuration import CommonsenseConfig
from modeling.families import encoder_config
from modeling.pipeline import CommonsensePipeline
from modeling.scorer import CommonsenseModel
from modeling.task import ModelInputError, Task

Model: TypeAlias = str | os.PathLike[str] | PreTrainedModel

_HEAD_FIELDS = ("commonsense", "custom_pipelines", "auto_map", "architectures", "problem_type", "id2label", "label2id")
_ATTENTION_DROPOUT_NAMES = ("attention_probs_dropout_prob", "attention_dropout")


@contextmanager
def as_input_errors() -> Iterator[None]:
    """`modeling` ships inside checkpoints, and so has an error class of its own."""
    try:
        yield
    except ModelInputError as error:
        raise InputError(str(error)) from error


@dataclass
class Pretrained:
    """A model's config and tokenizer. Its weights wait until all other input has been checked."""

    name: str
    config: PreTrainedConfig
    tokenizer: PreTrainedTokenizerBase
    task: Task | None  # None unless it is a finished checkpoint
    loaded: PreTrainedModel | None = None

    @classmethod
    def open(cls, model: Model, tokenizer: PreTrainedTokenizerBase | None = None) -> "Pretrained":
        if isinstance(model, PreTrainedModel):
            name, config, loaded = model.name_or_path, model.config, model
            if tokenizer is None and not name:
                raise InputError("This model was not loaded from a name, so give its tokenizer too: tokenizer=...")
        elif isinstance(model, str | os.PathLike):
            name, loaded = os.path.expanduser(model), None  # noqa: PTH111 (Path would rewrite a Hub id on Windows)
            config = _read_config(name)
        else:
            raise InputError(f"A model must be a name, a path or a PreTrainedModel, not a {type(model).__name__}.")
        with as_input_errors():
            task = Task.of(config) if hasattr(config, "commonsense") else None
        if tokenizer is None:
            with _loading(name):
                tokenizer = AutoTokenizer.from_pretrained(name, config=encoder_config(config), trust_remote_code=False)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what AutoTokenizer makes of a folder without one
            raise InputError(f"{name} has no tokenizer. Save one there with tokenizer.save_pretrained.")
        if len(tokenizer) > getattr(encoder_config(config), "vocab_size", len(tokenizer)):
            raise InputError(f"The tokenizer has more tokens than {name}. Call resize_token_embeddings on the model.")
        if config.is_encoder_decoder or not tokenizer.is_fast:
            raise InputError(f"{name} is an encoder-decoder, or has no fast tokenizer. Give a model such as BERT.")
        return cls(name or type(model).__name__, config, tokenizer, task, loaded)

    @cached_property
    def model(self) -> PreTrainedModel:
        """A finished checkpoint with its head; otherwise the bare encoder, or what the caller had loaded."""
        if self.loaded is not None:
            return self.loaded
        if self.config.model_type == CommonsenseConfig.model_type:
            model_class = CommonsenseModel
        else:
            model_class = AutoModelForSequenceClassification if self.task else AutoModel
        with _loading(self.name), as_input_errors():
            model, info = model_class.from_pretrained(
                self.name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
        # Many encoders ship without a pooler, which training then learns.
        if missing := sorted(key for key in info["missing_keys"] if self.task or not key.startswith("pooler.")):
            raise InputError(f"{self.name} lacks {len(missing)} of its weights, such as {missing[0]}. Fetch it again.")
        return model

    @property
    def encoder(self) -> PreTrainedModel:
        return self.model.base_model

    def release(self) -> None:
        """Free the weights, once they have been copied. They are loaded again if they are asked for."""
        vars(self).pop("model", None)

    def bare_config(self, attention_dropout: float | None = None) -> PreTrainedConfig:
        """A copy of the encoder's config, without what belongs to a head."""
        config = encoder_config(self.config)
        stored = {name: value for name, value in config.to_dict().items() if name not in _HEAD_FIELDS}
        if attention_dropout is not None:
            if not (names := stored.keys() & _ATTENTION_DROPOUT_NAMES):
                raise InputError(f"{self.name} has no attention dropout to set. Leave out --attention_dropout.")
            stored.update(dict.fromkeys(names, attention_dropout))
        return type(config)(**{**stored, "dtype": torch.float32})

    def weights_for(self, auto_class: Any) -> dict[str, torch.Tensor]:
        """Those of the class's weights that were stored or handed in, and not drawn at random on loading."""
        if self.loaded is not None or self.task:
            return self.model.state_dict()
        with _loading(self.name):
            model, info = auto_class.from_pretrained(
                self.name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
        return {name: value for name, value in model.state_dict().items() if name not in info["missing_keys"]}


def load_pipeline(
    model: Model, tokenizer: PreTrainedTokenizerBase | None = None, **options: Any
) -> CommonsensePipeline:
    """The `commonsense` pipeline of a finished `model/`. `options` are those of any pipeline, such as `device`."""
    checkpoint = Pretrained.open(model, tokenizer)
    if checkpoint.task is None:
        raise InputError(f"{checkpoint.name} was not trained by commonsense-lab. Give the model/ folder of a run.")
    return CommonsensePipeline(model=checkpoint.model, tokenizer=checkpoint.tokenizer, task="commonsense", **options)


def _read_config(name: str) -> PreTrainedConfig:
    if Path(name).exists() and not (Path(name) / "config.json").is_file():
        inner = Path(name) / "model"
        cure = f"Did you mean {inner}?" if inner.is_dir() else "Give a folder that save_pretrained wrote."
        raise InputError(f"{name} is not a model's folder: it holds no config.json. {cure}")
    with _loading(name):
        stored, _ = PreTrainedConfig.get_config_dict(name)
        if stored.get("model_type") == CommonsenseConfig.model_type:
            return CommonsenseConfig.from_dict(stored, name_or_path=name)
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Quiet the report on unused heads, which every encoder brings, and turn failures into one message."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"Cannot load the model {name!r}. Check its name, its files and the network. ({reason})"
        ) from error
    finally:
        transformers_logging.set_verbosity(verbosity)
