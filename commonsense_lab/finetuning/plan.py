"""Settle what a run will do, and check all its input, before any work is done."""

import json
import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase, TrainingArguments

from data_utils.errors import InputError
from data_utils.sources import describe, recorded_checksums
from modeling.families import encoder_config, position_limit

from ..arguments import TrainerArguments
from ..digests import digest, fingerprint
from ..pretrained import Pretrained, as_input_errors
from ..training.arguments import training_arguments
from .benchmark import Benchmark, Study
from .models import Design, has_design
from .splits import load_stages, names_stages

logger = logging.getLogger(__name__)

_TRAINING_ONLY = (
    *("learning_rate", "num_train_epochs", "max_steps", "max_train_samples", "resume_from_checkpoint", "race"),
)
# These change where a run is stored and what it prints, or they name files, which count by their content.
_INCIDENTAL = (
    *("config", "output_dir", "overwrite", "stages_dir", "resume_from_checkpoint", "disable_tqdm", "log_level"),
    *("data", "predict_file", "model_name_or_path", "knowledge", "race", "probe_dir", "probe_data", "probe_config"),
)


@dataclass(frozen=True)
class Plan:
    benchmark: Benchmark
    chosen: Mapping[str, Any]  # by the caller or the recipe
    arguments: TrainerArguments
    training: TrainingArguments
    start: Pretrained
    stages: Mapping[str, Dataset]
    design: Design
    study: Study

    @property
    def is_main(self) -> bool:
        return self.training.process_index == 0

    def settings(self) -> dict[str, Any]:
        """As they are in effect."""
        settings = {**self.chosen, **vars(self.arguments), "bf16": self.training.bf16}
        return settings | ({"layout": self.design.task.input_format} if settings.get("passages") else {})

    def checksums(self) -> dict[str, str]:
        files = {
            f"{s}: {n}": value for s, items in self.stages.items() for n, value in recorded_checksums(items).items()
        }
        return files | {f"{graph.kind} index": graph.sha256() for graph in self.design.graphs}

    def identity(self) -> str:
        """The same for two runs just when they do the same work."""
        chosen = {**self.chosen, **vars(self.arguments)}
        settings = {name: value for name, value in chosen.items() if name not in _INCIDENTAL}
        inputs = [settings, self.checksums(), self.study.inputs(), self.training.world_size]
        return digest(json.dumps(inputs, sort_keys=True, default=describe), fingerprint(self.start.model))


@contextmanager
def planned(
    benchmark: Benchmark, chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None
) -> Iterator[Plan]:
    start = Pretrained.open(chosen.get("model_name_or_path", benchmark.arguments.model_name_or_path), tokenizer)
    arguments = _settle_arguments(benchmark, chosen, start)
    width = encoder_config(start.config).hidden_size
    with tempfile.TemporaryDirectory() as scratch, as_input_errors():
        training = training_arguments({**chosen, **vars(arguments)}, Path(scratch), width, arguments.do_train)
        with training.main_process_first(desc="preparing the data"):  # the others then find the cache filled
            stages = load_stages(benchmark, arguments, chosen)
            design = benchmark.design(arguments, start)
            study = benchmark.study(arguments, start, stages, training.process_index == 0)
        resumed = training.resume_from_checkpoint
        if resumed and not has_design(Pretrained.open(resumed, start.tokenizer), design):
            raise InputError(f"{resumed} has another task, input format, head or graph. Resume with its own flags.")
        yield Plan(benchmark, chosen, arguments, training, start, stages, design, study)


def _settle_arguments(benchmark: Benchmark, chosen: Mapping[str, Any], start: Pretrained) -> TrainerArguments:
    """Defaults, under what a finished checkpoint holds, under what was chosen."""
    if start.tokenizer.pad_token_id is None:
        raise InputError(f"{start.name} has no padding token. Training takes an encoder, such as BERT or RoBERTa.")
    stored = benchmark.stored_settings(start)
    trains = chosen.get("do_train", start.task is None and not names_stages(chosen))
    changed = [name for name in stored if chosen.get(name, stored[name]) != stored[name]]
    if not trains and not stored:
        state = f"was trained for {start.task.name}" if start.task else "has no trained head"
        raise InputError(f"{start.name} {state}. Add --do_train, or give the model/ of a {benchmark.title} run.")
    if not trains and changed:
        name = changed[0]
        raise InputError(
            f"{start.name} was trained with --{name} {stored[name]}, not {chosen[name]}. "
            "Leave the flag out, or add --do_train."
        )
    if not trains and (unused := [name for name in _TRAINING_ONLY if name in chosen]):
        logger.warning("Nothing is trained, so --%s has no effect. To train on, add --do_train.", unused[0])
    if start.task and stored and "subtask" not in changed:
        chosen = {**stored, "max_seq_length": start.task.max_length, **chosen}
    own = {field.name: chosen[field.name] for field in fields(benchmark.arguments) if field.name in chosen}
    arguments = benchmark.arguments(**{**own, "do_train": trains})
    limit = position_limit(encoder_config(start.config)) or arguments.max_seq_length
    if arguments.max_seq_length > limit:
        logger.info("%s reads at most %d tokens, so that is the --max_seq_length.", start.name, limit)
    return replace(arguments, max_seq_length=min(arguments.max_seq_length, limit))
