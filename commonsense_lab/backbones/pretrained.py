"""Open a stock encoder or a finished checkpoint, by name or already loaded. Remote code is never run."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTextEncoding,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging as transformers_logging

from data_utils.errors import InputError
from modeling.configuration import OWN_CONFIGS, EnsembleConfig, WordModelConfig
from modeling.ensemble import OWN_MODELS
from modeling.families import encoder_config
from modeling.pipeline import CommonsensePipeline
from modeling.task import FORMAT_VERSION, ModelInputError, TrainedTask, check_format

from .soundness import scoring_fault

logger = logging.getLogger(__name__)

Model: TypeAlias = str | os.PathLike[str] | PreTrainedModel

_HEAD_FIELDS = (
    "commonsense",
    "commonsense_sources",
    "custom_pipelines",
    "auto_map",
    "architectures",
    "problem_type",
    "id2label",
    "label2id",
)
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
    task: TrainedTask | None  # None unless it is a finished checkpoint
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
            task = TrainedTask.of(config) if hasattr(config, "commonsense") else None
        if tokenizer is None:
            with _loading(name):
                tokenizer = AutoTokenizer.from_pretrained(
                    **_source(name), config=encoder_config(config), trust_remote_code=False
                )
        else:
            tokenizer = deepcopy(tokenizer)  # every call of a tokenizer resets its truncation and padding
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what AutoTokenizer makes of a folder without one
            raise InputError(f"{name} has no tokenizer. Save one there with tokenizer.save_pretrained.")
        if len(tokenizer) > getattr(encoder_config(config), "vocab_size", len(tokenizer)):
            raise InputError(f"The tokenizer has more tokens than {name}. Call resize_token_embeddings on the model.")
        if config.is_encoder_decoder or not tokenizer.is_fast:
            raise InputError(f"{name} is an encoder-decoder, or has no fast tokenizer. Give a model such as BERT.")
        return cls(name or type(model).__name__, config, tokenizer, task, loaded)

    @classmethod
    def open_finished(cls, model: Model, tokenizer: PreTrainedTokenizerBase | None = None) -> "Pretrained":
        checkpoint = cls.open(model, tokenizer)
        if checkpoint.task is None:
            raise InputError(f"{checkpoint.name} was not trained by commonsense-lab. Give the model/ folder of a run.")
        return checkpoint

    @cached_property
    def model(self) -> PreTrainedModel:
        """A finished checkpoint with its head; otherwise the bare encoder, or what the caller had loaded."""
        if self.loaded is not None:
            return self.loaded
        stock = AutoModelForSequenceClassification if self.task else _encoder_class(self.config)
        model, lacking = self.load_as(OWN_MODELS.get(self.config.model_type, stock))
        # Many encoders ship without a pooler, which training then learns.
        if missing := sorted(key for key in lacking if self.task or not key.startswith("pooler.")):
            saved_as, needed = (self.config.architectures or [type(model).__name__])[0], type(model).__name__
            cure = "Fetch it again."
            if saved_as != needed:
                cure = f"It was saved as a {saved_as}, which may be only a part of the {needed} that is needed."
            raise InputError(f"{self.name} lacks {len(missing)} of its weights, such as {missing[0]}. {cure}")
        if lacking:
            model.pooler = None  # loading drew it at random, and without the run's seed
        return model

    @property
    def encoder(self) -> PreTrainedModel:
        if self.config.model_type in (WordModelConfig.model_type, EnsembleConfig.model_type):
            raise InputError(
                f"{self.name} is an ensemble or a baseline, and has no one encoder. Give a model that has."
            )
        return self.model.base_model

    @property
    def is_blank(self) -> bool:
        """An untrained baseline, which starts from no model."""
        return isinstance(self.config, WordModelConfig) and self.task is None

    @property
    def pooler(self) -> torch.nn.Linear | None:
        return pooler_of(self.model)

    def model_to_score(self) -> PreTrainedModel:
        """Return the model in float32. One that the caller had loaded is copied, so that it is never changed."""
        return self.model if self.loaded is None else deepcopy(self.loaded).float()

    def refuse_replacement(self, replaced: Iterable[Path]) -> None:
        """A run must not write over the folder that it starts from."""
        if self.loaded is None and Path(self.name).resolve() in [path.resolve() for path in replaced]:
            raise InputError(f"This run starts from {self.name}, and would replace it. Choose another --output_dir.")

    def cut_long_texts_on(self, side: str) -> None:
        """A checkpoint that is stored with this tokenizer keeps the side."""
        self.tokenizer.truncation_side = self.tokenizer.init_kwargs["truncation_side"] = side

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
        model, missing = self.load_as(auto_class)
        return {name: value for name, value in model.state_dict().items() if name not in missing}

    def load_as(self, model_class: Any, dtype: torch.dtype = torch.float32) -> tuple[PreTrainedModel, set[str]]:
        """Return the model, and the names of the weights that its files lack."""
        with _loading(self.name), as_input_errors():
            model, info = model_class.from_pretrained(
                **_source(self.name), dtype=dtype, trust_remote_code=False, output_loading_info=True
            )
        return model, set(info["missing_keys"])


def pooler_of(model: PreTrainedModel) -> torch.nn.Linear | None:
    pooler = getattr(model if hasattr(model.config, "summary") else model.base_model, "pooler", None)
    dense = getattr(pooler, "dense", pooler)
    return dense if isinstance(dense, torch.nn.Linear) else None


def load_pipeline(
    model: Model, tokenizer: PreTrainedTokenizerBase | None = None, **options: Any
) -> CommonsensePipeline:
    """Open a finished model as a `commonsense` pipeline. None of the checkpoint's code is run.

    Args:
        model: A run's `model/` folder, a Hub id (`ID@REVISION` pins it), or a loaded model.
        tokenizer: The tokenizer of a loaded model. By default, the one that is stored with it.
        **options: Those of any transformers pipeline, such as `device` and `batch_size`.
    """
    checkpoint = Pretrained.open_finished(model, tokenizer)
    pipeline = pipeline_of(checkpoint.model, checkpoint.tokenizer, **options)
    if fault := scoring_fault(pipeline.model, pipeline.tokenizer, is_trained=True):
        logger.warning("Do not trust %s: %s. Train again, from an encoder such as BERT.", checkpoint.name, fault)
    return pipeline


def pipeline_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, **options: Any) -> CommonsensePipeline:
    return CommonsensePipeline(model=model, tokenizer=tokenizer, task="commonsense", **options)


def _encoder_class(config: PreTrainedConfig) -> Any:
    """For the encoder half of a model such as T5, `AutoModel` would build the decoder too, and miss its weights."""
    half = MODEL_FOR_TEXT_ENCODING_MAPPING.get(type(config), None)
    return AutoModelForTextEncoding if half and config.architectures == [half.__name__] else AutoModel


def _source(name: str) -> dict[str, Any]:
    """A Hub id may be pinned, as `owner/name@revision`."""
    repository, _, revision = name.partition("@")
    if revision and not Path(name).exists():
        return {"pretrained_model_name_or_path": repository, "revision": revision}
    return {"pretrained_model_name_or_path": name}


def _read_config(name: str) -> PreTrainedConfig:
    if Path(name).exists() and not (Path(name) / "config.json").is_file():
        inner = Path(name) / "model"
        cure = f"Did you mean {inner}?" if inner.is_dir() else "Give a folder that save_pretrained wrote."
        raise InputError(f"{name} is not a model's folder: it holds no config.json. {cure}")
    with _loading(name), as_input_errors():
        stored, _ = PreTrainedConfig.get_config_dict(**_source(name))
        if "commonsense" in stored:  # before the class is looked up: a newer format may have a new one
            check_format(stored["commonsense"].get("format_version"), FORMAT_VERSION, f"The checkpoint {name}")
        if config_class := OWN_CONFIGS.get(stored.get("model_type")):
            return config_class.from_dict(stored, name_or_path=name)
        return AutoConfig.from_pretrained(**_source(name), trust_remote_code=False)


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
