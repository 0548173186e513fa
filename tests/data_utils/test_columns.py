"""--columns OURS=THEIRS, in every reader and every job."""

import json
import sys

import pandas as pd
import pytest

import run_comve as script
from commonsense_lab import InputError, load_comve, load_norms, load_questions, run_mcscript, run_probe
from commonsense_lab.knowledge.graphs import open_graphs
from data_utils.columns import Columns
from data_utils.sources import SAMPLES

GOALS = pd.DataFrame([{"Goal (text)": "Boil it", "sol1": "Use a kettle", "sol2": "Use a sock", "#": "A"}])
PAIRS = {"question": "Goal (text)", "answer1": "sol1", "answer2": "sol2", "label": "#"}
SAVE = {
    "csv": lambda file: file.write_text("My goals\n" + GOALS.to_csv(index=False, sep=";")),
    "jsonl": lambda file: GOALS.to_json(file, orient="records", lines=True),
    "xlsx": lambda file: GOALS.to_excel(file, index=False),
    "parquet": GOALS.to_parquet,
}


@pytest.mark.parametrize("kind", SAVE)
def test_a_refusal_lists_the_columns_and_any_of_them_can_be_mapped(kind, tmp_path):
    SAVE[kind](file := tmp_path / f"goals.{kind}")
    for load in (load_questions, load_comve, load_norms):
        with pytest.raises(InputError, match=r"columns are 'Goal \(text\)', 'sol1', 'sol2', '#'\. .*--columns"):
            load(file)
    with pytest.raises(InputError, match=r"no column holds its answers.*'sol1', 'sol2'"):
        load_questions(file, columns={"question": "goal_text"})
    [item] = load_questions(file, columns=PAIRS)["train"]
    assert (item["question"], item["answers"], item["label"]) == ("Boil it", ["Use a kettle", "Use a sock"], 0)


def test_a_mapped_column_wins_over_one_of_our_name_and_over_an_alias(caplog):
    frame = pd.DataFrame([{"question": "7", "text": "Why?", "A": "x", "B": "y", "label": "easy", "gold": "B"}])
    [item] = load_questions(frame, columns=["question=text", "label=gold"])["train"]
    assert (item["passage"], item["question"], item["label"]) == ("", "Why?", 1)
    assert "not read: 'label'" in caplog.text


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["label=glod"], "no column 'glod'. The columns are 'sent0', 'sent1', 'gold2'"),
        (["lable=gold2"], "'lable' is not read from that table.*'label'"),
        (["gold2=label"], "has no effect"),
        (["label"], "pairs of OURS=THEIRS"),
        (["label=gold2", "Label=sent0"], "repeats a name"),
        (7, "pairs of OURS=THEIRS"),
    ],
)
def test_a_pair_that_would_do_nothing_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        load_comve(pd.DataFrame([{"sent0": "a", "sent1": "b", "gold2": 1}]), columns=columns)


@pytest.mark.parametrize(("ours", "expected"), [("sense", [0, 1]), ("nonsense", [1, 0])])
def test_true_and_false_statements_are_read_once_it_is_said_what_true_means(ours, expected):
    frame = pd.DataFrame({"sent": ["Fish swim.", "Fish knit."], "label": ["True", "False"]})
    with pytest.raises(InputError, match="--columns sense=label"):
        load_comve(frame, columns=["statement=sent"])
    assert load_comve(frame, columns=["statement=sent", f"{ours}=label"])["train"]["label"][:] == expected


def test_the_flag_serves_the_file_to_predict_beside_ordinary_data(encoder, tmp_path, monkeypatch, capsys):
    (tmp_path / "mine.csv").write_text("key,first,second\nk1,Fish swim.,Fish knit.\n")
    flags = ["--data", "sample", "--model_name_or_path", encoder(), "--max_steps", 1, "--output_dir", tmp_path / "out"]
    flags += ["--predict_file", tmp_path / "mine.csv", "--columns", "sent0=first", "sent1=second", "--columns"]
    monkeypatch.setattr(sys, "argv", ["run_comve.py", *map(str, flags), "id=kye"])
    with pytest.raises(SystemExit, match="2"):
        script.main()
    assert "id=kye has no effect" in capsys.readouterr().err
    monkeypatch.setattr(sys, "argv", [*sys.argv[:-1], "id=key"])
    script.main()
    assert (tmp_path / "out/predictions.csv").read_text().startswith("k1,")
    assert json.loads((tmp_path / "out/results.json").read_text())["settings"]["columns"]["id"] == "key"


def test_a_graphs_cached_index_depends_on_the_mapping(tmp_path):
    (tmp_path / "edges.csv").write_text("Source,Target,Type,Label\ndog,pet,Directed,IsA\n")
    for relation, expected in [("Label", "IsA"), ("Type", "Directed"), ("Label", "IsA")]:
        columns = Columns({"relation": relation})
        [graph] = open_graphs({"triples": tmp_path / "edges.csv"}, columns)
        columns.check()
        assert graph.relations == [expected]


def test_one_set_of_pairs_serves_the_norms_the_graph_and_the_corpus(encoder, tmp_path):
    norms = pd.read_csv(SAMPLES / "norms.csv").rename(columns={"object": "thing"})
    norms.to_csv(tmp_path / "norms.csv", index=False)
    given = {"max_attributes": 3, "random_control": False}
    probe = run_probe(tmp_path / "norms.csv", encoder(), columns=["object=thing"], output_dir=tmp_path / "p", **given)
    assert probe.results["median_f1"] == run_probe("sample", encoder(), **given).results["median_f1"]
    loop = {
        "race": pd.read_csv(SAMPLES / "corpus.csv").rename(columns={"text": "body"}),
        "knowledge": {"triples": pd.read_csv(SAMPLES / "graph.csv").rename(columns={"relation": "kind"})},
        "token_budget": 200,
        "max_steps": 1,
        **dict.fromkeys(["max_train_samples", "max_eval_samples", "max_predict_samples"], 4),
    }
    pairs = ["text=body", "relation=kind"]
    inherited = run_mcscript("sample", encoder(), probe_dir=tmp_path / "p", columns=pairs, **loop)
    assert set(inherited.results["probes"]) == {"before", "selected", "random"}
    own = run_mcscript(
        "sample", encoder(), probe_data=norms, probe_again=False, columns=[*pairs, "object=thing"], **loop
    )
    assert set(own.results["probes"]) == {"before"}


def test_a_misspelt_pair_for_a_needed_column_is_named():
    with pytest.raises(InputError, match="none of them stands after the = of 'sent1=secnd'"):
        load_comve(pd.DataFrame([{"first": "a", "second": "b"}]), columns=["sent0=first", "sent1=secnd"])
