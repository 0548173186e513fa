"""Stored adapters of `peft`, ours and other people's. One is used by merging it into its base model."""

import json
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers
from peft import PeftConfig, PeftModel
from transformers import AutoConfig, PreTrainedConfig, PreTrainedModel
from transformers.utils import cached_file, find_adapter_config_file

from data_utils.errors import InputError
from modeling.task import check_format

from .loading import loading, location, own_config

FORMAT_VERSION = 1
# Beside peft's files. It is not called config.json, because transformers would then look for whole weights there.
DESCRIPTION = "commonsense_adapter.json"
_CLASSES = {
    "CAUSAL_LM": "AutoModelForCausalLM",
    "SEQ_2_SEQ_LM": "AutoModelForSeq2SeqLM",
    "SEQ_CLS": "AutoModelForSequenceClassification",
    "TOKEN_CLS": "AutoModelForTokenClassification",
    "QUESTION_ANS": "AutoModelForQuestionAnswering",
}


@dataclass(frozen=True)
class StoredAdapter:
    name: str
    settings: PeftConfig
    # Only our own have these: the config of the merged model, and a hash of the weights that it was trained on.
    config: PreTrainedConfig | None = None
    base_fingerprint: str = ""

    @classmethod
    def find(cls, name: str) -> "StoredAdapter | None":
        """None if `name` is a whole model."""
        place, revision = location(name)
        with loading(name):
            if Path(name).is_file() or find_adapter_config_file(place, revision=revision) is None:
                return None
            try:
                adapter = cls(name, PeftConfig.from_pretrained(place, revision=revision))
            except (KeyError, TypeError) as error:
                raise InputError(f"The adapter_config.json of {name} is not one that this peft knows.") from error
            _require_mergeable(adapter.settings, name)
            if (file := adapter.file(DESCRIPTION)) is None:
                return adapter
            stored = json.loads(file.read_bytes())
            check_format(stored.get("format_version"), FORMAT_VERSION, f"The adapter {name}")
            config = own_config(stored["config"], name) or AutoConfig.for_model(**stored["config"], name_or_path=name)
            return cls(name, adapter.settings, config, stored["base_fingerprint"])

    @property
    def base_name(self) -> str:
        if not (name := self.settings.base_model_name_or_path):
            raise InputError(
                f"The adapter {self.name} names no base model. Give the merged model, or set "
                "base_model_name_or_path in its adapter_config.json."
            )
        return f"{name}@{self.settings.revision}" if self.settings.revision else name

    @property
    def trained_on(self) -> Any:
        """The class of model in which the adapter's weights have their names."""
        recorded = (self.settings.auto_mapping or {}).get("base_model_class", "")
        return getattr(transformers, _CLASSES.get(self.settings.task_type or "", recorded), transformers.AutoModel)

    def file(self, name: str) -> Path | None:
        place, revision = location(self.name)
        found = cached_file(place, name, revision=revision, _raise_exceptions_for_missing_entries=False)
        return Path(found) if found else None

    def required(self, name: str) -> Path:
        if (file := self.file(name)) is None:
            raise InputError(f"The adapter {self.name} lacks {name}. Fetch it again.")
        return file

    def merged_into(self, model: PreTrainedModel) -> PreTrainedModel:
        """It changes `model`. Another's classifier may have any number of labels, since its head is not used."""
        place, revision = location(self.name)
        if Path(place).is_dir() and not any(Path(place).glob("adapter_model.*")):  # peft would look on the Hub
            raise InputError(f"The adapter {self.name} lacks its weights, adapter_model.safetensors. Fetch it again.")
        options = {"strict_adapter_check": "error", "ignore_mismatched_sizes": self.config is None}
        with loading(self.name):
            adapted = PeftModel.from_pretrained(model, place, revision=revision, torch_device="cpu", **options)
            return adapted.merge_and_unload().requires_grad_().eval()


def merged_copy(model: PeftModel) -> PreTrainedModel:
    """The caller's model stays as it is."""
    _require_mergeable(model.active_peft_config, "This PeftModel")
    with loading(model.name_or_path):
        return deepcopy(model).merge_and_unload().requires_grad_()


def _require_mergeable(settings: PeftConfig, name: str) -> None:
    if settings.is_prompt_learning or settings.is_adaption_prompt:
        raise InputError(f"{name} adds learnt tokens, and cannot be merged into a model. Give an adapter such as LoRA.")
