"""Ranking: the mean, the verdicts, and the three files."""

import numpy as np
import pytest
from helpers import csv_rows
from latex_helpers import typeset
from markdown_it import MarkdownIt
from scipy.stats import binomtest

from commonsense_lab.evaluation.paired import PairedTest
from commonsense_lab.evaluation.ranking import BEST, LIKE_BEST, WORSE, rank
from commonsense_lab.reporting.page import Report
from commonsense_lab.reporting.ranking import ranking_findings
from commonsense_lab.reporting.table_files import table_texts

NAMES = [
    r"a_b&c%d$e#f{g}h~i^j\k",
    "=1+1 | **bold** <b>x</b> [a](b) `c` _d_ &amp; \\| www.example.com",
    "\\end{document}\\input{nothing}\n\n^^5c <head> --",
    'Größe é İ ą 猫 Ж 🙂 \u2013\u2014\u2018\u2019\u201c\u201d \x00 "q" !` \\',
]


def ranked(names, correct):
    """`correct` has for each task and split a row of 0 and 1 for each model."""
    tests = {
        key: PairedTest(np.array(rows, float)[:, None, :, None], [""] * len(rows[0]), seed=seed)
        for seed, (key, rows) in enumerate(correct.items())
    }
    return rank(list(names), tests, "accuracy")


def right(count, total=200):
    return np.arange(total) < count


def test_each_task_counts_once_whatever_its_items_and_splits():
    correct = {
        ("big", "dev"): [right(200), right(100)],
        ("mean", "dev"): [right(0, 10), right(9, 10)],
        ("big", "test"): [right(100), right(100)],
    }
    rows = ranked(["a", "b"], correct).rows
    assert rows[["model", "mean"]].to_numpy().tolist() == [["b", 0.7], ["a", 0.375]]
    assert rows.loc[1, ["big (dev)", "big (test)", "mean (dev)"]].tolist() == [1, 0.5, 0]


def test_the_verdicts_pair_the_items_and_allow_for_the_number_of_models():
    # The second model loses 7 items and gains none. The fourth is further behind, but right on other items.
    rows = [right(120), right(113), right(60), right(110)[::-1]]
    assert 0.05 / 3 > binomtest(0, 7).pvalue > 0.05 / 4  # McNemar's exact test
    assert ranked("ab", {("t", "dev"): rows[:2]}).rows["verdict"].tolist() == [BEST, WORSE]
    ranking = ranked("abcde", {("t", "dev"): [*rows, right(111)[::-1]]})
    assert ranking.rows.set_index("model")["verdict"].to_dict() == {
        **{"a": BEST, "c": WORSE},
        **dict.fromkeys("bde", LIKE_BEST),
    }
    answer = "a is best, with 60.0% accuracy, but b, e and d cannot be told from it."
    assert ranking_findings(ranking).summary[0] == answer


def test_equal_means_share_a_rank_and_many_models_can_still_be_told_apart():
    rows = ranked("abcdefghijklmnopqrst", {("t", "dev"): [right(150), right(150)[::-1], *[right(50)] * 18]}).rows
    assert rows["rank"].tolist() == [1, 1, *[3] * 18] and rows["verdict"].tolist() == [BEST, BEST, *[WORSE] * 18]


def files_of(names, folder):
    rows = [right(150 - 30 * (place > 1) - place) for place in range(len(names))]
    ranking = ranked(names, {(f"task_{number} é+.", "dev"): rows for number in range(8)})
    report = Report("Ranked", ranking_findings(ranking), table_texts(ranking, {}, names[:1]))
    for name, text in report.files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return report.files


def test_names_stay_text_in_markdown_and_in_a_spreadsheet(tmp_path):
    names = [name.replace("\0", "") for name in NAMES]
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(files_of(names, tmp_path)["table.md"])
    *cells, _ = [[part for part in token.children if part.content or part.tag] for token in tokens if token.children]
    models = cells[12::11]
    assert ["".join(part.content for part in cell) for cell in models] == [" ".join(name.split()) for name in names]
    marked = ["strong_open", "text", "strong_close"]
    assert [[part.type for part in cell] for cell in models[:1] + models[2:]] == [marked, ["text"], ["text"]]
    assert [row[1] for row in csv_rows(tmp_path / "table.csv")[1:]] == [names[0], f"'{names[1]}", *names[2:]]


@pytest.mark.slow
@pytest.mark.parametrize("is_included", [False, True])
def test_the_tex_file_compiles_alone_and_inside_a_document(is_included, tmp_path):
    letters = ["".join(map(chr, range(first, first + 16))) for first in range(0, 0x250, 16)]
    files_of([*NAMES, *letters], tmp_path)
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}After.\end{document}")
    printed = typeset(tmp_path, "paper" if is_included else "table")
    assert "b&c%d$e#f" in printed and "[U+732B]" in printed and "nothing" in printed
    assert ("After." in printed) == is_included


def test_the_level_holds_among_so_many_models_that_the_draws_cannot_show_it():
    # Twenty models make 190 pairs, and thirty make 435. The second model loses 13 items. The others tie.
    assert 0.05 / 190 > binomtest(0, 13).pvalue > 0.05 / 435  # McNemar's exact test
    for models, verdict in ((20, WORSE), (30, LIKE_BEST)):
        correct = {("t", "dev"): [right(13, 20), right(0, 20), *[right(13, 20)] * (models - 2)]}
        last = ranked(map(str, range(models)), correct).rows.iloc[-1]
        assert last["verdict"] == verdict
        assert last["p_holm"] == pytest.approx(binomtest(0, 13).pvalue * models * (models - 1) / 2)
