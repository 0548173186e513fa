"""Report a run over several tasks: one table, one chart, and each task's most confident errors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from datasets import Dataset
from pandas import DataFrame

from modeling.encoding import Group

from ..evaluation.categories import category_figures
from ..evaluation.result import Result
from ..evaluation.suite import categories_by_task, figures_by_task, suite_tables, task_credits
from ..statistics import percent
from ..tasks.splits import SPLIT_NAMES
from . import figures
from .accuracy import CHART_NOTE, INTERVAL_NOTE, accuracy_answer, confident_errors, nothing_measured, training_findings
from .categories import category_findings
from .findings import Answer, Findings, Part, Section, Trouble, unless_empty
from .ranking import listed
from .statements import single_statements
from .terminal import text_table
from .ties import tie_findings

ERRORS_OF_A_TASK = 5
_COUNTS = ("unreadable", "cut_off", "ties", "cut", "in_train")
# What the page says of a scorer's `method`. A method that is not listed here is only named.
_METHODS = {
    "likelihood": "A choice's score is the summed log-probability of its tokens after the prompt. Its length "
    "is counted in characters.",
    "pseudo-likelihood": "A choice's score is the summed log-probability of its statement's tokens, each masked in "
    "turn. Its length is the number of those.",
    "generation": "The model wrote a reply, and its choice was read from that. A reply that gives none earns nothing.",
    "first token": "A choice's score is its letter's probability as the first token of the reply. A server lists only "
    "the likeliest tokens, and an item with no letter among them earns nothing.",
    "statements": "A choice's score is the model's log-odds that its statement is true.",
    "answers": "A choice's score is the model's log-odds that it is the right answer to its question.",
}


@dataclass(frozen=True)
class SuiteTraining:
    """What the scored model was trained on. For a language model this is unknown, so the fields are empty."""

    items: Dataset | None = None  # in this run
    groups: Sequence[Group] = ()  # those items, encoded
    tasks: Collection[str] | None = None  # in this run or an earlier one
    fits: Sequence[Mapping[str, Any]] = ()


def suite_findings(results: Mapping[str, Result], method: str, training: SuiteTraining) -> Findings:
    by_task = figures_by_task(results, training.items, training.groups)
    categories = categories_by_task(results)
    for (name, split), table in categories.items():
        by_task[name][f"{split}_categories"] = category_figures(table)
    if training.tasks is not None:
        by_task = {name: measured | {"trained_on": name in training.tasks} for name, measured in by_task.items()}
    rows, tables, errors = [], dict[str, DataFrame](), {}
    for split, result in results.items():
        tables |= suite_tables(split, result)
        for name, choices in result.rows.groupby("task", sort=False):
            if f"{split}_accuracy" in by_task[name]:
                rows.append(_row(name, split, by_task[name]))
                errors[name] = confident_errors(choices.drop(columns="task"), split, name, ERRORS_OF_A_TASK)
    unlabelled: list[str] = [
        Answer(f"Predicted {count:,} {SPLIT_NAMES[split]} items of {name}, which have no labels.", f"{count:,}")
        for name, measured in by_task.items()
        for split in results
        if (count := measured.get(f"{split}_samples")) and f"{split}_accuracy" not in measured
    ]

    runtimes = {f"{split}_runtime": result.seconds for split, result in results.items()}
    findings = Findings(results={"tasks": by_task, "scored_by": method, **runtimes}, tables=tables)
    findings += _accuracy(rows, list(by_task), method) + category_findings(categories)
    findings += sum(errors.values(), Findings(unlabelled)) + tie_findings(results)
    findings += training_findings(training.fits)
    if training.items and not results:
        findings += Findings([nothing_measured(len(training.items))])
    if method == "statements":
        findings += single_statements(results, "true")
    note = "Whom to cite, and their terms of use."
    cited = Section("credits", "The benchmarks", note, task_credits(by_task), Part.METHOD)
    return findings + Findings(sections=unless_empty(cited))


def _row(name: str, split: str, of_task: Mapping[str, Any]) -> dict[str, Any]:
    measured = {key.removeprefix(f"{split}_"): value for key, value in of_task.items()}
    row: dict[str, Any] = {"task": name, "split": SPLIT_NAMES[split]}
    if "trained_on" in measured:
        row["trained_on"] = "yes" if measured["trained_on"] else "no"
    low, high = measured["accuracy_interval"]
    row |= {"items": measured["labelled"], "accuracy": measured["accuracy"], "low": low, "high": high}
    if "accuracy_norm" in measured:
        low, high = measured["accuracy_norm_interval"]
        row |= {"accuracy_norm": measured["accuracy_norm"], "norm_low": low, "norm_high": high}
    further = ("accuracy_rotated", "accuracy_answered", "chance", *_COUNTS)
    return row | {key: measured[key] for key in further if key in measured}


def _accuracy(rows: list[dict[str, Any]], order: Sequence[str], method: str) -> Findings:
    if not rows:
        return Findings()
    rows.sort(key=lambda row: (row.get("trained_on") == "no", order.index(row["task"])))
    table, notes = DataFrame(rows), [INTERVAL_NOTE, _METHODS.get(method, f"The choices were scored by {method}.")]
    if "in_train" in table:
        notes.append("In train counts the items that share a statement with any item that this run trained on.")
    if "trained_on" in table:
        notes.append("Trained on says whether the model's config records the task among its training data.")
    chart = figures.score_rows(table.assign(name=table["task"] + ", " + table["split"]))
    sections = [
        Section("accuracy_by_task", "Accuracy", CHART_NOTE, chart),
        Section("accuracy", "Accuracy", " ".join(notes), table),
    ]
    counts = [name for name in _COUNTS if name in table]
    shown = table.drop(columns=[name for name in counts if not table[name].any()])
    heading = f"Scored by {method}. Accuracy is in percent, and low and high bound its 95% interval."
    return Findings([_answer(table), heading, text_table(shown), *_weak_tasks(table)], sections=sections)


def _answer(table: DataFrame) -> Answer:
    """Of several tasks, give the mean by which a ranking goes, in which each counts once."""
    if table["task"].nunique() == 1:
        row = table.iloc[-1]
        measured = {**row, "labelled": row["items"], "accuracy_interval": [row["low"], row["high"]]}
        return accuracy_answer(measured, row["split"], row["task"])
    means = table.groupby("task")[["accuracy", "chance"]].mean()
    figure, chance = map(percent, means.mean())
    sentence = f"It gets {figure} right in the mean of {len(means)} tasks, where guessing would get {chance}"
    unseen = table["task"][table["trained_on"] == "no"].unique() if "trained_on" in table else ()
    if 0 < len(unseen) < len(means):
        sentence += f", and {percent(means['accuracy'][unseen].mean())} on the {len(unseen)} that it never saw"
    return Answer(f"{sentence}.", figure)


def _weak_tasks(table: DataFrame) -> list[str]:
    names = table["task"] + (" (" + table["split"] + ")" if table["task"].duplicated().any() else "")
    is_below = table["high"] < table["chance"]
    found = {"does worse than guessing": is_below}
    if table["task"].nunique() > 1:  # Otherwise the answer has said so.
        found["cannot be told from guessing"] = ~is_below & (table["low"] <= table["chance"])
    return [Trouble(f"On {listed(list(names[rows]))}, it {what}.") for what, rows in found.items() if rows.any()]
