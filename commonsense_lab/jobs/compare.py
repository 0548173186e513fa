"""Compare finished runs item by item, from the choices that they stored. No model is loaded."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame, concat

from data_utils.errors import InputError

from ..arguments import JobArguments
from ..objectives.scores import SPLIT_NAMES
from ..reporting import figures
from ..reporting.analyses.contrasts import clusters, with_p_as_text
from ..reporting.findings import Findings, Section
from ..reporting.statistics import central, holm, p_value, resampled_accuracies
from ..reporting.terminal import text_table
from ..runs import Run, RunFolder
from .compare_reasons import reason_tests, wrote_reasons
from .stored_choices import StoredRun, open_run

CHANGES_SHOWN = 500  # on the page; changed.csv has all
_VERDICTS = {(0, 1): "now right", (1, 0): "now wrong", (0, 0): "still wrong", (1, 1): "still right"}
_NOTE = (
    "In percent. Each run is set against the first on the items that all runs scored. The 95% interval and p come from "
    "a paired bootstrap over passages or items, and Holm's p allows for the number of rows. They cover the choice of "
    "items, and not the luck of a training run: for that, train with --compare and --seeds."
)


def compare(
    runs: Sequence[str | os.PathLike[str]], *, output_dir: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Run:
    """Test each run against the first, and list the items whose answer changed.

    Args:
        runs: The output folders of two or more finished runs of one script.
        output_dir: Where to store the report, `comparison.csv` and `changed.csv`. By default nothing is stored.
        overwrite: Replace an earlier comparison in that folder.
    """
    if isinstance(runs, str | os.PathLike) or len(runs) < 2:
        raise InputError("A comparison takes the folders of two or more runs.")
    folders = [Path(run).expanduser() for run in runs]
    if output_dir is not None and Path(output_dir).expanduser().resolve() in [each.resolve() for each in folders]:
        raise InputError(f"{output_dir} is one of the runs. Choose another --output_dir.")
    are_reasons = any(map(wrote_reasons, folders))
    tests, changed, notes = reason_tests(folders) if are_reasons else _choice_tests(list(map(open_run, folders)))
    arguments = JobArguments(output_dir=None if output_dir is None else os.fspath(output_dir), overwrite=overwrite)
    folder = RunFolder.claim(arguments, True, ["comparison.csv", "changed.csv"])
    findings = _findings(str(folders[0]), "BLEU" if are_reasons else "Accuracy", tests, changed) + notes
    record = {"job": "compare", "settings": {"runs": list(map(str, folders))}, "data_checksums": {}}
    return folder.finish(f"Against {folders[0]}", findings + Findings(results=record))


def _choice_tests(stored: Sequence[StoredRun]) -> tuple[DataFrame, DataFrame, Findings]:
    first, *others = stored
    if other := next((run for run in others if run.id_columns != first.id_columns), None):
        raise InputError(f"{first.name} and {other.name} were made by different scripts, so their items differ.")
    rows, changes, notes = [], [], []
    for split in (split for split in first.choices if all(split in run.choices for run in others)):
        tables = _shared_items(stored, split)
        if any(len(table) < len(run.choices[split]) for table, run in zip(tables, stored, strict=True)):
            notes.append(
                f"On {SPLIT_NAMES[split]}, only the {len(tables[0]):,} items that all runs scored are compared."
            )
        for task, of_task in _by_task(tables):
            where = {"task": task} if task else {}
            rows += [{**where, "split": SPLIT_NAMES[split], **row} for row in _paired_tests(stored, of_task)]
        for run, table in zip(others, tables[1:], strict=True):
            changes.append(_changes(tables[0], table).assign(split=SPLIT_NAMES[split], run=run.name))
    if not rows:
        raise InputError("These runs share no scored item with a label. Score them on the same split of the same data.")
    return DataFrame(rows), concat(changes, ignore_index=True), Findings(notes)


def _shared_items(runs: Sequence[StoredRun], split: str) -> list[DataFrame]:
    """Return each run's rows for the items that all of them have, in the first run's order."""
    tables = [run.choices[split].set_index(list(run.id_columns)) for run in runs]
    shared = tables[0].index
    for table in tables[1:]:
        shared = shared[shared.isin(table.index)]
    tables = [table.loc[shared] for table in tables]
    asked = tables[0].columns.difference(["chosen", "probability", "correct"])
    for run, table in zip(runs, tables, strict=True):
        if (differs := (table[asked] != tables[0][asked]).any(axis=1)).any():
            raise InputError(
                f"The {SPLIT_NAMES[split]} item {differs.idxmax()!r} has another text or label in {run.name} than in "
                f"{runs[0].name}. Only runs on the same data can be compared."
            )
    return [table.reset_index() for table in tables]


def _by_task(tables: Sequence[DataFrame]) -> Iterator[tuple[str, list[DataFrame]]]:
    tasks = tables[0]["task"].to_numpy() if "task" in tables[0] else np.full(len(tables[0]), "")
    for task in dict.fromkeys(tasks):
        yield task, [table[tasks == task] for table in tables]


def _paired_tests(runs: Sequence[StoredRun], tables: Sequence[DataFrame]) -> Iterator[dict[str, Any]]:
    correct = np.array([table["correct"] for table in tables])  # (runs, items)
    draws = resampled_accuracies(correct[:, None], clusters(tables[0].get("passage", [""] * correct.shape[1])), seed=0)
    for number in range(1, len(runs)):
        change, drawn = correct[number] - correct[0], draws[number] - draws[0]
        yield {
            "run": runs[number].name,
            "items": len(change),
            "first": correct[0].mean(),
            "accuracy": correct[number].mean(),
            "difference": change.mean(),
            **dict(zip(("low", "high"), central(drawn), strict=True)),
            "now_right": int((change > 0).sum()),
            "now_wrong": int((change < 0).sum()),
            "p": _p(change, drawn),
        }


def _p(change: np.ndarray, drawn: np.ndarray) -> float:
    """The bootstrap is too sure of a handful of changes. So p is never below the chance that all go one way."""
    return max(p_value(drawn), min(1.0, 2 * 0.5 ** np.count_nonzero(change)))


def _changes(before: DataFrame, after: DataFrame) -> DataFrame:
    changed = (before["chosen"] != after["chosen"]) | (before["correct"] != after["correct"])
    verdicts = [_VERDICTS[pair] for pair in zip(before["correct"][changed], after["correct"][changed], strict=True)]
    table = before[changed].drop(columns=["probability", "correct"]).rename(columns={"chosen": "first_chose"})
    return table.assign(chosen=after["chosen"][changed], change=verdicts)


def _findings(first: str, metric: str, tests: DataFrame, changed: DataFrame) -> Findings:
    tests["p_holm"] = holm(tests["p"])
    shown = with_p_as_text(tests)
    chart = figures.differences(tests.assign(config=tests.filter(["task", "split", "run"]).agg(", ".join, axis=1)))
    listed = changed.head(CHANGES_SHOWN)
    note = f"The first {len(listed):,} of {len(changed):,}. changed.csv has all of them."
    sections = [
        Section("comparison", "Paired tests", _NOTE, shown),
        Section("differences", f"Against {first}", "With 95% intervals.", chart),
        Section("changed", "The items that changed", note, listed.loc[:, (listed != "").any()], searchable=True),
    ]
    summary = [
        f"{metric} in percent against {first}, with the 95% interval of the difference.",
        text_table(shown),
        f"{len(changed):,} answers changed. The intervals cover the choice of items, and not the luck of training.",
    ]
    return Findings(
        summary, {"comparison": tests.to_dict("records")}, sections, {"comparison": tests, "changed": changed}
    )
