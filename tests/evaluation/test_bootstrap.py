"""The bootstrap, which makes many draws at once, against the obvious loop."""

import numpy as np
import pytest

from commonsense_lab.evaluation.overlap import BLEU
from commonsense_lab.statistics import ACCURACY, RESAMPLES


@pytest.mark.parametrize(("metric", "width"), [(ACCURACY, 1), (BLEU, 9)], ids=["accuracy", "bleu"])
@pytest.mark.parametrize(("seeds", "passages"), [(1, 1), (1, 13), (3, 13)])
def test_it_makes_the_draws_of_a_loop(metric, width, seeds, passages):
    statistics = np.random.default_rng(0).integers(1, 4, (2, seeds, 30, width)) / 3
    owners, random, expected = np.arange(30) % passages, np.random.default_rng(7), []
    for _ in range(RESAMPLES):
        counts = np.bincount(random.integers(passages, size=passages), minlength=passages)
        by_seed = metric.of(statistics.repeat(counts[owners], axis=2))
        expected.append(by_seed[:, random.integers(seeds, size=max(seeds - 1, 1))].mean(axis=1))
    np.testing.assert_allclose(metric.resampled(statistics, owners, seed=7), np.transpose(expected), rtol=1e-12)
