"""Put a scorer to a task."""

import os
import time
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from data_utils.columns import ColumnNames, Columns
from data_utils.errors import InputError
from data_utils.sources import Data, is_one_table
from modeling.encoding import Group

from ..arguments import TasksArguments
from ..errors import FlagError
from ..scorers.scorer import Scorer
from ..scorers.scores import Scores, with_alike_equal
from ..settings import arguments_of, resolve
from ..tasks.items import TaskItems
from ..tasks.selection import choose_tasks
from ..tasks.splits import DataCache
from ..tasks.suite import load_suite
from ..tasks.suite_items import SUITE_ITEMS
from .result import Result


def evaluate(
    scorer: Scorer,
    task: Data | TaskItems,
    *,
    split: str = "dev",
    max_items: int | None = None,
    num_fewshot: int = 0,
    columns: ColumnNames = None,
    label_base: int | None = None,
) -> Result:
    """Score the items of one task. Nothing is trained, and nothing is stored.

    Args:
        scorer: What `scorer_of` gives, or any object whose `score(items)` returns `Scores`.
        task: A known task's name, `NAME=PATH`, the path of your own table or YAML file, or a loaded table.
        split: `dev` scores the items that have labels, and `test` all of them. A single table serves as either.
        max_items: Score only the first so many.
        num_fewshot: Put so many solved items before each prompt.
        columns: Your table's names for our columns, as in `{"label": "gold"}`.
        label_base: Whether your table's labels count from 0 or from 1.
    """
    if not callable(getattr(scorer, "score", None)):
        raise InputError(f"A {type(scorer).__name__} is not a scorer. Open a model with scorer_of(model) first.")
    if isinstance(task, TaskItems):
        began, scores = time.monotonic(), scorer.score(task.items)
        _check(scores, task, type(scorer).__name__)
        return Result(task.items, task.names, scores, round(time.monotonic() - began, 2))
    if max_items is not None and not (isinstance(max_items, Integral) and max_items > 0):
        raise InputError(f"max_items is {max_items!r}, but must be a whole number, at least 1.")
    settings = {"num_fewshot": num_fewshot, "label_base": label_base, "columns": columns}
    settings |= dict.fromkeys(("max_eval_samples", "max_predict_samples"), max_items)
    try:
        return evaluate(scorer, _read(task, split, settings))
    except FlagError as error:
        raise InputError(error.without_flags) from None


def out_of_fold(train: TaskItems, groups: Sequence[Group], fits: Sequence[Mapping[str, Any]]) -> Result:
    """Give each training item the scores of the one fold's model that was not trained on it."""
    order = np.argsort([place for fit in fits for place in fit["held_out"]])
    rows = [np.array(row) for fit in fits for row in fit["probabilities"]]
    return Result(train.items, train.names, with_alike_equal(Scores([rows[place] for place in order]), groups))


def _read(task: Any, split: str, settings: Mapping[str, Any]) -> TaskItems:
    if split not in ("dev", "test"):
        raise InputError(f"split is {split!r}, but must be dev or test.")
    tasks = [task] if isinstance(task, str | os.PathLike) else {"items": task}
    [found] = choose_tasks(tasks).values()
    # With no --do_ flag, the labelled items of dev and test are read. A single table may be named as either of them.
    flags = {} if split == "dev" and is_one_table(found.data) else {"do_predict": split == "test"}
    chosen = resolve(TasksArguments, {**settings, "tasks": tasks, **flags})
    [items] = load_suite(arguments_of(TasksArguments, chosen), chosen, DataCache()).used.values()
    Columns.of(chosen["columns"]).check()
    return TaskItems(items, SUITE_ITEMS)


def _check(scores: Scores, task: TaskItems, scorer: str) -> None:
    """Refuse scores that do not fit the items, since a user's own scorer may return anything."""
    if not isinstance(scores, Scores):
        raise InputError(f"{scorer}.score must return Scores, such as those of Scores.from_logits(rows).")
    if len(scores.probabilities) != len(task.items):
        raise InputError(f"{scorer} gave {len(scores.probabilities):,} rows of scores for {len(task.items):,} items.")
    for item, row in zip(task.items, scores.probabilities, strict=True):
        choices = len(task.names.in_words(item)[1])
        if np.shape(row) != (choices,) or (np.isnan(row).any() and not scores.replies):
            name = "/".join(item[column] for column in task.names.id_columns)
            raise InputError(f"{scorer} gave the item {name!r:.80} the scores {row}. It needs {choices} numbers.")
