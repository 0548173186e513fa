"""The threshold for a wanted precision, against a search of every threshold and SciPy's intervals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from commonsense_lab import InputError
from commonsense_lab.evaluation.threshold import choose_threshold

ROWS = st.lists(st.tuples(st.integers(1, 30).map(lambda n: n / 31), st.booleans()), min_size=8, max_size=40)


@given(ROWS, st.sampled_from([0.3, 0.5, 0.6, 0.75, 1.0]), st.booleans())
def test_it_has_the_best_recall_of_all_thresholds_that_reach_the_precision(rows, precision, keeps_true):
    def outcome(threshold):
        kept = [truth == keeps_true for probability, truth in rows if (probability >= threshold) == keeps_true]
        return sum(kept), len(kept)

    outcomes = [outcome(step / 100) for step in range(101)]
    reaching = [(right, kept) for right, kept in outcomes if kept >= 5 and right / kept >= precision]
    if not reaching:
        with pytest.raises(InputError, match="No threshold"):
            choose_threshold(*zip(*rows, strict=True), precision, keeps_true)
        return
    chosen = choose_threshold(*zip(*rows, strict=True), precision, keeps_true)
    right, kept = max(reaching, key=lambda pair: (pair[0], -pair[1]))
    wanted = sum(truth == keeps_true for _, truth in rows)
    assert outcome(chosen.value) == (right, kept)
    assert (chosen.kept, chosen.precision, chosen.recall) == (kept, right / kept, right / wanted)
    for interval, total in ((chosen.precision_interval, kept), (chosen.recall_interval, wanted)):
        assert interval == pytest.approx(binomtest(right, total).proportion_ci(method="wilson"))


def test_a_refusal_names_the_best_precision_within_reach():
    probabilities, truths = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3], [True, True, False, True, False, True, False]
    with pytest.raises(InputError, match=r"is 66\.7%, with 4 right of 6"):
        choose_threshold(probabilities, truths, 0.9)


def test_rows_that_differ_only_by_rounding_are_never_parted():
    probabilities, truths = [0.9, 0.9, 0.8, 0.8, 0.7, 0.6000001, 0.6, 0.2], [True] * 6 + [False] * 2
    assert choose_threshold(probabilities, truths, 1).value == 0.65
