"""Report how a scorer judges single statements, and how many scored statements it had seen in training."""

from collections.abc import Mapping
from typing import Any

from datasets import Dataset
from pandas import DataFrame

from ..evaluation.result import Result
from ..evaluation.statements import BINS, accuracy_without, judged_alone, seen_in_training
from ..statistics import percent
from ..tasks.splits import SPLIT_NAMES
from . import figures
from .findings import Findings, Section, Trouble, by_split


def single_statements(scored: Mapping[str, Result], label: str) -> Findings:
    """`label` is what a high score says of a statement, such as "true" or "nonsense"."""
    results: dict[str, Any] = {}
    rows, bins = list[dict[str, Any]](), {}
    for split, result in scored.items():
        if alone := judged_alone(result):
            bins[SPLIT_NAMES[split]], (low, high) = alone.bins, alone.figures["accuracy_interval"]
            results |= {f"{split}_statement_{name}": value for name, value in alone.figures.items()}
            rows.append(
                {"split": SPLIT_NAMES[split], "statements": alone.count, **alone.figures, "low": low, "high": high}
            )
    if not rows:
        return Findings()
    last = rows[-1]
    summary = (
        f"Alone, {last['statements']:,} {last['split']} statements: balanced accuracy {percent(last['accuracy'])}, "
        f"AUROC {percent(last['auroc'])}, calibration error {percent(last['calibration_error'])}"
    )
    note = (
        f"In percent. The accuracy is the balanced accuracy, and the calibration error is taken in {BINS} bins of "
        "equal width. Calibration is fitted on dev, which flatters dev's figures."
    )
    table = DataFrame(rows)[["split", "statements", "accuracy", "low", "high", "auroc", "calibration_error"]]
    diagram = figures.reliability(by_split(bins), label)
    sections = [
        Section("statements", "Each statement by itself", note, table),
        Section("reliability", "Reliability", "A dot is larger where its bin holds more statements.", diagram),
    ]
    return Findings([summary], results, sections)


def overlap(train: Dataset, result: Result, split: str) -> Findings:
    seen = seen_in_training(result.items, train)
    count, total = sum(map(sum, seen)), sum(map(len, seen))
    summary = (
        f"{count:,} of {total:,} {SPLIT_NAMES[split]} statements also stand in the training set, "
        "case and punctuation aside."
    )
    results: dict[str, float] = {f"{split}_statements_in_train": count}
    if (unseen := accuracy_without(result, list(map(any, seen)))) is not None:
        results[f"{split}_accuracy_without_them"] = unseen
        summary += f" Without their items, accuracy is {percent(unseen)}."
    return Findings([Trouble(summary) if count else summary], results)
