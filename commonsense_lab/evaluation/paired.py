"""The test behind every difference in accuracy or BLEU: a bootstrap that draws the same items for each system."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pandas import DataFrame
from scipy import stats

from ..statistics import ACCURACY, RESAMPLES, Metric, bootstrap_interval, clusters_of

SMALLEST_P = 2 / (RESAMPLES + 1)  # that the draws can show


@dataclass(frozen=True)
class Difference:
    """One system's score less another's, with its 95% interval and its two-sided p."""

    difference: float
    low: float
    high: float
    p: float
    items: int


@dataclass(frozen=True)
class PairedTest:
    statistics: np.ndarray  # (systems, seeds, items, statistics), from which the metric is computed
    passages: Sequence[str]  # each item's passage, or "" if it has none
    metric: Metric = ACCURACY
    seed: int = 0

    @classmethod
    def of_choices(cls, tables: Sequence[DataFrame], seed: int = 0) -> "PairedTest":
        """Test accuracy, given a table of choices for each system. All have the same items in the same order."""
        correct = np.array([table["correct"] for table in tables], dtype=float)
        return cls(correct[:, None, :, None], tables[0].get("passage", [""] * correct.shape[1]), seed=seed)

    @cached_property
    def clusters(self) -> list[str]:
        """The items of a cluster are drawn together."""
        return clusters_of(self.passages)

    @cached_property
    def drawn(self) -> int:
        """The number of clusters, from which the bootstrap draws."""
        return len(set(self.clusters))

    @cached_property
    def by_seed(self) -> np.ndarray:
        """The scores, in the shape (systems, seeds)."""
        return self.metric.of(self.statistics)

    @cached_property
    def scores(self) -> np.ndarray:
        return self.by_seed.mean(axis=1)

    @cached_property
    def draws(self) -> np.ndarray:
        """The bootstrap's scores, in the shape (systems, draws)."""
        return self.metric.resampled(self.statistics, self.clusters, self.seed)

    def difference(self, system: int, other: int) -> Difference:
        return mean_difference([self], [1], system, other)


def mean_difference(
    tests: Sequence[PairedTest], weights: Sequence[float], system: int, other: int, smallest_p: float = SMALLEST_P
) -> Difference:
    """Return the weighted mean of the differences on several tasks, each of which has drawn its own items.

    A correction for very many tests needs a `smallest_p` below that which the draws can show.
    """
    observed = np.average([test.scores[system] - test.scores[other] for test in tests], weights=weights)
    draws = np.average([test.draws[system] - test.draws[other] for test in tests], axis=0, weights=weights)
    changed = sum((test.statistics[system] != test.statistics[other]).any(axis=(0, 2)).sum() for test in tests)
    # The bootstrap is too sure when few items change. So p is never below the chance that all of them go one way.
    drawn = sum(test.drawn for test in tests)
    p = max(_p_value(draws), smallest_p, min(1.0, 2 * 0.5 ** min(int(changed), drawn)))
    low, high = bootstrap_interval(draws, drawn, lowest=-1.0)
    return Difference(float(observed), low, high, float(p), sum(len(test.clusters) for test in tests))


def _p_value(differences: np.ndarray) -> float:
    """Return the two-sided p of a difference, given its bootstrap draws."""
    differences = differences.round(12)
    if beyond := min((differences <= 0).sum(), (differences >= 0).sum()):
        return min(1.0, 2 * (beyond + 1) / (len(differences) + 1))
    # No draw has reached zero, so the normal distribution with their spread says how far off it lies.
    return min(SMALLEST_P, 2 * stats.norm.sf(abs(differences.mean()) / max(differences.std(), 1e-12)))
