"""`score` as a filter: thresholds, a wanted precision, paragraphs and pipes. The pipeline gives the right answers."""

import json
import subprocess
import sys
from statistics import median

import pytest
from helpers import ROOT, csv_rows

import commonsense_lab as lab


@pytest.fixture(scope="module")
def model(trained):
    return trained("statement").output_dir / "model"


@pytest.fixture(scope="module")
def sense(model):
    """Some statements, each with the pipeline's probability that it makes sense."""
    texts = [text for pair in lab.load_comve("sample")["test"]["statements"][:10] for text in pair]
    ranked = lab.load_pipeline(model)(texts, top_k=None)
    scores = (each["score"] for row in ranked for each in row if each["label"] == "sense")
    return dict(zip(texts, scores, strict=True))


def test_the_two_sides_of_a_threshold_part_the_rows_and_keep_their_columns(command, model, sense, saved, caplog):
    records = [{"id": f"0{n}", "statement": text, "tags": {"n": [n]}} for n, text in enumerate(sense)]
    file, middle = saved("in.jsonl", [*records, {"id": "x", "statement": "", "tags": None}]), median(sense.values())
    for words, is_kept in (([], middle.__le__), (["--keep", "implausible"], middle.__gt__)):
        printed = command("score", model, file, "--threshold", middle, "--format", "jsonl", *words)
        found = [{name: row[name] for name in records[0]} for row in map(json.loads, printed.splitlines())]
        assert found == [record for record in records if is_kept(sense[record["statement"]])]
    assert "1 rows have no statement, and were dropped" in caplog.text and "Kept 10 of 21 rows" in caplog.text


def test_a_row_at_the_threshold_is_kept_and_by_default_that_is_a_half(model, sense):
    [row] = lab.score(model, ["Cats bark"])
    assert list(lab.score(model, ["Cats bark"], threshold=row["probability"])) == [row]
    for keep, is_kept in (("plausible", (0.5).__le__), ("implausible", (0.5).__gt__)):
        found = [row["statement"] for row in lab.score(model, list(sense), keep=keep)]
        assert found == [text for text in sense if is_kept(sense[text])]


def test_lines_come_out_as_lines_and_an_empty_table_has_its_header(command, model, saved, tmp_path):
    file = saved("in.txt", '=1+1 is "a sum"\nFish swim, mostly.\n')
    command("score", model, file, "--threshold", 0, "--output", "out.txt")
    assert (tmp_path / "out.txt").read_text() == file.read_text()
    assert command("score", model, file, "--threshold", 1) == "statement,probability,cut\n"


@pytest.mark.parametrize("output", ["out.csv", "out.txt"])
def test_a_later_records_own_column_is_not_lost(output, command, model, saved, tmp_path):
    file = saved("in.jsonl", [{"statement": "Owls fly."}, {"statement": "Vans roll.", "by": "Ann"}])
    assert "A record has 'by'" in command("score", model, file, "--threshold", 0, "--output", output, fails=True)
    assert list(tmp_path.iterdir()) == [file]


def test_the_threshold_for_a_precision_is_chosen_and_applied(command, model, sense, saved, caplog):
    ranked = sorted(sense, key=sense.get, reverse=True)
    labels = ["yes"] * 6 + ["no", "yes", "no", "no", "no", "yes"] + ["no"] * 7 + [""]
    lines = "".join(f"{text}\t{label}\n" for text, label in zip(ranked, labels, strict=True))
    labelled, file = saved("mine.tsv", "Claim\tGold\n" + lines), saved("in.txt", "\n".join(sense))
    words = ["--precision", 0.8, "--labelled", labelled, "--columns", "label=Gold", "--format", "txt"]
    assert command("score", model, file, *words).splitlines() == [text for text in sense if text in ranked[:8]]
    assert "keeps 8 of the 19 labelled rows. Precision is 87.5% (95% interval 52.9% to 97.8%)" in caplog.text
    assert "may fall short of 80.0%" in caplog.text and "mine.tsv, line 21" in caplog.text
    false = lab.score(model, file, keep="implausible", precision=1, labelled=labelled, columns={"label": "Gold"})
    assert {row["statement"] for row in false} == set(ranked[12:]) and false.threshold.recall == 7 / 11


def test_a_precision_that_is_out_of_reach_writes_nothing(command, model, sense, saved, tmp_path):
    file = saved(
        "in.jsonl", [{"statement": text, "label": n % 2} for n, text in enumerate(sorted(sense, key=sense.get))]
    )
    error = command("score", model, file, "--precision", 0.9, "--labelled", file, "--output", "out.csv", fails=True)
    assert "No threshold reaches a precision of 90.0%" in error and not (tmp_path / "out.csv").exists()


def test_a_paragraph_is_as_plausible_as_its_least_plausible_sentence(command, model, saved, tmp_path):
    parts = ["Dr. Lee paid $3.50 at 5 p.m. on Monday.", '"Stop!" she said.', "Fish read the text."]
    alone = [row["probability"] for row in lab.score(model, parts)]
    paragraphs = ["1. " + "  ".join(parts).replace("the text", "the\ntext"), "", "42", " ".join(parts * 40)]
    command("score", model, saved("in.jsonl", [{"text": t} for t in paragraphs]), "--sentences", "--output", "out.csv")
    header, first, empty, number, long = csv_rows(tmp_path / "out.csv")
    assert header == ["text", "probability", "cut", "least_plausible", "sentences"] and not any(empty)
    expected = [{"sentence": s, "probability": pytest.approx(p, abs=1e-5)} for s, p in zip(parts, alone, strict=True)]
    assert json.loads(first[4]) == expected and number[3] == "42"
    for row in (first, long):
        assert float(row[1]) == pytest.approx(min(alone), abs=1e-5)
        assert row[2:4] == ["False", parts[alone.index(min(alone))]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in.csv --threshold 80", "from 0 to 1"),
        ("in.csv --threshold nan", "from 0 to 1"),
        ("in.csv --precision 90 --labelled two.csv", "at most 1"),
        ("in.csv --precision 0.9", "go together"),
        ("in.csv --labelled two.csv", "go together"),
        ("in.csv --precision 0.9 --labelled two.csv --threshold 0.5", "Leave out either"),
        ("in.csv --precision 0.9 --labelled in.csv", "--columns label=NAME"),
        ("in.csv --precision 0.9 --labelled one.csv", "Label some of each"),
        ("in.csv --precision 0.9 --labelled odd.csv", "odd.csv, line 2"),
        ("in.csv --precision 0.9 --labelled two.csv", "Label more rows"),
        ("in.csv --precision 0.9 --labelled two.csv --output two.csv --overwrite", "the file that is read"),
        ("- --precision 0.9 --labelled -", "only once"),
        ("in.csv --output out.txt", "no place for a probability"),
        ("in.csv --output out.txt --keep plausible", "your rows have 'note', 'statement'"),
        ("in.csv --output out.csv --format jsonl", "Leave out --format"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(words, message, command, model, saved, tmp_path):
    files = {saved("in.csv", "note,statement\nmine,Cats bark\n")}
    for name, rows in {"one": "Owls fly,1", "two": "Owls fly,1\nVans fly,0", "odd": "Owls fly,maybe"}.items():
        files.add(saved(f"{name}.csv", f"statement,label\n{rows}\n"))
    assert message in command("score", model, *words.split(), fails=True)
    assert set(tmp_path.iterdir()) == files


@pytest.mark.slow
def test_an_endless_pipe_is_scored_until_its_reader_leaves(model):
    ours = f"PYTHONIOENCODING=ascii {sys.executable} -m commonsense_lab score {model} -"
    script = f"set -o pipefail; {ours} < <(yes 'Caf\u00e9s bark.') | head -n 3"
    done = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == ["statement", *["Caf\u00e9s bark."] * 2]
    assert done.returncode == 0 and "rror" not in done.stderr


def test_a_long_row_does_not_pass_on_its_beginning_alone(model):
    opening = "A cat sang. " * 60
    texts = [text.rstrip(".") + "." for pair in lab.load_comve("sample")["train"]["statements"] for text in pair]
    [start, sentence, *others] = (row["probability"] for row in lab.score(model, [opening, "A cat sang.", *texts]))
    lowest, nonsense = min(zip(others, texts, strict=True))
    assert lowest < min(start, sentence)
    rows, middle = [opening, opening + nonsense], (lowest + min(start, sentence)) / 2
    assert [row["statement"] for row in lab.score(model, rows, threshold=middle)] == [opening]
    [dropped] = lab.score(model, rows, threshold=middle, keep="implausible")
    assert dropped["cut"] and dropped["probability"] == pytest.approx(lowest, abs=1e-5)
