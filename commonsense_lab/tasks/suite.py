"""The items of many tasks as one train, one dev and one test split."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

from datasets import Dataset

from data_utils.benchmarks import SplitReaders
from data_utils.catalog import KnownData
from data_utils.errors import InputError

from ..arguments import TasksArguments
from ..errors import FlagError
from .selection import ChosenTask
from .splits import (
    DATA_SPLITS,
    DataCache,
    Splits,
    first_items,
    labelled_items,
    lacking_split,
    require_labels,
    wanted_splits,
)
from .suite_items import CALIBRATION, Part, joined_items
from .suite_readers import TaskReader, task_readers
from .task import Task

logger = logging.getLogger(__name__)


class Mixture(NamedTuple):
    """A task that is made from other data, and is trained on beside the named ones."""

    task: Task
    readers: Callable[[int, int], SplitReaders]  # It is given the numbers of pairs and of true sentences.
    data: Sequence[str]  # the names of what it is made from


def load_suite(
    arguments: TasksArguments, chosen: Mapping[str, Any], cache: DataCache, mixture: Mixture | None = None
) -> Splits:
    scored, trained = task_readers(arguments, cache)
    required, optional = wanted_splits(arguments, chosen)
    if arguments.do_train and "do_eval" not in chosen:
        optional.add("eval")
    parts = {"train": [(reader, reader["train"]) for reader in trained], "eval": [], "test": []}
    mixed = _mixed(mixture, parts["train"], [*scored, *trained], arguments, cache) if mixture and trained else []
    for reader in (*scored, *mixed):
        found = dict(_items_to_score(reader, required, optional))
        for split, items in found.items():
            parts[split].append((reader, items))
        if not found:
            _refuse_or_warn_of_nothing_to_score(reader, reader in trained, required - {"train"}, optional)
    parts = {split: _within_limit(of_split, split, arguments) for split, of_split in parts.items()}
    parts["train"] += [(reader, reader["train"]) for reader in mixed]  # Its size follows from the others' limit.
    for split in required:
        if not parts[split]:
            raise lacking_split(" or ".join(reader.label for reader in scored or trained), split)
    for split in required - {"test"}:
        for reader, items in parts[split]:
            require_labels(items, split, reader.label, other_cure="predict them with --do_predict")

    used = {split: joined_items(split, of_split, arguments) for split, of_split in parts.items() if of_split}
    # A benchmark's wrong answers are seldom plainly false, so they would misplace the threshold for plain statements.
    others = _calibration_items(mixed or trained, arguments) if arguments.calibrate else {}
    names = [reader.chosen.task.name for reader in (*trained, *mixed)]
    return Splits(used, others, [*dict.fromkeys([*names, *(mixture.data if mixture and mixed else ())])])


def _mixed(
    mixture: Mixture, train: list[Part], others: list[TaskReader], arguments: TasksArguments, cache: DataCache
) -> list[TaskReader]:
    if any(reader.chosen.task.name == mixture.task.name for reader in others):
        raise InputError(f"--mixture adds a task named {mixture.task.name}. Give yours another name, as NAME=PATH.")
    count = ceil(arguments.mixture * sum(len(items) for _, items in _within_limit(train, "train", arguments)))
    readers = cache(mixture.readers, count, ceil(arguments.true_sentences * count))
    return [TaskReader(ChosenTask(mixture.task, KnownData(mixture.task.name)), readers, cache)]


def _items_to_score(reader: TaskReader, required: set[str], optional: set[str]) -> Iterator[tuple[str, Dataset]]:
    """Yield each split that was asked for whole, and of each optional one the labelled items."""
    for split in (split for split in ("eval", "test") if split in reader):
        if split in required:
            yield split, reader[split]
        elif split in optional and (items := labelled_items(reader[split])):
            yield split, items


def _within_limit(parts: list[Part], split: str, arguments: TasksArguments) -> list[Part]:
    return [(reader, first_items(items, split, arguments)) for reader, items in parts]


def _calibration_items(trained: list[TaskReader], arguments: TasksArguments) -> dict[str, Dataset]:
    dev = [(reader, items) for reader in trained for _, items in _items_to_score(reader, set(), {"eval"})]
    return {CALIBRATION: joined_items(CALIBRATION, _within_limit(dev, "eval", arguments), arguments)} if dev else {}


def _refuse_or_warn_of_nothing_to_score(
    reader: TaskReader, is_trained_on: bool, required: set[str], optional: set[str]
) -> None:
    if is_trained_on:
        if required or optional:
            logger.warning(
                "%s is trained on, and has no items to score. --train_tasks says what to train on.", reader.label
            )
    elif required:
        lacking = " or ".join(DATA_SPLITS[split] for split in sorted(required))
        logger.warning("%s has no %s split, and is not scored.", reader.label, lacking)
    else:
        sought = "dev or test" if "test" in optional else "dev"
        cause = (
            f"{reader.label} has no {sought} items with labels. A file's name, or its folder's, tells its split. "
            "Give each item its label, in a column `label`, or predict test items"
        )
        raise FlagError(f"{cause} with --do_predict.", f'{cause} with split="test".')
