"""Which tasks a run scores and which it trains on, each with a reader of its splits."""

import logging
from dataclasses import dataclass
from typing import Any

from datasets import Dataset

from data_utils.benchmarks import Source, SplitReaders
from data_utils.catalog import KnownData
from data_utils.columns import Columns
from data_utils.sources import describe, is_one_table

from ..arguments import TasksArguments
from .selection import ChosenTask, choose_tasks
from .splits import DATA_SPLITS, DataCache, identity_of, lacking_split

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TaskReader:
    """Reads each split of one task at most once."""

    chosen: ChosenTask
    readers: SplitReaders
    cache: DataCache

    def __contains__(self, split: str) -> bool:
        return DATA_SPLITS[split] in self.readers

    def __getitem__(self, split: str) -> Dataset:
        return self.cache(self.readers[DATA_SPLITS[split]])

    @property
    def key(self) -> tuple[str, Any]:
        return self.chosen.task.name, identity_of(self.chosen.data)

    @property
    def label(self) -> str:
        name, data = self.chosen.task.name, self.chosen.data
        return name if isinstance(data, KnownData) else f"{name} ({describe(data)})"


def task_readers(arguments: TasksArguments, cache: DataCache) -> tuple[list[TaskReader], list[TaskReader]]:
    """Return the tasks to score, and those to train on. A task that is in both lists is one object."""
    to_score = cache(choose_tasks, arguments.tasks or arguments.train_tasks)
    scored = [_open(each, arguments, cache) for each in to_score.values()]
    if not arguments.do_train:
        trained = []
    elif arguments.train_tasks:
        named = cache(choose_tasks, arguments.train_tasks, to_score).values()
        trained = [_for_one_purpose(_open(each, arguments, cache), "train") for each in named]
        if lacking := next((reader for reader in trained if "train" not in reader), None):
            raise lacking_split(lacking.label, "train")
    else:
        trained = [reader for reader in scored if "train" in reader]
        if trained and (rest := [reader.label for reader in scored if "train" not in reader]):
            logger.warning("These have no train split, and are only scored: %s.", ", ".join(rest))
    by_key = {reader.key: reader for reader in trained}
    return [by_key.get(reader.key) or _for_scoring(reader, arguments) for reader in scored], trained


def _for_scoring(reader: TaskReader, arguments: TasksArguments) -> TaskReader:
    """A single file is scored whatever its name says. Its name counts only where both dev and test are scored."""
    scores_both = not arguments.do_train and arguments.do_eval == arguments.do_predict
    if scores_both and "train" not in reader:
        return reader
    return _for_one_purpose(reader, "test" if arguments.do_predict and not arguments.do_eval else "eval")


def _open(chosen: ChosenTask, arguments: TasksArguments, cache: DataCache) -> TaskReader:
    label_base = None if isinstance(chosen.data, KnownData) else arguments.label_base
    return TaskReader(chosen, cache(_split_readers, chosen.task, chosen.data, arguments.columns, label_base), cache)


def _split_readers(task: Any, data: Any, columns: Any, label_base: int | None) -> SplitReaders:
    return task.load(Source(data, Columns.of(columns), label_base))


def _for_one_purpose(reader: TaskReader, split: str) -> TaskReader:
    if not is_one_table(reader.chosen.data):
        return reader
    [only] = reader.readers.values()
    return TaskReader(reader.chosen, {DATA_SPLITS[split]: only}, reader.cache)
