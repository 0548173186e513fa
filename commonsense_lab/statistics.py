"""The intervals that go with reported figures, and how both are written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLES = 5000
# With fewer scores than this, not even their whole range holds the median with 95% confidence.
FEWEST_SCORES = 6
TOO_FEW = "too few items"
_PASSAGES_AT_ONCE = 1 << 15  # The bootstrap draws about this many at a time, which bounds its memory.
_WIDEST = 0.75  # An interval this wide, such as that of one item, rules out next to nothing.


def accuracy_interval(correct: float, total: float) -> list[float]:
    """Return Wilson's 95% interval, which stays sound for few items and for accuracies near 1.

    SciPy's version takes only whole numbers, but a tie earns a fraction.
    """
    z = stats.norm.ppf(0.975)
    centre, reach = correct + z**2 / 2, z * np.sqrt(correct * (total - correct) / total + z**2 / 4)
    low, high = (np.array([centre - reach, centre + reach]) / (total + z**2)).tolist()
    return [low if correct > 0 else 0.0, high if correct < total else 1.0]


def clusters_of(passages: Iterable[str]) -> list[str]:
    """Questions on one passage are not independent, so they form a cluster. An item without one is its own."""
    return [passage or f"\0{place}" for place, passage in enumerate(passages)]


def clustered_interval(earned: ArrayLike, passages: Iterable[str] | None) -> list[float]:
    """Return Wilson's interval for as many independent items as these are worth, which is Kish's effective size.

    A model that misreads a passage misses many of its questions, so the plain interval would be too narrow.
    """
    values = np.asarray(earned, dtype=float)
    total, size, errors = float(values.sum()), len(values), values - values.mean()
    clusters, owners = np.unique(clusters_of([""] * size if passages is None else passages), return_inverse=True)
    effect = 1.0
    if 1 < len(clusters) < size and errors.any():
        clustered = (np.bincount(owners, errors) ** 2).sum() * len(clusters) / (len(clusters) - 1)
        effect = max(1.0, clustered / ((errors**2).sum() * size / (size - 1)))
    return accuracy_interval(total / effect, size / effect)


@dataclass(frozen=True)
class Metric:
    """A score that is computed from the means of some statistics of each item, as accuracy and BLEU are."""

    name: str  # in results and tables
    title: str  # within a sentence
    of_means: Callable[[np.ndarray], np.ndarray]  # (..., statistics) -> (...)

    def of(self, statistics: np.ndarray) -> np.ndarray:
        """Compute the score, from the shape (..., items, statistics) to (...)."""
        return self.of_means(statistics.mean(axis=-2))

    def resampled(self, statistics: np.ndarray, passages: ArrayLike, seed: int) -> np.ndarray:
        """Bootstrap the score, from the shape (systems, seeds, items, statistics) to (systems, RESAMPLES).

        Each draw takes the same passages and seeds for every system. It takes one seed fewer than there are, because
        drawing n of n seeds would underestimate their variance.
        """
        _, owners, sizes = np.unique(passages, return_inverse=True, return_counts=True)
        sums = np.apply_along_axis(lambda row: np.bincount(owners, row), 3, statistics.swapaxes(2, 3))
        random, seeds = np.random.default_rng(seed), statistics.shape[1]
        draws, at_once = [], max(_PASSAGES_AT_ONCE // len(sizes), 1)
        for done in range(0, RESAMPLES, at_once):
            weights, taken = _drawn(random, min(at_once, RESAMPLES - done), len(sizes), seeds)
            # Each draw has a product of its own, so its rounding does not depend on how many are made at once.
            totals = (sums @ weights[:, None, None, :, None])[..., 0]
            by_seed = self.of_means(totals / (weights @ sizes)[:, None, None, None])
            draws.append(by_seed[np.arange(len(taken))[:, None], :, taken].mean(axis=1))
        return np.concatenate(draws).T


def _drawn(random: np.random.Generator, draws: int, passages: int, seeds: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each draw takes each passage, and which seeds it takes. Both have a row for each draw."""
    if seeds == 1:  # Choosing among one seed uses no random number, so all the passages can be drawn in one call.
        chosen, taken = random.integers(passages, size=(draws, passages)), np.zeros((draws, 1), dtype=int)
    else:
        chosen, taken = np.empty((draws, passages), dtype=int), np.empty((draws, seeds - 1), dtype=int)
        for draw in range(draws):
            chosen[draw], taken[draw] = random.integers(passages, size=passages), random.integers(seeds, size=seeds - 1)
    places = chosen + passages * np.arange(draws)[:, None]
    return np.bincount(places.ravel(), minlength=places.size).reshape(places.shape), taken


ACCURACY = Metric("accuracy", "accuracy", lambda means: means[..., 0])  # its one statistic is 1 for a right answer


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust p-values for being tested together, by Holm's method."""
    values = np.asarray(p_values, dtype=float)
    order = values.argsort()
    return np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)).clip(max=1)[order.argsort()]


def central(draws: np.ndarray, share: float = 0.95) -> list[float]:
    """Return the bounds of the middle `share` of the draws."""
    return np.quantile(draws, [(1 - share) / 2, (1 + share) / 2], axis=0).tolist()


def bootstrap_interval(draws: np.ndarray, drawn: int, lowest: float = 0.0) -> list[float]:
    """Return the 95% interval of draws from `drawn` items, or from `lowest` to 1 if those are too few.

    A bootstrap of very few items is far too sure. That of a single one has no width at all.
    """
    return central(draws) if drawn >= FEWEST_SCORES else [lowest, 1.0]


def says_nothing(low: float, high: float, is_difference: bool = False) -> bool:
    """Whether an interval is too wide to be a result. One that shows the sign of a difference still says that much."""
    return bool(high - low >= _WIDEST and (not is_difference or low <= 0 <= high))


def rounded(value: float, digits: int = 1, signed: bool = False) -> str:
    """Write a number as a reader would round it, with a half going away from zero. Every shown figure comes from here.

    Python's own formats round a half to even. They also see that 100 * 0.2875 is stored as a little under 28.75.
    """
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(f"{value:.12g}"), f"{'+' * signed}z,.{digits}f")


def points(share: float, digits: int = 1, signed: bool = False) -> str:
    return rounded(100 * share, digits, signed)


def percent(share: float, digits: int = 1, signed: bool = False) -> str:
    return f"{points(share, digits, signed)}%"


def p_text(p: float) -> str:
    """Write a p-value with two significant digits."""
    return f"{float(rounded(p, 1 - Decimal(p).adjusted())):g}"


def with_interval(value: float, interval: list[float]) -> str:
    if says_nothing(interval[0], interval[1]):
        return f"{percent(value)} ({TOO_FEW} for an interval)"
    return f"{percent(value)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def in_points(difference: float, low: float, high: float, level: int = 95) -> str:
    """Write a difference between two shares, with its interval."""
    interval = f"{level}% interval {points(low)} to {points(high)}"
    if says_nothing(low, high, is_difference=True):
        interval = f"{TOO_FEW} for an interval"
    return f"{points(difference, signed=True)} points ({interval})"
