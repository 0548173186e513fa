"""The 95% intervals that go with reported figures."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLES = 5000
# With fewer scores than this, not even their whole range holds the median with 95% confidence.
FEWEST_SCORES = 6


def accuracy_interval(correct: int, total: int) -> list[float]:
    """Wilson's interval, which stays sound for few items and for accuracies near 1."""
    return [float(end) for end in stats.binomtest(correct, total).proportion_ci(method="wilson")]


def median_interval(values: ArrayLike, seed: int) -> list[float]:
    """The percentile bootstrap, for scores between 0 and 1."""
    return _central(_resampled_medians(values, seed)) if np.size(values) >= FEWEST_SCORES else [0.0, 1.0]


def median_difference_interval(first: ArrayLike, second: ArrayLike, seed: int) -> list[float]:
    """Paired: one seed draws the same places from both."""
    if np.size(first) < FEWEST_SCORES:
        return [-1.0, 1.0]
    return _central(_resampled_medians(first, seed) - _resampled_medians(second, seed))


def _resampled_medians(values: ArrayLike, seed: int) -> np.ndarray:
    sample = np.asarray(values)
    return np.median(sample[np.random.default_rng(seed).integers(len(sample), size=(RESAMPLES, len(sample)))], axis=1)


def _central(draws: np.ndarray) -> list[float]:
    return np.quantile(draws, [0.025, 0.975]).tolist()


def with_interval(value: float, interval: list[float]) -> str:
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"
