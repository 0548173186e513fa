"""Read back from a finished run's folder what it chose for each labelled item."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from pandas import DataFrame, to_numeric

from data_utils.errors import InputError

from ..arguments import ComveArguments, McscriptArguments, TasksArguments, TrainerArguments
from ..runs.folder import stored_results
from ..runs.migrations import items_read_again, with_ties_shared
from ..runs.stored_tables import by_item, read_stored_table
from ..settings import arguments_of
from ..tasks.comve_items import COMVE_ITEMS, comve_splits
from ..tasks.items import ItemFormat
from ..tasks.mcscript_items import MCSCRIPT_ITEMS, mcscript_splits
from ..tasks.splits import DataCache, Splits
from ..tasks.suite import load_suite
from ..tasks.suite_items import SUITE_ITEMS
from .result import TABLE_NAMES

# For each script whose runs choose among candidates: its flags, the reader of its splits, and the names of its items.
_SCRIPTS: dict[str, tuple[type[TrainerArguments], Callable[..., Splits], ItemFormat]] = {
    TasksArguments.job: (TasksArguments, load_suite, SUITE_ITEMS),
    ComveArguments.job: (ComveArguments, comve_splits, COMVE_ITEMS),
    McscriptArguments.job: (McscriptArguments, mcscript_splits, MCSCRIPT_ITEMS),
}


@dataclass(frozen=True)
class StoredRun:
    name: str
    id_columns: tuple[str, ...]
    choices: Mapping[str, DataFrame]  # by split, the labelled rows of `ItemFormat.choices_table`
    checksums: frozenset[str]  # of the files that it scored
    results: Mapping[str, Any]  # what results.json holds


def open_run(folder: Path, needs_content: bool = False) -> StoredRun:
    """Open a finished run. Release 0.4.0 stored no column `content`, so `needs_content` reads its data again."""
    if (results := stored_results(folder)) is None:
        raise InputError(f"{folder} holds no finished run. Give the --output_dir of one.")
    if "comparison" in results:
        raise InputError(f"{folder} is a comparison itself. Give the folders of its runs, such as CONFIG/seed-42.")
    if "models" in results and "ranking" in results:
        example = folder / next(iter(results["models"].values()))
        raise InputError(f"{folder} ranks several models itself. Give the folders of their runs, such as {example}.")
    if results.get("job") == "mend":
        raise InputError(f"{folder} is a mending, whose report compares its models. Give the folders in its stages/.")
    if results.get("job") not in _SCRIPTS:
        raise InputError(f"{folder} holds no predictions. To compare probes, give run_probe.py several models.")
    choices, names = {}, _SCRIPTS[results["job"]][2]
    for split in ("eval", "test"):
        predictions, probabilities, in_words = (folder / f"{name}.csv" for name in TABLE_NAMES[split])
        if predictions.name not in results["files"]:
            continue
        has_words = in_words.name in results["files"]
        count = sum(part.get(f"{split}_samples", 0) for part in results.get("tasks", {"": results}).values())
        table = read_stored_table(in_words, count, "correct") if has_words else DataFrame()
        if "content" not in table and (needs_content or not has_words):
            items = items_read_again(results, split, predictions, count, names.id_columns, _read_splits)
            table = names.choices_table(items, stored_probabilities(probabilities, names, items))
        elif "tied" not in table:
            table = with_ties_shared(table, names.id_columns, probabilities)
        correct = to_numeric(table["correct"], errors="coerce").astype(float)
        choices[split] = table.assign(correct=correct)[correct.notna()]
    scored = (value for name, value in results["data_checksums"].items() if not name.startswith("train:"))
    return StoredRun(str(folder), names.id_columns, choices, frozenset(scored), results)


def _read_splits(job: str, chosen: Mapping[str, Any]) -> Mapping[str, Dataset]:
    kind, load_splits, _ = _SCRIPTS[job]
    return load_splits(arguments_of(kind, chosen), chosen, DataCache()).used


def stored_probabilities(file: Path, names: ItemFormat, items: Dataset) -> list[np.ndarray]:
    candidates = sum(len(names.in_words(item)[1]) for item in items)
    return by_item(read_stored_table(file, candidates, "probability"), "probability", names.id_columns)
