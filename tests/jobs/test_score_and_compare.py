"""The commands for daily work: score a file of statements, and compare finished runs."""

import json
import shutil

import pytest
from helpers import csv_rows
from scipy.stats import binomtest

import commonsense_lab as lab
from commonsense_lab.jobs import score as scoring
from commonsense_lab.models.pretrained import Pretrained

TEXTS = ["Fish live in water, and read text, too.", "=1+1 is a sum", "long " * 200, "Cats bark"]


@pytest.fixture
def model(trained):
    return trained("statement").output_dir / "model"


def of_sense(model, texts):
    ranked = lab.load_pipeline(model)(texts, top_k=None)
    return pytest.approx([next(each["score"] for each in row if each["label"] == "sense") for row in ranked], abs=1e-5)


def test_each_row_comes_out_with_its_columns_its_probability_and_whether_it_was_cut(command, model, tmp_path):
    rows = "".join(f'00{number};"{text}";high\n' for number, text in enumerate([*TEXTS, ""]))
    (tmp_path / "in.csv").write_text("No.;My Claim;probability\n" + rows, encoding="utf-16")
    command("score", model, "in.csv", "--output", "out.csv", "--columns", "statement=My Claim")
    header, *found = csv_rows(tmp_path / "out.csv")
    assert header == ["No.", "My Claim", "probability", "probability_2", "cut"]
    assert [float(row[3]) for row in found[:4]] == of_sense(model, TEXTS)
    assert [row[4] for row in found] == ["False", "False", "True", "False", ""]
    assert found[1][:3] == ["001", "'=1+1 is a sum", "high"]


@pytest.mark.parametrize("header", ["", "statement\n"])
def test_plain_text_has_a_statement_on_each_line(header, command, model, tmp_path):
    (tmp_path / "in.txt").write_text(header + "\r\n\r\n".join(TEXTS))
    command("score", model, "in.txt", "--output", "out.jsonl")
    found = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["statement"] for row in found] == [text.strip() for text in TEXTS]
    assert [row["probability"] for row in found] == of_sense(model, TEXTS)
    assert command("score", model, "in.txt").splitlines()[0] == "statement,probability,cut"


def test_scoring_streams_and_leaves_no_half_file(command, model, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "_ROWS_AT_ONCE", 2)
    (tmp_path / "in.csv").write_text("id,statement\n" + "1,Cats bark\n" * 50 + "1,one,too many\n")
    assert next(lab.score(model, "in.csv"))["id"] == "1"  # the faulty row has not been read yet
    assert "line 52" in command("score", model, "in.csv", "--output", "out.csv", fails=True)
    assert [file.name for file in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in.csv", "If each line is a statement, name the file .txt"),
        ("empty.txt", "holds no statements"),
        ("in.txt --output in.csv", "add --overwrite"),
        ("in.csv --output in.csv --overwrite", "the file that is read"),
        ("in.txt --output out.xlsx", "must end in one of"),
        ("in.txt --batch_size 0", "at least 1"),
    ],
)
def test_score_refuses_bad_input_before_the_model_loads(words, message, command, model, tmp_path, monkeypatch):
    for name, text in {"in.csv": "Cats bark\n", "in.txt": "Cats bark\n", "empty.txt": "\n"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(Pretrained, "load_as", lambda *_: pytest.fail("a model was loaded"))
    assert message in command("score", model, *words.split(), fails=True)


def test_score_needs_a_scorer_of_statements(trained):
    with pytest.raises(lab.InputError, match="cannot score one alone"):
        lab.score(trained("reasons").output_dir / "model", ["Cats bark"])


def test_runs_are_compared_from_their_stored_predictions(trained, command, tmp_path, monkeypatch):
    first, second = (trained(kind).output_dir for kind in ("statement", "pair"))
    monkeypatch.setattr(Pretrained, "open", lambda *_: pytest.fail("a model was opened"))
    printed = command("compare", first, second, "--output_dir", "out")
    test = lab.load_comve("sample")["test"]
    before, after = (
        [int(row[1]) == item["label"] for row, item in zip(csv_rows(run / "predictions.csv"), test, strict=True)]
        for run in (first, second)
    )
    gained, lost = (sum(pair == wanted for pair in zip(before, after, strict=True)) for wanted in ((0, 1), (1, 0)))
    row = json.loads((tmp_path / "out/results.json").read_text())["comparison"][1]
    assert (row["split"], row["now_right"], row["now_wrong"]) == ("test", gained, lost) and gained + lost > 5
    assert row["low"] < row["difference"] == pytest.approx((gained - lost) / 40) and row["difference"] < row["high"]
    assert row["p"] == pytest.approx(binomtest(gained, gained + lost).pvalue, abs=0.1)  # McNemar's exact test
    header, *changed = csv_rows(tmp_path / "out/changed.csv")
    ids = {item["id"] for item, one, other in zip(test, before, after, strict=True) if one != other}
    assert {
        each[0] for each in changed if each[header.index("split")] == "test"
    } == ids and "now right: Which" in printed


def test_a_run_that_stored_no_labels_is_compared_through_its_data(trained, tmp_path):
    first, second = (trained(kind).output_dir for kind in ("shared", "joint"))
    old = shutil.copytree(second, tmp_path / "old", ignore=shutil.ignore_patterns("*choices.csv", "model"))
    results = json.loads((old / "results.json").read_text())
    results["files"] = [name for name in results["files"] if "choices" not in name]
    (old / "results.json").write_text(json.dumps(results))
    today, earlier = (lab.compare([first, run]).tables["changed"].drop(columns="run") for run in (second, old))
    assert len(today) and today.equals(earlier)


def test_benchmarks_are_compared_task_by_task_on_the_items_that_both_runs_scored(trained, tmp_path):
    for kind, limit in (("statement", 9), ("svm", 12)):
        model = trained(kind).output_dir / "model"
        lab.run_tasks(
            ["sample", "comve_a=sample"], model, do_eval=True, max_eval_samples=limit, output_dir=tmp_path / kind
        )
    run = lab.compare([tmp_path / "statement", tmp_path / "svm", tmp_path / "statement"])
    table = run.tables["comparison"]
    assert table[["task", "items"]].to_numpy().tolist() == [["sample", 9]] * 2 + [["comve_a", 9]] * 2
    assert table.loc[1, ["difference", "p"]].tolist() == [0, 1] and "only the 18 items" in run.summary[-1]


def test_runs_that_agree_have_no_changed_item(trained, command):
    assert "0 answers changed" in command("compare", *[trained("svm").output_dir] * 2)


def test_compare_refuses_what_cannot_be_paired(trained, command, tmp_path):
    first = trained("statement").output_dir
    cut = shutil.copytree(first, tmp_path / "cut", ignore=shutil.ignore_patterns("model"))
    (cut / "choices.csv").write_text("".join((cut / "choices.csv").read_text().splitlines(True)[:5]))
    assert "holds no finished run" in command("compare", first, "nowhere", fails=True)
    assert "cut off" in command("compare", first, cut, fails=True)
    assert "different scripts" in command("compare", first, trained("shared").output_dir, fails=True)
    assert "has another text or label" in command("compare", first, trained("reasons").output_dir, fails=True)
    assert "is one of the runs" in command("compare", first, cut, "--output_dir", cut, "--overwrite", fails=True)


def test_the_known_tasks_are_listed_with_their_terms(command):
    assert "piqa           PIQA (Bisk et al. 2020); AFL-3.0" in command("tasks").splitlines()


def test_half_precision_gives_near_scores(trained):
    model, texts = trained("statement").output_dir / "model", ["Cats bark.", "Ice is cold.", "Fish can read."]
    exact, rounded = ([row["probability"] for row in lab.score(model, texts, dtype=d)] for d in ("auto", "bfloat16"))
    assert rounded == pytest.approx(exact, abs=0.05) and rounded != exact
    with pytest.raises(lab.InputError, match="must be one of auto, float32"):
        lab.score(model, texts, dtype="half")
