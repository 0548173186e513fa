"""A split's items with a model's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from datasets import Dataset
from pandas import DataFrame

from data_utils.rows import NO_LABEL
from modeling.encoding import Group

from ..reporting.statistics import accuracy_interval

OUT_OF_FOLD = "oof"
SPLIT_NAMES = {"train": "train", OUT_OF_FOLD: "out-of-fold", "eval": "dev", "test": "test"}


@dataclass(frozen=True)
class Scores:
    probabilities: Sequence[np.ndarray]  # for each group, of each choice
    alone: Sequence[np.ndarray] | None = None  # for each group, each candidate's probability were it alone
    seconds: float = 0


@dataclass(frozen=True)
class Scored:
    items: Dataset
    groups: Sequence[Group]
    scores: Scores

    @cached_property
    def correct(self) -> np.ndarray:
        """1 or 0 for each item, and NaN where it has no label."""
        pairs = zip(self.scores.probabilities, self.groups, strict=True)
        return np.array(
            [np.nan if group.label == NO_LABEL else row.argmax() == group.label for row, group in pairs], float
        )

    def accuracy_by(self, facets: Mapping[str, Sequence[str]]) -> DataFrame:
        """A row for each kind of item, within each way of sorting them."""
        rows = []
        for facet, kinds in facets.items():
            labelled = DataFrame({"kind": kinds, "correct": self.correct}).dropna()
            for kind, own in labelled.groupby("kind")["correct"]:
                rows.append([facet, kind, len(own), own.mean(), *accuracy_interval(int(own.sum()), len(own))])
        return DataFrame(rows, columns=["by", "kind", "items", "accuracy", "low", "high"])
