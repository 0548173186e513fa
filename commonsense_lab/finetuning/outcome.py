"""A trainer's figures and predictions, as results, tables and files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from datasets import Dataset
from pandas import DataFrame, concat

from data_utils.rows import NO_LABEL
from modeling.encoding import Group

from ..reporting.figures import loss_curve
from ..reporting.page import Findings, Section
from ..reporting.statistics import with_interval
from .benchmark import Benchmark
from .scored import SPLIT_NAMES, Scored

# Each scored stage's two tables, which are stored as <name>.csv.
TABLE_NAMES = {"eval": ("eval_predictions", "eval_probabilities"), "test": ("predictions", "probabilities")}


@dataclass
class Outcome:
    benchmark: Benchmark
    stages: Mapping[str, Dataset]
    groups: Mapping[str, Sequence[Group]]
    scored: dict[str, Scored] = field(default_factory=dict)
    _tables: dict[str, DataFrame] = field(default_factory=dict)
    _figures: dict[str, Any] = field(default_factory=dict)
    _history: DataFrame = field(default_factory=DataFrame)

    def add_training(self, metrics: Mapping[str, float], history: Sequence[Mapping[str, float]]) -> None:
        self._figures.update({name: metrics[name] for name in ("train_loss", "train_runtime")})
        self._history = DataFrame(history)

    def add_scores(self, stage: str, probabilities: Sequence[np.ndarray], metrics: Mapping[str, float]) -> None:
        id_columns, name = self.benchmark.id_columns, self.benchmark.candidate_name
        self.scored[stage] = Scored(self.stages[stage], self.groups[stage], probabilities)
        chosen, every = [], []
        for item, row in zip(self.stages[stage], probabilities, strict=True):
            ids = [item[column] for column in id_columns]
            chosen.append([*ids, name(item, int(row.argmax()))])
            every += [[*ids, name(item, position), probability] for position, probability in enumerate(row)]
        chosen_name, every_name = TABLE_NAMES[stage]
        self._tables[chosen_name] = DataFrame(chosen, columns=[*id_columns, "prediction"])
        self._tables[every_name] = DataFrame(every, columns=[*id_columns, "candidate", "probability"])
        if "accuracy" in metrics:
            labelled = [group for group in self.groups[stage] if group.label != NO_LABEL]
            self._figures[f"{stage}_accuracy"] = metrics["accuracy"]
            self._figures[f"{stage}_accuracy_interval"] = [metrics["accuracy_low"], metrics["accuracy_high"]]
            self._figures[f"{stage}_chance"] = float(np.mean([1 / group.choices for group in labelled]))
            self._figures[f"{stage}_loss"] = metrics["loss"]
            self._figures[f"{stage}_labelled"] = len(labelled)
        self._figures[f"{stage}_runtime"] = metrics["runtime"]

    def findings(self) -> Findings:
        counts = {}
        for stage, groups in self.groups.items():
            counts.update({f"{stage}_samples": len(groups), f"{stage}_cut": sum(group.cut for group in groups)})
        return Findings(self.summary(), self._figures | counts, self._sections(), self._tables) + self._breakdown()

    def summary(self) -> list[str]:
        lines = []
        for stage, name in SPLIT_NAMES.items():
            if f"{stage}_accuracy" in self._figures:
                accuracy = with_interval(
                    *(self._figures[f"{stage}_{key}"] for key in ("accuracy", "accuracy_interval"))
                )
                lines.append(f"Accuracy on {self._figures[f'{stage}_labelled']:,} {name} items: {accuracy}")
            elif stage in self.scored:
                lines.append(f"Predicted {len(self.groups[stage]):,} {name} items, which have no labels.")
        return lines or [f"Trained on {len(self.groups['train']):,} items. No accuracy was measured."]

    def _breakdown(self) -> Findings:
        tables = {
            SPLIT_NAMES[s]: each.accuracy_by(self.benchmark.facets(each.items)) for s, each in self.scored.items()
        }
        if not (tables := {split: table for split, table in tables.items() if len(table)}):
            return Findings()
        table = concat(tables, names=["split"]).reset_index(0).reset_index(drop=True)
        section = Section("accuracy_by_kind", "By kind of question", "In percent, with Wilson's 95% interval.", table)
        return Findings(results={"accuracy_by_kind": table.to_dict("records")}, sections=[section])

    def _sections(self) -> list[Section]:
        figures, sections = self._figures, []
        rows = [
            {
                "split": name,
                "items": figures[f"{stage}_labelled"],
                "accuracy": figures[f"{stage}_accuracy"],
                "low": figures[f"{stage}_accuracy_interval"][0],
                "high": figures[f"{stage}_accuracy_interval"][1],
                "chance": figures[f"{stage}_chance"],
            }
            for stage, name in SPLIT_NAMES.items()
            if f"{stage}_accuracy" in figures
        ]
        if rows:
            note = (
                "In percent. Low and high bound Wilson's 95% interval, which covers the choice of items, not of seed."
            )
            sections.append(Section("accuracy", "Accuracy", note, DataFrame(rows)))
        if "loss" in self._history:
            note = "The mean cross-entropy of the items since the last point."
            sections.append(Section("loss", "Training", note, loss_curve(self._history)))
        counts = [[SPLIT_NAMES[s], len(g), sum(group.cut for group in g)] for s, g in self.groups.items()]
        note = "An item is cut when it is longer than --max_seq_length."
        return [*sections, Section("data", "Data", note, DataFrame(counts, columns=["split", "items", "cut"]))]
