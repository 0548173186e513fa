"""Accuracy by category, from the items of a task to results.json, the tables, the chart and the summary."""

import pandas as pd
import pytest
from scipy import stats

from commonsense_lab import InputError, Scores, evaluate, run_tasks
from commonsense_lab.reporting.categories import CATEGORIES_DRAWN
from commonsense_lab.reporting.page import Report
from commonsense_lab.reporting.suite import SuiteTraining, suite_findings


class First:
    def score(self, items):
        return Scores.from_logits([1] + [0] * (len(item["answers"]) - 1) for item in items)


def quiz(counts):
    """`counts` says for each category how many of how many items have their right answer first."""
    rows = [(name, int(n >= right)) for name, (right, total) in counts.items() for n in range(total)]
    table = pd.DataFrame(rows, columns=["category", "label"])
    return table.assign(question=[f"Which is {n}?" for n in table.index], answers=[["this", "that"]] * len(table))


def findings_of(table):
    return suite_findings({"eval": evaluate(First(), table)}, "place", SuiteTraining())


def line_of(counts):
    return " ".join(line for line in findings_of(quiz(counts)).summary if "category" in line)


def test_each_category_has_its_accuracy_interval_items_and_chance():
    table = quiz({"birds": (3, 12), "cars": (18, 20), "": (1, 4), "unlabelled": (0, 2)})
    table["answers"] = [["a", "b", "c", "d"] if name == "cars" else ["a", "b"] for name in table["category"]]
    table["label"] = table["label"].where(table["category"] != "unlabelled")
    findings = findings_of(table)
    found = findings.results["tasks"]["items"]["eval_categories"]
    assert found.keys() == {"birds", "cars", "(none)"}
    for name, right, total, chance in [("birds", 3, 12, 0.5), ("cars", 18, 20, 0.25), ("(none)", 1, 4, 0.5)]:
        interval = pytest.approx(list(stats.binomtest(right, total).proportion_ci(method="wilson")))
        assert found[name] == {
            "accuracy": right / total,
            "accuracy_interval": interval,
            "items": total,
            "chance": chance,
        }
    assert findings.tables["eval_choices"]["category"].tolist() == table["category"][:36].tolist()
    assert findings.tables["accuracy_by_category"]["category"].tolist() == ["birds", "(none)", "cars"]


def test_a_small_or_nameless_category_is_never_the_weakest():
    line = line_of({"rare": (0, 9), "": (0, 10), "birds": (4, 40), "cars": (76, 80)})
    assert '"birds", with 10.0%' in line and "on 40 items, against 76.8% on the rest" in line and "luck" not in line
    assert "that takes two with 10 items" in line_of({"rare": (0, 9), "cars": (19, 20)})


def test_equal_categories_and_a_single_one_have_no_weakest():
    assert "have the same accuracy" in line_of({"birds": (5, 10), "cars": (10, 20)})
    assert line_of({"birds": (5, 10)}) == ""
    assert '"cars" (tied with 1 more)' in line_of({"birds": (5, 10), "cars": (10, 20), "tools": (9, 10)})


def test_a_gap_that_stands_out_among_two_categories_may_be_luck_among_many():
    assert "luck" not in line_of({"birds": (2, 10), "all others": (210, 300)})
    assert "As the lowest of 31 with 10 items or more, it may be so by luck" in line_of(
        {"birds": (2, 10)} | {f"other {n}": (7, 10) for n in range(30)}
    )


def test_the_chart_of_hundreds_of_categories_keeps_those_that_have_enough_items():
    odd = r"$\frac{ <b>bold</b> $" + "x" * 200
    findings = findings_of(quiz({f"rare {n}": (0, 1) for n in range(300)} | {odd: (5, 10), "=1+1": (9, 10)}))
    report = Report("Mine", findings)
    drawn = [label.get_text() for label in report.figures["categories_items_dev"].axes[0].get_yticklabels()]
    assert len(drawn) == CATEGORIES_DRAWN and drawn[-1] == "=1+1 (10)"
    assert drawn[-2].split() == f"{odd[:50]}… (10)".split()
    assert "<b>bold" not in report.page({"format_version": 1, "settings": {}, "data_checksums": {}, "versions": {}})
    stored = report.files["accuracy_by_category.csv"].splitlines()
    assert len(stored) == 303 and stored[-1].startswith("items,dev,'=1+1,10,0.9,")


def test_a_run_stores_its_categories_and_they_change_no_hash(causal, tmp_path):
    table = quiz({"birds": (1, 2), "cars": (2, 3)})
    plain = run_tasks({"mine": table.drop(columns="category")}, causal())
    assert "eval_categories" not in plain.results["tasks"]["mine"] and "category" not in plain.tables["eval_choices"]

    (tmp_path / "accuracy_by_category.csv").write_text("my own")
    with pytest.raises(InputError, match=r"already holds accuracy_by_category\.csv"):
        run_tasks({"mine": table}, causal(), output_dir=tmp_path)
    run = run_tasks({"mine": table}, causal(), output_dir=tmp_path / "run")
    choices = pd.read_csv(tmp_path / "run/eval_choices.csv")
    expected = pytest.approx(choices.groupby("category")["correct"].mean().to_dict())
    assert {
        name: each["accuracy"] for name, each in run.results["tasks"]["mine"]["eval_categories"].items()
    } == expected
    assert dict(pd.read_csv(tmp_path / "run/accuracy_by_category.csv")[["category", "accuracy"]].to_numpy()) == expected
    assert run.results["identity"] == plain.results["identity"]
    assert choices["content"].tolist() == plain.tables["eval_choices"]["content"].tolist()
