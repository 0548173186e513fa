"""Settle what a run will do: its settings, given the model that it starts from, and the data for each stage."""

import logging
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from datasets import Dataset

from data_utils.errors import InputError
from data_utils.rows import NO_LABEL
from data_utils.sources import describe, is_one_table
from modeling.families import encoder_config, position_limit

from ..arguments import TrainerArguments
from ..pretrained import Pretrained
from .benchmark import Benchmark

logger = logging.getLogger(__name__)

_TRAINING_ONLY = ("learning_rate", "num_train_epochs", "max_steps", "max_train_samples", "resume_from_checkpoint")
STAGE_FLAGS = {"train": "do_train", "eval": "do_eval", "test": "do_predict"}
_SPLITS = {"train": "train", "eval": "validation", "test": "test"}


def settle_arguments(benchmark: Benchmark, chosen: Mapping[str, Any], start: Pretrained) -> TrainerArguments:
    """Defaults, under what a finished checkpoint holds, under what was chosen."""
    if start.tokenizer.pad_token_id is None:
        raise InputError(f"{start.name} has no padding token. Training takes an encoder, such as BERT or RoBERTa.")
    stored = benchmark.stored_settings(start)
    trains = chosen.get("do_train", start.task is None and not _names_stages(chosen))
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


def load_stages(benchmark: Benchmark, arguments: TrainerArguments, chosen: Mapping[str, Any]) -> dict[str, Dataset]:
    """The items for each of `train`, `eval` and `test` that this run covers."""
    required = {stage for stage, flag in STAGE_FLAGS.items() if getattr(arguments, flag)}
    if arguments.do_train and (chosen.get("eval_strategy", "no") != "no" or chosen.get("eval_on_start")):
        required.add("eval")
    optional = set() if _names_stages(chosen) else {s for s in ("eval", "test") if STAGE_FLAGS[s] not in chosen}
    stages = {}
    if arguments.predict_file is not None:
        splits = benchmark.load(arguments.predict_file, arguments)
        if len(splits) > 1 and "test" not in splits:
            raise InputError(f"{describe(arguments.predict_file)} holds several splits. Give --predict_file one file.")
        stages["test"] = splits["test"] if "test" in splits else next(iter(splits.values()))
        required.discard("test")
        optional &= {"eval"} if arguments.do_train or "data" in chosen else set()

    if required or optional:
        splits = benchmark.load(arguments.data, arguments)
        found = {stage: splits[name] for stage, name in _SPLITS.items() if name in splits}
        if is_one_table(arguments.data) and len(required) <= 1 and (chosen.get("do_train") or not arguments.do_train):
            # One file, for one purpose, whatever its name says.
            [only] = found.values()
            found = {next(iter(required), "test"): only} if required or "test" not in stages else {"eval": only}
        if missing := sorted(required - found.keys()):
            raise InputError(
                f"{describe(arguments.data)} has no {_SPLITS[missing[0]]} split, which --{STAGE_FLAGS[missing[0]]} "
                "needs. A file's name, or its folder's, tells its split: train, dev or test."
            )
        stages.update({stage: found[stage] for stage in (required | optional) & found.keys()})
    if not stages:
        raise InputError("There is nothing to do. Add --do_train, --do_eval or --do_predict.")

    limits = (arguments.max_train_samples, arguments.max_eval_samples, arguments.max_predict_samples)
    stages = {stage: _first(stages[stage], n) for stage, n in zip(_SPLITS, limits, strict=True) if stage in stages}
    for stage in required - {"test"}:
        _require_labels(stages[stage], stage, benchmark, describe(arguments.data))
    return stages


def _names_stages(chosen: Mapping[str, Any]) -> bool:
    return any(chosen.get(flag) for flag in STAGE_FLAGS.values())


def _first(items: Dataset, limit: int | None) -> Dataset:
    return items.take(limit) if limit and limit < len(items) else items


def _require_labels(items: Dataset, stage: str, benchmark: Benchmark, source: str) -> None:
    labels = items["label"][:]
    if NO_LABEL in labels:
        first = items[labels.index(NO_LABEL)]
        raise InputError(
            f"{labels.count(NO_LABEL)} of the {len(labels)} items that --{STAGE_FLAGS[stage]} takes from {source} have "
            f"no label, first {', '.join(f'{name} {first[name]!r}' for name in benchmark.id_columns)}. "
            "Add a label column or an answers file, or predict them with --predict_file."
        )
