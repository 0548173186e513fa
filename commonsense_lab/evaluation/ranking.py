"""Rank models by their mean over tasks, and find those that the paired test cannot tell from the best."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pandas import DataFrame

from ..statistics import bootstrap_interval, holm
from ..tasks.splits import SPLIT_NAMES
from .paired import SMALLEST_P, PairedTest, mean_difference
from .pairing import by_task, shared_choices
from .stored_runs import StoredRun

BEST, LIKE_BEST, WORSE = "best", "cannot be told from the best", "worse"
ROTATED = "correct_rotated"
LEVEL = 0.05
_OWN_COLUMNS = ("rank", "model", "mean", "low", "high", "behind", "p_holm", "verdict")


@dataclass(frozen=True)
class Ranking:
    rows: DataFrame  # the best model first, with `_OWN_COLUMNS` and a column for each task
    items: Mapping[str, int]  # how many are behind each task's column
    tasks: int  # A task counts once, even if it has a column for dev and one for test.
    metric: str  # as a sentence names it
    clusters: int  # the passages or items that the test draws


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number each name from its second use on, as in `gpt2` and `gpt2 (2)`."""
    names = list(names)
    return [f"{name} ({names[:n].count(name) + 1})" if name in names[:n] else name for n, name in enumerate(names)]


def rank_runs(runs: Mapping[str, StoredRun]) -> Ranking:
    """Rank runs, by their names, on the items that all of them scored."""
    choices, tests = [run.choices for run in runs.values()], dict[tuple[str, str], PairedTest]()
    is_rotated = all(ROTATED in table for of_run in choices for table in of_run.values())
    for split in (split for split in choices[0] if all(split in of_run for of_run in choices)):
        for task, tables in by_task(shared_choices([of_run[split] for of_run in choices])):
            earned = [table.assign(correct=table[ROTATED]) for table in tables] if is_rotated else tables
            tests[task, SPLIT_NAMES[split]] = PairedTest.of_choices(earned, seed=len(tests))
    return rank(list(runs), tests, "accuracy over all rotations of the choices" if is_rotated else "accuracy")


def rank(models: Sequence[str], tests: Mapping[tuple[str, str], PairedTest], metric: str) -> Ranking:
    """`tests` has one for each task and split. Each needs its own seed, so that they draw their items independently."""
    splits, every = Counter(task for task, _ in tests), list(tests.values())
    weights = [1 / splits[task] for task, _ in tests]
    means = np.average([test.scores for test in every], axis=0, weights=weights).round(12)
    clusters = sum(test.drawn for test in every)
    low, high = bootstrap_interval(np.average([test.draws for test in every], axis=0, weights=weights).T, clusters)
    best = int(means.argmax())

    # Any model might have come out best, so the correction covers all pairs, and not only those with the winner.
    pairs = list(combinations(range(len(models)), 2))
    p_values = [mean_difference(every, weights, *pair, smallest_p=SMALLEST_P / len(pairs)).p for pair in pairs]
    p_holm = np.full(len(models), np.nan)
    for pair, adjusted in zip(pairs, holm(p_values), strict=True):
        if best in pair:
            p_holm[sum(pair) - best] = adjusted

    columns = {}
    for task, split in sorted(tests, key=lambda key: list(splits).index(key[0])):
        is_clear = splits[task] == 1 and task not in _OWN_COLUMNS
        columns[(task if is_clear else f"{task} ({split})") if task else split] = tests[task, split]
    rows = DataFrame(
        {
            "rank": [1 + int((means > mean).sum()) for mean in means],
            "model": models,
            **{"mean": means, "low": low, "high": high},
            **{name: test.scores for name, test in columns.items()},
            **{"behind": (means[best] - means).round(12), "p_holm": p_holm},
            "verdict": np.select([means == means[best], p_holm < LEVEL], [BEST, WORSE], LIKE_BEST),
        }
    )
    items = {name: len(test.clusters) for name, test in columns.items()}
    return Ranking(rows.sort_values("rank", kind="stable", ignore_index=True), items, len(splits), metric, clusters)
