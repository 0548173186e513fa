"""Compare finished runs item by item, from the choices that they stored. No model is loaded."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pandas import DataFrame, concat

from data_utils.errors import InputError

from ..arguments import JobArguments
from ..evaluation.audit.comparison import Comparison, is_audit, open_audit
from ..evaluation.paired import PairedTest
from ..evaluation.pairing import OF_THE_ANSWER, by_task, shared_choices
from ..evaluation.ranking import distinct_names, rank, rank_runs
from ..evaluation.stored_runs import StoredRun, open_run
from ..reporting.audits import COMPARISON_TABLES, lost_and_gained, side_by_side
from ..reporting.comparison import comparison_findings
from ..reporting.findings import Findings
from ..reporting.page import Report
from ..reporting.ranking import asking_findings, ranking_findings
from ..reporting.table_files import TABLE_FILES, table_texts
from ..runs.active_run import ActiveRun
from ..runs.folder import stored_results
from ..runs.run import Run
from ..statistics import holm
from ..tasks.items import FOR_PROGRAMS, change_in_words
from ..tasks.splits import SPLIT_NAMES
from .compare_reasons import reason_tests, wrote_reasons

_OF_A_REPLY = ("reply", "unanswered")


def compare(
    runs: Sequence[str | os.PathLike[str]], *, output_dir: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Run:
    """Rank the runs, test each against the first, and list the items whose answer changed.

    Args:
        runs: The output folders of two or more finished runs of one script.
        output_dir: Where to store the report, the ranking's three tables, `comparison.csv` and `changed.csv`. By
            default nothing is stored.
        overwrite: Replace an earlier comparison in that folder.
    """
    if isinstance(runs, str | os.PathLike) or len(runs) < 2:
        raise InputError("A comparison takes the folders of two or more runs.")
    folders = [Path(run).expanduser() for run in runs]
    if output_dir is not None and Path(output_dir).expanduser().resolve() in [each.resolve() for each in folders]:
        raise InputError(f"{output_dir} is one of the runs. Choose another --output_dir.")
    arguments = JobArguments(output_dir=None if output_dir is None else os.fspath(output_dir), overwrite=overwrite)
    run = ActiveRun(arguments)
    record = {"job": "compare", "settings": {"runs": list(map(str, folders))}, "data_checksums": {}}
    if any(map(is_audit, folders)):
        audits = Comparison(dict(zip(_names(folders), map(open_audit, folders), strict=True)))
        findings = lost_and_gained(audits) + side_by_side(audits) + Findings(results=record)
        run.claim([f"{name}.csv" for name in COMPARISON_TABLES])
        return run.finish(Report(f"Audits against {folders[0]}", findings))
    names, stored = _names(folders), dict[str, StoredRun]()
    if are_reasons := any(map(wrote_reasons, folders)):
        tests, changed, notes, by_split = reason_tests(folders)
        ranking = rank(names, {("", split): test for split, test in by_split.items()}, "BLEU")
    else:
        stored = dict(zip(names, _opened(folders), strict=True))
        tests, changed, notes = _choice_tests(list(stored.values()))
        ranking = rank_runs(stored)
    run.claim(["comparison.csv", "changed.csv", *TABLE_FILES])
    findings = ranking_findings(ranking) + asking_findings(stored)
    tests["p_holm"] = holm(tests["p"])
    findings += comparison_findings(str(folders[0]), "BLEU" if are_reasons else "Accuracy", tests, changed) + notes
    return run.finish(
        Report(f"Against {folders[0]}", findings + Findings(results=record), table_texts(ranking, stored))
    )


def _names(folders: Sequence[Path]) -> list[str]:
    """Name the runs by their models if each scored another one as it is, and otherwise by their folders."""
    settings = [(stored_results(folder) or {}).get("settings", {}) for folder in folders]
    models = {str(each.get("model_name_or_path")): each for each in settings if not each.get("do_train")}
    return list(models) if len(models) == len(folders) else distinct_names(map(str, folders))


def _opened(folders: Sequence[Path]) -> list[StoredRun]:
    first, *others = runs = list(map(open_run, folders))
    if other := next((run for run in others if run.id_columns != first.id_columns), None):
        raise InputError(f"{first.name} and {other.name} were made by different scripts, so their items differ.")
    has_content = all("content" in table for run in runs for table in run.choices.values())
    if has_content or all(run.checksums <= first.checksums or run.checksums >= first.checksums for run in others):
        return runs
    return [open_run(folder, needs_content=True) for folder in folders]


def _choice_tests(stored: Sequence[StoredRun]) -> tuple[DataFrame, DataFrame, Findings]:
    first, *others = stored
    rows, changes, notes = [], [], []
    for split in (split for split in first.choices if all(split in run.choices for run in others)):
        tables = shared_choices([run.choices[split] for run in stored])
        if any(len(table) < len(run.choices[split]) for table, run in zip(tables, stored, strict=True)):
            notes.append(
                f"On {SPLIT_NAMES[split]}, only the {len(tables[0]):,} items that all runs scored are compared. "
                "An item is known by its text, its choices and its right answer, and not by its id."
            )
        for task, of_task in by_task(tables):
            where = {"task": task} if task else {}
            rows += [{**where, "split": SPLIT_NAMES[split], **row} for row in _paired_tests(stored, of_task)]
        for run, table in zip(others, tables[1:], strict=True):
            changes.append(_changes(tables[0], table).assign(split=SPLIT_NAMES[split], run=run.name))
    if not rows:
        raise InputError(
            "These runs share no scored item with a label. An item that has another text or label, or other choices, "
            "is another item, whatever its id. Score them on the same split of the same data."
        )
    return DataFrame(rows), concat(changes, ignore_index=True).fillna(""), Findings(notes)


def _paired_tests(runs: Sequence[StoredRun], tables: Sequence[DataFrame]) -> Iterator[dict[str, Any]]:
    test, first = PairedTest.of_choices(tables), tables[0]["correct"]
    for number in range(1, len(runs)):
        found, correct = test.difference(number, 0), tables[number]["correct"]
        yield {
            "run": runs[number].name,
            "items": found.items,
            "first": test.scores[0],
            "accuracy": test.scores[number],
            "difference": found.difference,
            "low": found.low,
            "high": found.high,
            "now_right": int(((correct == 1) & (first < 1)).sum()),
            "now_wrong": int(((correct == 0) & (first > 0)).sum()),
            "p": found.p,
        }


def _changes(before: DataFrame, after: DataFrame) -> DataFrame:
    changed = (before["chosen"] != after["chosen"]) | (before["correct"] != after["correct"])
    # A tie that earns the same in both runs is no change, whichever of its choices stands first.
    changed &= (before["correct"] != after["correct"]) | ~(before["correct"] % 1 > 0)
    verdicts = list(map(change_in_words, before["correct"][changed], after["correct"][changed]))
    answers = {
        **{"first_chose": before["chosen"], "chosen": after["chosen"]},
        **{f"first_{name}": before[name] for name in _OF_A_REPLY if name in before},
        **{name: after[name] for name in _OF_A_REPLY if name in after},
    }
    table = before.drop(columns=[*OF_THE_ANSWER, *FOR_PROGRAMS], errors="ignore").assign(**answers)
    return table[changed].assign(change=verdicts)
