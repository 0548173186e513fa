"""The figures and the stored tables of a run over several tasks."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from datasets import Dataset
from pandas import DataFrame, array

from modeling.encoding import Group

from ..runs.spreadsheets import guarded
from ..tasks import TASKS
from ..tasks.suite_items import task_ranges
from .categories import CATEGORY_TABLE, accuracy_by_category
from .result import Result, table_files
from .statements import accuracy_without, seen_in_training


def figures_by_task(
    results: Mapping[str, Result], train: Dataset | None, groups: Sequence[Group]
) -> dict[str, dict[str, Any]]:
    """Return each task's figures, as results.json holds them. `groups` are the encoded items of `train`."""
    by_task: dict[str, dict[str, Any]] = {}
    for name, places in task_ranges(train).items() if train else ():
        by_task[name] = {"train_samples": len(places), "train_cut": sum(groups[place].cut for place in places)}
    for split, of_split in results.items():
        seen = map(any, seen_in_training(of_split.items, train) if train else ())
        for name, result in of_split.by_task().items():
            figures = dict(result.figures)
            if own := list(islice(seen, len(result.items))):
                figures["in_train"] = sum(own)
                if (unseen := accuracy_without(result, own)) is not None:
                    figures["accuracy_without_them"] = unseen
            by_task.setdefault(name, {}).update({f"{split}_{key}": value for key, value in figures.items()})
    return by_task


def categories_by_task(results: Mapping[str, Result]) -> dict[tuple[str, str], DataFrame]:
    """Return `accuracy_by_category` for each task and split whose labelled items have categories."""
    tables = {}
    for split, result in results.items():
        chances = [len(right) / len(row) for right, row in zip(result.right, result.scores.probabilities, strict=True)]
        rows = result.rows.assign(correct=result.correct, chance=chances, passage=result.passages)
        rows = rows.dropna(subset="correct")
        for name, of_task in rows.groupby("task", sort=False):
            if any(of_task.get("category", ())):
                tables[name, split] = accuracy_by_category(of_task)
    return tables


def suite_files(splits: Mapping[str, Dataset]) -> list[str]:
    """Return the names of the tables that a run over these splits stores."""
    has_categories = any(any(items["category"][:]) for split, items in splits.items() if split != "train")
    return [*table_files(splits), *[f"{CATEGORY_TABLE}.csv"] * has_categories]


def suite_tables(split: str, result: Result) -> dict[str, DataFrame]:
    """Return `Result.tables`, with each candidate's likelihood and whether it is right."""
    tables = result.tables(split)
    chosen, every, _ = tables.values()
    chosen["id"] = chosen["id"].map(guarded)  # No official scorer reads this file, but a spreadsheet may.
    if result.normalised:
        every["log_likelihood"] = np.concatenate(result.scores.log_likelihoods)
        every["log_likelihood_norm"] = np.concatenate(result.normalised)
    rows = zip(result.right, result.scores.probabilities, strict=True)
    every["correct"] = array(
        [int(n in right) if right else None for right, row in rows for n in range(len(row))], "Int64"
    )
    return tables


def task_credits(names: Collection[str]) -> DataFrame:
    """Return the citation, the terms and any caveat of each known task among `names`."""
    rows = [[task.name, task.title, task.citation, task.terms, task.caveat] for task in map(TASKS.get, names) if task]
    table = DataFrame(rows, columns=["task", "name", "cite", "terms", "caveat"])
    return table if any(table["caveat"]) else table.drop(columns="caveat")
