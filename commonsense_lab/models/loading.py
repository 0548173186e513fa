"""Read configs and weights through transformers, with each failure as one plain message. Remote code is never run."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeAlias

import torch
from safetensors import SafetensorError
from transformers import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING, AutoConfig, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging as transformers_logging

from data_utils.errors import InputError
from modeling.configuration import OWN_CONFIGS
from modeling.ensemble import OWN_MODELS
from modeling.families import encoder_config, is_multimodal
from modeling.task import FORMAT_VERSION, check_format

from ..errors import as_input_errors

Loaded: TypeAlias = tuple[PreTrainedModel, set[str]]  # with the names of the weights that were missing

# On a GPU, transformers would otherwise download compiled kernels from the Hub and run them, and fail when offline.
WITHOUT_HUB_KERNELS = {"use_kernels": False}

# Words in a failure of transformers, and the advice for it.
_CURES = {
    "attn_implementation|Flash ?Attention": "Leave out --attn_implementation.",
    "dispatched on the CPU or the disk": "Quantized weights cannot be offloaded. Raise --max_memory, or use full ones.",
    "not implemented for '(Byte|Char)'": "It is quantized, and lacks a part that is needed here, such as its head.",
    "pip install|[Pp]lease install": "Install the package that it needs.",
}


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn failures into one message, and silence transformers' report on unused heads."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        with as_input_errors():
            yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        cures = (cure for sign, cure in _CURES.items() if re.search(sign, str(error)))
        cure = next(cures, "Check its name, its files and the network.")
        raise InputError(f"Cannot load the model {name!r}. {cure} ({reason})") from error
    finally:
        transformers_logging.set_verbosity(verbosity)


def location(name: str) -> tuple[str, str | None]:
    """Return a folder or a Hub id, and the revision that `owner/name@revision` pins."""
    repository, _, revision = name.partition("@")
    return (repository, revision) if revision and not Path(name).exists() else (name, None)


def read_config(name: str) -> PreTrainedConfig:
    if Path(name).exists() and not (Path(name) / "config.json").is_file():
        inner = Path(name) / "model"
        cure = f"Did you mean {inner}?" if inner.is_dir() else "Give a folder that save_pretrained wrote."
        raise InputError(f"{name} is not a model's folder: it holds no config.json. {cure}")
    place, revision = location(name)
    with loading(name):
        stored, _ = PreTrainedConfig.get_config_dict(place, revision=revision)
        return own_config(stored, name) or AutoConfig.from_pretrained(place, revision=revision, trust_remote_code=False)


def own_config(stored: dict[str, Any], name: str) -> PreTrainedConfig | None:
    """Build one of our configs, or return None for a stock one.

    A newer format is refused first, since it may have a class that is not known yet.
    """
    if "commonsense" in stored:
        check_format(stored["commonsense"].get("format_version"), FORMAT_VERSION, f"The checkpoint {name}")
    config_class = OWN_CONFIGS.get(stored.get("model_type", ""))
    return config_class and config_class.from_dict(stored, name_or_path=name)


def stored_model(name: str, model_class: Any, **options: Any) -> Loaded:
    place, revision = location(name)
    options |= {"revision": revision, "trust_remote_code": False, **WITHOUT_HUB_KERNELS}
    with loading(name):
        model, info = model_class.from_pretrained(place, output_loading_info=True, **options)
    return model, set(info["missing_keys"])


def model_holding(
    weights: Mapping[str, torch.Tensor], model_class: Any, config: PreTrainedConfig, **options: Any
) -> tuple[PreTrainedModel, set[str]]:
    """Build a model that uses these tensors without copying them.

    Return it with the names of the weights that were missing, and so were initialised at random.
    """
    name = config.name_or_path
    with loading(name):
        if not issubclass(model_class, PreTrainedModel):  # an `Auto` class, which loads only from files
            with torch.device("meta"):
                model_class = type(model_class.from_config(deepcopy(config), trust_remote_code=False))
            if is_multimodal(config) and model_class.config_class is type(config.text_config):
                config = config.text_config
        config = deepcopy(config)
        if hasattr(getattr(config, "quantization_config", None), "to_dict"):  # Loading expects it as it is stored.
            config.quantization_config = config.quantization_config.to_dict()
        model, info = model_class.from_pretrained(
            None, config=config, state_dict=dict(weights), output_loading_info=True, **WITHOUT_HUB_KERNELS, **options
        )
    model.name_or_path = model.config.name_or_path = name
    return model, set(info["missing_keys"])


def rebuilt(
    model: PreTrainedModel,
    weights: Mapping[str, torch.Tensor] | None = None,
    config: PreTrainedConfig | None = None,
    **options: Any,
) -> Loaded:
    """Load a model again from its own tensors, with other options of `from_pretrained`. It stays as it is."""
    new, lacking = model_holding(weights or model.state_dict(), type(model), config or model.config, **options)
    copy_companions(model, new)
    return new, lacking


def copy_companions(source: PreTrainedModel, model: PreTrainedModel) -> None:
    """Copy what a checkpoint holds beside its weights and its config."""
    for name in ("graphs", "generation_config"):
        if hasattr(source, name) and hasattr(model, name):
            setattr(model, name, getattr(source, name))


def text_model(model: PreTrainedModel) -> PreTrainedModel:
    """The model without its head, and without any parts for images or sound."""
    if not is_multimodal(model.config):
        return model.base_model
    parts = (part for part in model.modules() if isinstance(part, PreTrainedModel))
    *_, innermost = (part for part in parts if type(part.config) is type(encoder_config(model.config)))
    return innermost


def classifier_around(
    encoder: PreTrainedModel, config: PreTrainedConfig, **options: Any
) -> tuple[PreTrainedModel, set[str]]:
    """Put a new head on an encoder's own tensors."""
    model_class = OWN_MODELS.get(config.model_type) or MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[type(config)]
    weights = {f"{model_class.base_model_prefix}.{name}": value for name, value in encoder.state_dict().items()}
    return model_holding(weights, model_class, config, **options)


def copy_shared_weights(model: PreTrainedModel) -> None:
    """Give the model tensors of its own, so that training it cannot change the model that it was built around."""
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data.clone()
