"""The parts of a report that every run has: accuracy, the most confident errors, the training and the data."""

from collections.abc import Mapping, Sequence
from typing import Any

from pandas import DataFrame

from modeling.encoding import Group
from modeling.graph_index import GraphIndex

from ..evaluation.fits import fold_accuracies, training_figures
from ..evaluation.result import Result, choices_files
from ..statistics import percent, says_nothing, with_interval
from ..tasks.items import FOR_PROGRAMS, shortened
from ..tasks.replies import without_thoughts
from ..tasks.splits import OUT_OF_FOLD, SPLIT_NAMES
from .figures import learning_curves, score_rows
from .findings import Answer, Findings, Part, Section, Whole, by_split, unless_empty
from .ties import tie_findings

ERRORS_SHOWN = 20
INTERVAL_NOTE = "In percent. The interval is Wilson's, at 95%. It covers the choice of items, and not of the seed."
CHART_NOTE = "In percent. The line is the 95% interval."


def accuracy_answer(figures: Mapping[str, Any], split: str, task: str = "") -> Answer:
    """Word the figures of one `Result`."""
    items = f"{split} item{'s' * int(figures['labelled'] > 1)}" + f" of {task}" * bool(task)
    figure, chance = percent(figures["accuracy"]), percent(figures["chance"])
    sentence = f"It gets {figure} of {figures['labelled']:,} {items} right"
    low, high = figures["accuracy_interval"]
    if says_nothing(low, high):
        return Answer(f"{sentence}, which is too little to judge it by.", figure)
    if low <= figures["chance"] <= high:
        return Answer(f"{sentence}, which cannot be told from the {chance} of guessing.", figure)
    return Answer(f"{sentence}, where guessing would get {chance}.", figure)


def nothing_measured(trained_on: int) -> Answer:
    return Answer(f"Trained on {trained_on:,} items, and scored none.", f"{trained_on:,} items")


def accuracy_findings(results: Mapping[str, Result], training: Findings, counts: Findings) -> Findings:
    """Report the accuracy on each split. `results` may begin with the out-of-fold result of the training items."""
    found, rows, errors, answer = Findings(), [], Findings(), list[str]()
    for split, result in results.items():
        name, figures = SPLIT_NAMES[split], result.figures
        predicted = f"{len(result.items):,} {name} items"
        summary: str = Answer(f"Predicted {predicted}, which have no labels.", predicted)
        if "accuracy" in figures:
            count, accuracy, interval = figures["labelled"], figures["accuracy"], figures["accuracy_interval"]
            summary = f"Accuracy on {count:,} {name} items: {with_interval(accuracy, interval)}"
            rows.append([name, count, accuracy, *interval, figures["chance"]])
            answer = [accuracy_answer(figures, name)]  # The last split has the last word.
        if split == OUT_OF_FOLD:  # Its items are already counted as the training items.
            figures = {key: value for key, value in figures.items() if key not in ("samples", "cut")}
        else:
            errors = confident_errors(result.rows, split) if "accuracy" in figures else errors
            figures = figures | {"runtime": result.seconds}
        named = {f"{split}_{key}": value for key, value in figures.items()}
        found += Findings([summary], named, tables=result.tables(split))
    table = DataFrame(rows, columns=["split", "items", "accuracy", "low", "high", "chance"])
    if rows:
        chart = Section("accuracy_chart", "Accuracy", CHART_NOTE, score_rows(table.assign(name=table["split"])))
        found = Findings(answer, sections=[chart, Section("accuracy", "Accuracy", INTERVAL_NOTE, table)]) + found
    if not results:
        found += Findings([nothing_measured(counts.results["train_samples"])])
    scored = {split: result for split, result in results.items() if split != OUT_OF_FOLD}
    return found + errors + tie_findings(scored) + _by_kind(scored) + training + counts


def _by_kind(results: Mapping[str, Result]) -> Findings:
    tables = {SPLIT_NAMES[split]: each.accuracy_by(each.names.facets(each.items)) for split, each in results.items()}
    if not (tables := {split: table for split, table in tables.items() if len(table)}):
        return Findings()
    table = by_split(tables)
    section = Section("accuracy_by_kind", "By kind of question", "In percent.", table)
    return Findings(results={"accuracy_by_kind": table.to_dict("records")}, sections=[section])


def fold_findings(fits: Sequence[Mapping[str, Any]], out_of_fold: Result) -> Findings:
    accuracies = fold_accuracies(fits, out_of_fold)
    table = DataFrame({"fold": range(1, len(fits) + 1), "items": [len(fit["held_out"]) for fit in fits]})
    note = "Each model on the training items that it did not see, in percent."
    section = Section("folds", "Folds", note, table.assign(accuracy=accuracies))
    return Findings(results={"fold_accuracies": accuracies}, sections=[section])


def training_findings(fits: Sequence[Mapping[str, Any]]) -> Findings:
    if not fits:
        return Findings()
    history = DataFrame([{**entry, "fold": fold} for fold, fit in enumerate(fits) for entry in fit["history"]])
    note = "Each point of training is the mean loss since the last one. --eval_strategy epoch adds dev."
    sections = []
    if "loss" in history:
        sections.append(Section("loss", "Learning curves", note, learning_curves(history), Part.METHOD))
    return Findings(results=training_figures(fits), sections=sections)


def data_counts(groups: Mapping[str, Sequence[Group]]) -> Findings:
    results, rows = dict[str, int](), []
    for split in groups:
        count, cut = len(groups[split]), sum(group.cut for group in groups[split])
        results |= {f"{split}_samples": count, f"{split}_cut": cut}
        rows.append([SPLIT_NAMES[split], count, cut])
    table = DataFrame(rows, columns=["split", "items", "cut"])
    note = "An item is cut when it is longer than --max_seq_length."
    return Findings(results=results, sections=[Section("data", "Data", note, table, Part.METHOD)])


def confident_errors(choices: DataFrame, split: str, task: str = "", shown: int = ERRORS_SHOWN) -> Findings:
    """Show the wrong rows of a `choices_table` that have the highest probability."""
    wrong = choices[choices["correct"].eq(0).fillna(False)].dropna(subset="probability")
    whole, split = Whole(len(wrong), choices_files([split])), SPLIT_NAMES[split]
    wrong = wrong.nlargest(shown, "probability").drop(columns=["correct", *FOR_PROGRAMS])
    note = (
        f"On {split}. The model answered the question with the text under Chosen, and gave that this probability, in "
        "percent. The data set's answer is under Labelled. Some of these are the label's errors."
    )
    if "reply" in wrong:  # A written answer has no probability.
        wrong = wrong.drop(columns="probability").assign(reply=[shortened(without_thoughts(r)) for r in wrong["reply"]])
        note = f"On {split}. The model's reply gives the text under Chosen. The data set's answer is under Labelled."
    kind = "Some errors" if "reply" in wrong else "The most confident errors"
    name, title = "errors" + f"_{task}" * bool(task), kind + f": {task}" * bool(task)
    table = wrong.loc[:, (wrong != "").any()].reset_index(drop=True)
    return Findings(sections=unless_empty(Section(name, title, note, table, Part.WRONG, whole)))


def graph_counts(graphs: Sequence[GraphIndex]) -> Findings:
    counts = {graph.kind: {"edges": len(graph.edge_tails), "relations": len(graph.relations)} for graph in graphs}
    return Findings(results={"graphs": counts})
