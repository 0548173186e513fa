"""Settle what a run will do, and check all its input, before any work is done."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from accelerate import PartialState
from datasets import Dataset
from transformers import PreTrainedTokenizerBase, TrainingArguments

from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.spool import recorded_checksums
from modeling.configuration import EnsembleConfig
from modeling.families import encoder_config, position_limit

from ..arguments import TrainerArguments
from ..cpu.products import has_int8_products
from ..pretrained import Pretrained, as_input_errors
from ..publishing.provenance import sources_of, stored_sources
from ..runs import UNFINISHED
from ..training.arguments import training_arguments
from .benchmark import Benchmark, Study
from .models import Design
from .splits import load_items, names_stages

logger = logging.getLogger(__name__)

_TRAINING_ONLY = (
    *("learning_rate", "num_train_epochs", "max_steps", "max_train_samples", "resume_from_checkpoint", "race"),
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
    scratch: Path

    @property
    def is_main(self) -> bool:
        return self.training.process_index == 0

    def wait_for_everyone(self) -> None:
        PartialState().wait_for_everyone()

    def settings(self) -> dict[str, Any]:
        """As they are in effect."""
        settings = {**self.chosen, **vars(self.arguments), "bf16": self.training.bf16}
        if self.start.is_blank:
            settings["model_name_or_path"] = None
        return settings | ({"layout": self.design.task.input_format} if settings.get("passages") else {})

    def sources(self) -> dict[str, Any]:
        """Of the model that the run ends with."""
        if not self.arguments.do_train:
            return stored_sources(self.start.config)
        return sources_of(self.settings(), [graph.kind for graph in self.design.graphs], self.start.config)

    def checksums(self) -> dict[str, str]:
        files = {
            f"{s}: {n}": value for s, items in self.stages.items() for n, value in recorded_checksums(items).items()
        }
        return files | {f"{graph.kind} index": graph.sha256() for graph in self.design.graphs}

    def training_arguments(self, output_dir: Path | None, *, trains: bool, **changes: Any) -> TrainingArguments:
        """Making them also sets the precision of the next Trainer, so each Trainer needs new ones."""
        settings = {**self.settings(), "output_dir": output_dir and str(output_dir), **changes}
        return training_arguments(settings, self.scratch, encoder_config(self.start.config).hidden_size, trains)


@contextmanager
def planned(
    benchmark: Benchmark, chosen: Mapping[str, Any], tokenizer: PreTrainedTokenizerBase | None
) -> Iterator[Plan]:
    chosen = _without_replaced_checkpoint(chosen)
    start = benchmark.open_start(_own_arguments(benchmark, chosen), tokenizer)
    arguments = _settle_arguments(benchmark, chosen, start)
    width = encoder_config(start.config).hidden_size
    with tempfile.TemporaryDirectory() as scratch, as_input_errors():
        training = training_arguments({**chosen, **vars(arguments)}, Path(scratch), width, arguments.do_train)
        if arguments.int8 and (training.device.type != "cpu" or training.bf16_full_eval or training.fp16_full_eval):
            raise InputError("--int8 is for a CPU, in place of --bf16_full_eval. Add --use_cpu, or leave one out.")
        if arguments.int8 and not has_int8_products():
            logger.warning("--int8 is emulated, and slower than full precision: the CPU or torch lacks AVX-512 VNNI.")
        with training.main_process_first(local=False, desc="preparing the data"):  # the others find the cache filled
            items = load_items(benchmark, arguments, chosen)
            design = benchmark.design(arguments, start)
            if design.folds > 1 and training.resume_from_checkpoint:
                raise InputError("Folds go on by themselves. Run the same command, without --resume_from_checkpoint.")
            study = benchmark.study(arguments, start, items, training.process_index == 0)
        Columns.of(arguments.columns).check()
        yield Plan(benchmark, chosen, arguments, training, start, items.stages, design, study, Path(scratch))


def _without_replaced_checkpoint(chosen: Mapping[str, Any]) -> Mapping[str, Any]:
    """A resumed run removes its checkpoint when it saves the next. The same command must then go on from that one."""
    if (resumed := chosen.get("resume_from_checkpoint")) and chosen.get("output_dir"):
        checkpoint, folder = Path(resumed).resolve(), Path(chosen["output_dir"]).expanduser().resolve()
        if checkpoint.parent == folder and not checkpoint.exists() and (folder / UNFINISHED).is_dir():
            return {name: value for name, value in chosen.items() if name != "resume_from_checkpoint"}
    return chosen


def _own_arguments(benchmark: Benchmark, chosen: Mapping[str, Any]) -> TrainerArguments:
    return benchmark.arguments(**{f.name: chosen[f.name] for f in fields(benchmark.arguments) if f.name in chosen})


def _settle_arguments(benchmark: Benchmark, chosen: Mapping[str, Any], start: Pretrained) -> TrainerArguments:
    """Defaults, under what a finished checkpoint holds, under what was chosen."""
    if benchmark.is_untrained(as_chosen := _own_arguments(benchmark, chosen)):
        return _within_limit(as_chosen, start)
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
    if trains and isinstance(start.config, EnsembleConfig):
        raise InputError(f"{start.name} is an ensemble, which cannot be trained further. Start from an encoder.")
    return _within_limit(_own_arguments(benchmark, {**chosen, "do_train": trains}), start)


def _within_limit(arguments: TrainerArguments, start: Pretrained) -> TrainerArguments:
    limit = position_limit(encoder_config(start.config)) or arguments.max_seq_length
    if arguments.max_seq_length > limit:
        logger.info("%s reads at most %d tokens, so that is the --max_seq_length.", start.name, limit)
    return replace(arguments, max_seq_length=min(arguments.max_seq_length, limit))
