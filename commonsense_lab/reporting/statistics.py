"""The 95% intervals that go with reported figures."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def accuracy_interval(correct: int, total: int) -> list[float]:
    """Wilson's interval, which stays sound for few items and for accuracies near 1."""
    return [float(end) for end in stats.binomtest(correct, total).proportion_ci(method="wilson")]


def median_interval(values: ArrayLike, seed: int, resamples: int = 10_000) -> list[float]:
    """The percentile bootstrap."""
    sample = np.asarray(values)
    medians = np.median(np.random.default_rng(seed).choice(sample, (resamples, len(sample))), axis=1)
    return np.quantile(medians, [0.025, 0.975]).tolist()


def with_interval(value: float, interval: list[float]) -> str:
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"
