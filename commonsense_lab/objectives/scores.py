"""A model's scores for the items of a split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from datasets import Dataset
from pandas import DataFrame
from scipy.special import expit

from data_utils.rows import NO_LABEL
from modeling.encoding import Group

from ..reporting.statistics import accuracy_interval

OUT_OF_FOLD = "oof"
SPLIT_NAMES = {"train": "train", OUT_OF_FOLD: "out-of-fold", "eval": "dev", "test": "test"}
_ROWS = ("probabilities", "log_odds", "log_likelihoods")


@dataclass(frozen=True)
class Scores:
    """Each sequence has an array for each item, or is empty."""

    probabilities: Sequence[np.ndarray]  # of each choice
    log_odds: Sequence[np.ndarray] = ()  # a classifier's log-odds of label 1 for each candidate, ignoring its group
    log_likelihoods: Sequence[np.ndarray] = ()  # a language model's for each choice, summed over the scored tokens
    seconds: float = 0

    @property
    def alone(self) -> list[np.ndarray]:
        """The probability of label 1 for each candidate, ignoring its group."""
        return [expit(row) for row in self.log_odds]

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        rows: dict[str, Any] = {name: [row for part in parts for row in getattr(part, name)] for name in _ROWS}
        return cls(**rows)

    def as_json(self) -> dict[str, list[list[float]]]:
        return {name: [row.tolist() for row in getattr(self, name)] for name in _ROWS}

    @classmethod
    def from_json(cls, stored: Mapping[str, list[list[float]]]) -> "Scores":
        rows: dict[str, Any] = {name: [np.array(row) for row in stored[name]] for name in _ROWS}
        return cls(**rows)


@dataclass(frozen=True)
class Predictions:
    items: Dataset
    groups: Sequence[Group]
    scores: Scores

    @cached_property
    def correct(self) -> np.ndarray:
        """1 or 0 for each item, and NaN where it has no label."""
        return correct_choices(self.scores.probabilities, self.items["label"][:])

    def accuracy_by(self, facets: Mapping[str, Sequence[str]]) -> DataFrame:
        """Return a row for each kind of item, within each way of sorting them."""
        rows = []
        for facet, kinds in facets.items():
            labelled = DataFrame({"kind": kinds, "correct": self.correct}).dropna()
            for kind, right in labelled.groupby("kind")["correct"]:
                rows.append([facet, kind, len(right), right.mean(), *accuracy_interval(int(right.sum()), len(right))])
        return DataFrame(rows, columns=["by", "kind", "items", "accuracy", "low", "high"])


def correct_choices(rows: Sequence[np.ndarray], labels: Sequence[int]) -> np.ndarray:
    """Return 1 where an item's highest score is at its label, 0 where not, and NaN where it has no label."""
    pairs = zip(rows, labels, strict=True)
    return np.array([np.nan if label == NO_LABEL else row.argmax() == label for row, label in pairs], float)
