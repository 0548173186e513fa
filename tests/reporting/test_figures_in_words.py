"""Rounding, intervals that say nothing, and the sentence with which a report opens, on cases worked out by hand."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas import DataFrame

from commonsense_lab import Scores, evaluate
from commonsense_lab.evaluation.paired import PairedTest
from commonsense_lab.publishing.card import eval_results, in_words
from commonsense_lab.reporting.findings import Answer, Findings, Section, Trouble
from commonsense_lab.reporting.mending.differences import change_answer, verdicts
from commonsense_lab.reporting.page import Report
from commonsense_lab.reporting.suite import SuiteTraining, suite_findings
from commonsense_lab.reporting.sweep import sweep_findings
from commonsense_lab.reporting.terminal import text_table
from commonsense_lab.statistics import p_text, percent, points, rounded

RESULTS = {"format_version": 1, "settings": {}, "data_checksums": {}, "versions": {}}


class First:
    def score(self, items):
        return Scores.from_logits([1, 0] for _ in items)


def scored(right, total):
    labels = [0] * right + [1] * (total - right)
    quiz = DataFrame({"question": list(map(str, range(total))), "answers": [["a", "b"]] * total, "label": labels})
    return Report("Mine", suite_findings({"eval": evaluate(First(), quiz)}, "place", SuiteTraining()))


def swept(seeds=3, **rows):
    correct = np.array([[row] * seeds for row in rows.values()], float)[..., None]
    test = PairedTest(correct, [""] * correct.shape[2])
    return sweep_findings(list(rows), range(seeds), {"dev": test}, {"dev": {}})


@given(st.integers(0, 2000), st.sampled_from([2000, 400, 80, 16, 7]))
def test_a_share_is_rounded_as_its_exact_fraction_would_be(count, total):
    tenths = int(Fraction(1000 * (count % total), total) + Fraction(1, 2))
    assert percent(count % total / total) == f"{tenths // 10}.{tenths % 10}%"


def test_a_half_goes_away_from_zero_and_zero_has_no_minus():
    assert [points(0.3125), points(-0.3125), points(0.2875), points(0.6125 - 0.6)] == ["31.3", "-31.3", "28.8", "1.3"]
    assert [points(-1e-6), points(-1e-6, signed=True), rounded(2.5, 0)] == ["0.0", "+0.0", "3"]
    assert [p_text(p) for p in (0.125, 0.0625, 1.0, 0.999, 0.0004)] == ["0.13", "0.063", "1", "1", "0.0004"]


def test_the_page_the_terminal_the_picture_and_the_card_agree():
    report = scored(5, 16)
    page, [drawn] = report.page(RESULTS), report.figures["accuracy_by_task"].axes[0].texts
    [on_card] = eval_results(report.results["tasks"]["items"], "items", None)
    assert "<strong>31.3%</strong>" in page and ">31.3</td>" in page and drawn.get_text() == "31.3"
    assert " 31.3 " in report.summary[2] and in_words(on_card).startswith("31.3% (")
    # With four digits this would be 0.3125, and so be rounded up by mistake.
    assert in_words(next(eval_results({"eval_accuracy": 0.31246}, "items", None))) == "31.2%"


@pytest.mark.parametrize(
    ("right", "total", "sentence"),
    [
        (80, 100, "It gets 80.0% of 100 dev items of items right, where guessing would get 50.0%."),
        (55, 100, "It gets 55.0% of 100 dev items of items right, which cannot be told from the 50.0% of guessing."),
        (1, 1, "It gets 100.0% of 1 dev item of items right, which is too little to judge it by."),
    ],
)
def test_a_benchmark_is_answered_against_guessing(right, total, sentence):
    assert scored(right, total).summary[0] == sentence


def test_an_interval_that_says_nothing_is_not_shown_as_a_result():
    ends = {"low": [-1.0, 0.1, -0.1], "high": [1.0, 1.0, 0.2]}
    table = DataFrame({"run": list("abc"), "difference": [0.5, 0.6, 0.05], **ends})
    assert [line.split() for line in text_table(table).splitlines()[1:]] == [
        ["a", "50.0", "too", "few", "items"],
        ["b", "60.0", "10.0", "100.0"],  # It is wide, but shows that there is a gain.
        ["c", "5.0", "-10.0", "20.0"],
    ]
    page = Report("Mine", Findings([Answer("Yes.")], sections=[Section("runs", "Runs", "", table)])).page(RESULTS)
    assert page.count(">too few items</td>") == 1 and "-100.0" not in page


def test_a_bootstrap_of_three_items_claims_nothing_however_alike_they_are():
    findings = swept(a=[0, 0, 0], b=[1, 1, 1])
    assert "b: 100.0% (too few items for an interval), +100.0 points against a" in findings.summary
    [written] = Report("", findings).figures["dev_differences"].axes[0].texts
    assert written.get_text() == "+100.0, too few items"
    # Forty questions on two passages are two draws, and both go one way in a half of all cases.
    assert PairedTest(np.repeat([0.0, 1.0], 40).reshape(2, 1, 40, 1), ["x", "y"] * 20).difference(1, 0).p == 0.5


HALF, MORE, ONE_MORE = (np.arange(100) < count for count in (50, 70, 51))


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        ({"a": HALF}, "a gets 50.0% accuracy on dev."),
        (
            {"a": HALF, "b": MORE},
            "b is best on dev, with 70.0% accuracy, 20.0 points ahead of a, which is more than luck.",
        ),
        ({"a": ONE_MORE, "b": ~MORE, "c": HALF}, "with 51.0% accuracy, 1.0 points ahead of c, which may be luck."),
        ({"a": HALF, "b": ~HALF}, "a is best on dev, with 50.0% accuracy, level with b."),
        ({"seeds": 1, "a": HALF, "b": MORE}, "ahead of a, though these runs cannot show whether that is luck."),
    ],
)
def test_a_sweep_names_its_best_config_and_says_whether_that_is_luck(rows, sentence):
    assert swept(**rows).summary[0].endswith(sentence)


@pytest.mark.parametrize(
    ("row", "sentence"),
    [
        (("before", 0.05, 0.01, 0.09), "Better: the mended model gets 60%, 5.0 points more than before."),
        (("before", -0.05, -0.09, -0.01), "Worse: the mended model gets 60%, 5.0 points less than before."),
        (
            ("control", 0.05, -0.01, 0.1),
            "No clear change: the mended model gets 60%, 5.0 points more than its control,",
        ),
        (("before", 0.0, -1.0, 1.0), "Too few items to tell: the mended model gets 60%, the same as before."),
    ],
)
def test_a_mending_says_first_whether_it_helped(row, sentence):
    rows = DataFrame([row], columns=["after_minus", "difference", "low", "high"])
    assert change_answer("gets 60%", "60%", rows).startswith(sentence)


@pytest.mark.parametrize(("low", "flagged"), [(0.01, [False, True]), (-0.01, [False, False])])
def test_a_gain_that_the_control_matches_is_flagged(low, flagged):
    rows = DataFrame({"after_minus": ["before", "control"], "difference": 0.05, "low": [low, -0.02], "high": 0.1})
    assert [isinstance(line, Trouble) for line in verdicts(rows, "piqa", {"control": "shuffled truth"})] == flagged


def test_the_first_answer_opens_a_report_and_there_must_be_one():
    lines = ["A remark.", Answer("The answer."), Trouble("A fault."), Answer("Another.")]
    assert Report("Mine", Findings(lines)).summary == ["The answer.", "A remark.", "A fault.", "Another."]
    with pytest.raises(ValueError, match="must open with an answer"):
        Report("Mine", Findings(["A remark."]))
