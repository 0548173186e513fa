"""Which items a run trains on, scores and predicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from datasets import Dataset

from data_utils.errors import InputError
from data_utils.rows import NO_LABEL
from data_utils.sources import describe, is_one_table

from ..arguments import TrainerArguments
from .benchmark import Benchmark

_STAGE_FLAGS = {"train": "do_train", "eval": "do_eval", "test": "do_predict"}
_SPLITS = {"train": "train", "eval": "validation", "test": "test"}


@dataclass(frozen=True)
class Items:
    stages: Mapping[str, Dataset]  # for each of `train`, `eval` and `test` that this run covers
    splits: Mapping[str, Dataset]  # all of --data, if that was read and is more than one table


def load_items(benchmark: Benchmark, arguments: TrainerArguments, chosen: Mapping[str, Any]) -> Items:
    required, optional = _wanted_from_data(arguments, chosen)
    stages = {} if arguments.predict_file is None else {"test": _items_to_predict(benchmark, arguments)}
    splits = benchmark.load(arguments.data, arguments) if required or optional else {}
    if splits:
        found = {stage: splits[name] for stage, name in _SPLITS.items() if name in splits}
        if is_one_table(arguments.data) and len(required) <= 1 and (chosen.get("do_train") or not arguments.do_train):
            # One file, for one purpose, whatever its name says.
            [only] = found.values()
            found = {next(iter(required), "eval" if "test" in stages else "test"): only}
        if missing := sorted(required - found.keys()):
            raise InputError(
                f"{describe(arguments.data)} has no {_SPLITS[missing[0]]} split, which --{_STAGE_FLAGS[missing[0]]} "
                "needs. A file's name, or its folder's, tells its split: train, dev or test."
            )
        stages.update({stage: found[stage] for stage in (required | optional) & found.keys()})
    if not stages:
        raise InputError("There is nothing to do. Add --do_train, --do_eval or --do_predict.")

    limits = (arguments.max_train_samples, arguments.max_eval_samples, arguments.max_predict_samples)
    stages = {stage: _first(stages[stage], n) for stage, n in zip(_SPLITS, limits, strict=True) if stage in stages}
    for stage in required - {"test"}:
        _require_labels(stages[stage], stage, benchmark, describe(arguments.data))
    return Items(stages, {} if is_one_table(arguments.data) else splits)


def names_stages(chosen: Mapping[str, Any]) -> bool:
    return any(chosen.get(flag) for flag in _STAGE_FLAGS.values())


def _wanted_from_data(arguments: TrainerArguments, chosen: Mapping[str, Any]) -> tuple[set[str], set[str]]:
    """The stages that --data must have, and those that are taken if it has them."""
    required = {stage for stage, flag in _STAGE_FLAGS.items() if getattr(arguments, flag)}
    if arguments.do_train and (chosen.get("eval_strategy", "no") != "no" or chosen.get("eval_on_start")):
        required.add("eval")
    optional = set() if names_stages(chosen) else {s for s in ("eval", "test") if _STAGE_FLAGS[s] not in chosen}
    if arguments.predict_file is not None:
        required.discard("test")
        optional &= {"eval"} if arguments.do_train or "data" in chosen else set()
    return required, optional


def _items_to_predict(benchmark: Benchmark, arguments: TrainerArguments) -> Dataset:
    splits = benchmark.load(arguments.predict_file, arguments)
    if len(splits) > 1 and "test" not in splits:
        raise InputError(f"{describe(arguments.predict_file)} holds several splits. Give --predict_file one file.")
    return splits["test"] if "test" in splits else next(iter(splits.values()))


def _first(items: Dataset, limit: int | None) -> Dataset:
    return items.take(limit) if limit and limit < len(items) else items


def _require_labels(items: Dataset, stage: str, benchmark: Benchmark, source: str) -> None:
    labels = items["label"][:]
    if NO_LABEL in labels:
        first = items[labels.index(NO_LABEL)]
        raise InputError(
            f"{labels.count(NO_LABEL)} of the {len(labels)} items that --{_STAGE_FLAGS[stage]} takes from {source} "
            f"have no label, first {', '.join(f'{name} {first[name]!r}' for name in benchmark.id_columns)}. "
            "Add a label column or an answers file, name yours with --columns label=NAME, or predict them with "
            "--predict_file."
        )
