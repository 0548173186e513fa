"""A trainer's figures and predictions, as results, tables and files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from datasets import Dataset
from pandas import DataFrame, concat

from data_utils.rows import NO_LABEL
from modeling.encoding import Group

from ..reporting.figures import learning_curves
from ..reporting.findings import Findings, Section
from ..reporting.statistics import with_interval
from ..training.trainer import loss_by_update
from .benchmark import Benchmark
from .metric import choice_metrics
from .scored import OUT_OF_FOLD, SPLIT_NAMES, Scored, Scores

# Each scored stage's two tables, which are stored as <name>.csv.
TABLE_NAMES = {
    OUT_OF_FOLD: ("oof_predictions", "oof_probabilities"),
    "eval": ("eval_predictions", "eval_probabilities"),
    "test": ("predictions", "probabilities"),
}


@dataclass
class Outcome:
    benchmark: Benchmark
    stages: Mapping[str, Dataset]
    groups: Mapping[str, Sequence[Group]]
    scored: dict[str, Scored] = field(default_factory=dict)
    _found: Findings = field(default_factory=Findings)
    _accuracies: list[list[Any]] = field(default_factory=list)

    def add_training(self, fits: Sequence[Mapping[str, Any]]) -> None:
        results: dict[str, Any] = {"train_runtime": sum(fit["seconds"] for fit in fits)}
        history = DataFrame([{**entry, "fold": fold} for fold, fit in enumerate(fits) for entry in fit["history"]])
        sections = []
        if "loss" in history:
            results["train_loss"] = float(np.concatenate([loss_by_update(fit["history"]) for fit in fits]).mean())
            note = "Each point of training is the mean loss since the last one. --eval_strategy epoch adds dev."
            sections.append(Section("loss", "Learning curves", note, learning_curves(history)))
        if "calibration" in fits[0]:
            results["calibration"] = [fit["calibration"] for fit in fits]
        self._found += Findings(results=results, sections=sections)
        if "held_out" in fits[0]:
            self._add_folds(fits)

    def _add_folds(self, fits: Sequence[Mapping[str, Any]]) -> None:
        order = np.argsort([place for fit in fits for place in fit["held_out"]])
        rows = [np.array(row) for fit in fits for row in fit["probabilities"]]
        scored = Scored(self.stages["train"], self.groups["train"], Scores([rows[place] for place in order]))
        self._add_split(OUT_OF_FOLD, scored)
        accuracies = [float(scored.correct[fit["held_out"]].mean()) for fit in fits]
        table = DataFrame({"fold": range(1, len(fits) + 1), "items": [len(fit["held_out"]) for fit in fits]})
        note = "Each model on the training items that it did not see, in percent."
        section = Section("folds", "Folds", note, table.assign(accuracy=accuracies))
        self._found += Findings(results={"fold_accuracies": accuracies}, sections=[section])

    def add_scores(self, stage: str, scores: Scores) -> None:
        self.scored[stage] = Scored(self.stages[stage], self.groups[stage], scores)
        self._add_split(stage, self.scored[stage])
        self._found += Findings(results={f"{stage}_runtime": scores.seconds})

    def _add_split(self, stage: str, scored: Scored) -> None:
        tables, name = dict(zip(TABLE_NAMES[stage], self._tables(scored), strict=True)), SPLIT_NAMES[stage]
        log_probabilities = [np.log(row.clip(min=1e-300)) for row in scored.scores.probabilities]
        if not (metrics := choice_metrics(log_probabilities, [group.label for group in scored.groups])):
            self._found += Findings(
                [f"Predicted {len(scored.groups):,} {name} items, which have no labels."], tables=tables
            )
            return
        chances = [1 / group.choices for group in scored.groups if group.label != NO_LABEL]
        accuracy, interval = metrics["accuracy"], [metrics["accuracy_low"], metrics["accuracy_high"]]
        figures = {"accuracy": accuracy, "accuracy_interval": interval, "chance": float(np.mean(chances))}
        figures |= {"loss": metrics["loss"], "labelled": len(chances)}
        summary = f"Accuracy on {len(chances):,} {name} items: {with_interval(accuracy, interval)}"
        self._found += Findings([summary], {f"{stage}_{key}": value for key, value in figures.items()}, tables=tables)
        self._accuracies.append([name, len(chances), accuracy, *interval, figures["chance"]])

    def _tables(self, scored: Scored) -> tuple[DataFrame, DataFrame]:
        id_columns, name = self.benchmark.id_columns, self.benchmark.candidate_name
        chosen, every = [], []
        for item, row in zip(scored.items, scored.scores.probabilities, strict=True):
            ids = [item[column] for column in id_columns]
            chosen.append([*ids, name(item, int(row.argmax()))])
            every += [[*ids, name(item, position), probability] for position, probability in enumerate(row)]
        return (
            DataFrame(chosen, columns=[*id_columns, "prediction"]),
            DataFrame(every, columns=[*id_columns, "candidate", "probability"]),
        )

    def findings(self) -> Findings:
        findings = Findings()
        if self._accuracies:
            note = (
                "In percent. Low and high bound Wilson's 95% interval, which covers the choice of items, not of seed."
            )
            table = DataFrame(self._accuracies, columns=["split", "items", "accuracy", "low", "high", "chance"])
            findings += Findings(sections=[Section("accuracy", "Accuracy", note, table)])
        if not self._found.summary:
            findings += Findings([f"Trained on {len(self.groups['train']):,} items. No accuracy was measured."])
        return findings + self._breakdown() + self._found + self._counts()

    def _breakdown(self) -> Findings:
        tables = {
            SPLIT_NAMES[s]: each.accuracy_by(self.benchmark.facets(each.items)) for s, each in self.scored.items()
        }
        if not (tables := {split: table for split, table in tables.items() if len(table)}):
            return Findings()
        table = concat(tables, names=["split"]).reset_index(0).reset_index(drop=True)
        section = Section("accuracy_by_kind", "By kind of question", "In percent, with Wilson's 95% interval.", table)
        return Findings(results={"accuracy_by_kind": table.to_dict("records")}, sections=[section])

    def _counts(self) -> Findings:
        counts = {stage: (len(self.groups[stage]), sum(g.cut for g in self.groups[stage])) for stage in self.stages}
        results = {
            f"{s}_{name}": n for s, own in counts.items() for name, n in zip(("samples", "cut"), own, strict=True)
        }
        table = DataFrame([[SPLIT_NAMES[s], *own] for s, own in counts.items()], columns=["split", "items", "cut"])
        note = "An item is cut when it is longer than --max_seq_length."
        return Findings(results=results, sections=[Section("data", "Data", note, table)])
