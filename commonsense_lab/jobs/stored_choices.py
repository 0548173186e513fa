"""What a finished run chose for each labelled item, read back from its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pandas import DataFrame

from data_utils.errors import InputError
from data_utils.spool import recorded_checksums

from ..arguments import SPLIT_FLAGS
from ..reporting.evaluation import TABLE_NAMES
from ..reporting.spreadsheets import unguarded, whole_rows
from ..runs import stored_results
from ..settings import arguments_of
from ..training.experiment import Experiment
from ..training.splits import DataCache
from .comve import COMVE
from .mcscript import MCSCRIPT
from .tasks import SUITE

_EXPERIMENTS = {experiment.arguments.job: experiment for experiment in (SUITE, COMVE, MCSCRIPT)}


@dataclass(frozen=True)
class StoredRun:
    name: str
    id_columns: tuple[str, ...]
    choices: Mapping[str, DataFrame]  # by split, the labelled rows of `ItemFormat.choices_table`


def open_run(folder: Path) -> StoredRun:
    if (results := stored_results(folder)) is None:
        raise InputError(f"{folder} holds no finished run. Give the --output_dir of one.")
    if "comparison" in results:
        raise InputError(f"{folder} is a comparison itself. Give the folders of its runs, such as CONFIG/seed-42.")
    if results.get("job") == "mend":
        raise InputError(f"{folder} is a mending, whose report compares its models. Give the folders in its stages/.")
    if (experiment := _EXPERIMENTS.get(results.get("job", ""))) is None:
        raise InputError(f"{folder} holds no predictions. To compare probes, give run_probe.py several models.")
    choices = {}
    for split in ("eval", "test"):
        predictions, _, in_words = (folder / f"{name}.csv" for name in TABLE_NAMES[split])
        if in_words.name in results["files"]:
            table = read_stored_table(in_words, _count(results, split), "correct")
        elif predictions.name in results["files"]:
            table = _rebuilt_choices(experiment, results, split, predictions)
        else:
            continue
        choices[split] = table[table["correct"].isin(["0", "1"])].astype({"correct": int})
    return StoredRun(str(folder), experiment.items.id_columns, choices)


def _count(results: Mapping[str, Any], split: str) -> int:
    return sum(part.get(f"{split}_samples", 0) for part in results.get("tasks", {"": results}).values())


def read_stored_table(file: Path, count: int, needed_column: str) -> DataFrame:
    header, *rows = whole_rows(file) or [[]]
    if len(rows) != count or needed_column not in header or any(len(row) != len(header) for row in rows):
        raise _damaged(file)
    return DataFrame([list(map(unguarded, row)) for row in rows], columns=header)


def _rebuilt_choices(experiment: Experiment, results: Mapping[str, Any], split: str, file: Path) -> DataFrame:
    """Runs of release 0.1.0 stored no labels, so their data is read again."""
    chosen = {name: value for name, value in results["settings"].items() if value and name not in SPLIT_FLAGS.values()}
    chosen |= {"label_base": results["settings"].get("label_base"), SPLIT_FLAGS[split]: True}
    if split == "eval":
        chosen.pop("predict_file", None)
    opening = f"{file.parent} is of an earlier release, which stored no labels, so its data is needed."
    try:
        items = experiment.load_splits(arguments_of(experiment.arguments, chosen), chosen, DataCache()).used[split]
    except InputError as error:
        raise InputError(f"{opening} {error}") from error
    if not set(recorded_checksums(items).values()) <= set(results["data_checksums"].values()):
        raise InputError(f"{opening} That data has changed since. Score the run's model/ again.")
    rows, names = whole_rows(file), experiment.items
    if len(rows) != len(items):
        raise _damaged(file)
    positions = []
    for row, item in zip(rows, items, strict=True):
        candidates = [names.candidate_name(item, place) for place in range(len(names.in_words(item)[1]))]
        if row[:-1] != [item[column] for column in names.id_columns] or row[-1] not in candidates:
            raise _damaged(file)
        positions.append(candidates.index(row[-1]))
    return names.choices_table(items, positions, [float("nan")] * len(rows)).astype({"correct": str})


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is missing, cut off or edited. Make that run again, with --overwrite.")
