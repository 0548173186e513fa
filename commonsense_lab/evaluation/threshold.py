"""Choose, from labelled statements, the threshold at which a filter keeps rows of a wanted precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from data_utils.errors import InputError

from ..statistics import accuracy_interval, percent, with_interval

FEWEST_KEPT = 5  # The surest one or two rows are nearly always right, so any precision would seem within reach.
_LEAST_GAP = 1e-5  # A checkpoint's probabilities can move by less than this from one batch to another.


@dataclass(frozen=True)
class Threshold:
    """Its figures are those of the labelled rows. The intervals are Wilson's, at 95%."""

    value: float
    keeps_true: bool
    labelled: int
    kept: int
    precision: float
    precision_interval: list[float]
    recall: float
    recall_interval: list[float]

    def __str__(self) -> str:
        precision = with_interval(self.precision, self.precision_interval)
        recall = with_interval(self.recall, self.recall_interval)
        return (
            f"The threshold {self.value} keeps {self.kept:,} of the {self.labelled:,} labelled rows. "
            f"Precision is {precision}, and recall of the {'true' if self.keeps_true else 'false'} ones is {recall}."
        )


def choose_threshold(
    probabilities: Sequence[float], truths: Sequence[bool], precision: float, keeps_true: bool = True
) -> Threshold:
    """Return the threshold of the best recall among those that reach `precision`, and of these the most precise."""
    order = np.argsort(probabilities)[:: -1 if keeps_true else 1]
    edges = np.append(np.asarray(probabilities)[order], 0 if keeps_true else 1)
    right, kept = np.cumsum(np.asarray(truths)[order] == keeps_true), np.arange(1, len(order) + 1)
    possible = np.flatnonzero((np.abs(np.diff(edges)) > _LEAST_GAP) & (kept >= FEWEST_KEPT))
    if not len(possible):
        raise InputError(
            f"No threshold sets {FEWEST_KEPT} or more of the {len(order):,} labelled rows apart. Label more rows."
        )
    reaching = possible[right[possible] / kept[possible] >= precision]
    if not len(reaching):
        best = max(possible, key=lambda place: (right[place] / kept[place], place))
        raise InputError(
            f"No threshold reaches a precision of {percent(precision)} on the {len(order):,} labelled rows. "
            f"The best that keeps {FEWEST_KEPT} or more is {percent(right[best] / kept[best])}, "
            f"with {right[best]:,} right of {kept[best]:,}. "
            "Lower --precision, check the labels, or use a better model."
        )
    place = reaching[right[reaching].argmax()]
    hits, size, wanted = int(right[place]), int(kept[place]), int(right[-1])
    return Threshold(
        value=_round_number_between(*sorted(edges[place : place + 2].tolist())),
        keeps_true=keeps_true,
        labelled=len(order),
        kept=size,
        precision=hits / size,
        precision_interval=accuracy_interval(hits, size),
        recall=hits / wanted,
        recall_interval=accuracy_interval(hits, wanted),
    )


def _round_number_between(low: float, high: float) -> float:
    """Return a number near the middle with few digits, so that the one that is printed is the one that is used."""
    middle = (low + high) / 2
    return next(near for digits in count(2) if abs((near := round(middle, digits)) - middle) < (high - low) / 4)
