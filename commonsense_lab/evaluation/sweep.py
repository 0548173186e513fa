"""Compare several configs, each of which was run with the same seeds."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from pandas import DataFrame

from ..statistics import bootstrap_interval, holm
from .paired import PairedTest


def sweep_tables(
    configs: Sequence[str], seeds: Sequence[int], test: PairedTest, untrained: Collection[str]
) -> dict[str, DataFrame]:
    """Return each config's test against the first, the tests of all pairs, and the score of each run."""
    by_seed, means, draws = test.by_seed.copy(), test.scores, test.draws
    pairs = DataFrame(
        [
            {"config": configs[b], "minus": configs[a], **vars(test.difference(b, a))}
            for a, b in combinations(range(len(configs)), 2)
        ],
        columns=["config", "minus", "difference", "low", "high", "p"],
    )
    against_first = pairs[pairs["minus"] == configs[0]].drop(columns="minus")
    against_first = against_first.rename(columns={"low": "difference_low", "high": "difference_high"})
    low, high = bootstrap_interval(draws.T, test.drawn)
    comparison = DataFrame({"config": configs, test.metric.name: means, "low": low, "high": high})
    comparison["seed_deviation"] = by_seed.std(axis=1, ddof=1) if len(seeds) > 1 else np.nan
    scored_once = comparison["config"].isin(untrained).to_numpy()
    comparison.loc[scored_once, "seed_deviation"] = by_seed[scored_once, 1:] = np.nan
    comparison = comparison.merge(against_first.assign(p_holm=holm(against_first["p"])), on="config", how="left")
    runs = DataFrame(by_seed, columns=[f"seed_{seed}" for seed in seeds])
    runs.insert(0, "config", configs)
    return {"comparison": comparison, "pairs": pairs, "runs": runs}


def accuracy_by_kind(configs: Sequence[str], test: PairedTest, kinds: Sequence[str]) -> DataFrame:
    """Return a row for each config and a column for each kind of item, whose heading also counts those items."""
    by_kind = DataFrame(test.statistics[..., 0].mean(axis=1).T, columns=configs).groupby(np.array(kinds))
    headings = [f"{kind} ({size})" for kind, size in by_kind.size().items()]
    return by_kind.mean().T.set_axis(headings, axis=1).reset_index(names="config")
