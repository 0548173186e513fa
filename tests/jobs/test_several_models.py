"""Several models in one command: their subfolders, their failures, and what is scored again."""

import gc
import json
import os
import shutil
import sys
import weakref

import pytest
import torch
from helpers import csv_rows, sample_questions
from pandas import DataFrame, read_csv
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

import commonsense_lab as lab
import run_tasks as script
from benchmarks.stand_in import StandIn, written
from commonsense_lab.models.pretrained import Pretrained
from commonsense_lab.scorers.causal import CausalScorer

QUIZ = DataFrame([{key: item[key] for key in ("question", "answers", "label")} for item in sample_questions()])


@pytest.fixture(autouse=True)
def working_folder(causal, tmp_path, monkeypatch):
    """The working folder has the models a, b and c."""
    monkeypatch.chdir(tmp_path)
    for name, family in {"a": "gpt2", "b": "llama", "c": "gpt2"}.items():
        shutil.copytree(causal(family), name)
    change_weights("c")


@pytest.fixture
def loads(monkeypatch):
    """The name of each model whose weights are loaded. None may be loaded while another is in memory."""
    names, alive, load_as = [], weakref.WeakSet(), Pretrained.load_as

    def counted(self, *arguments):
        if alive and not self.adapter and self.name != names[-1]:
            pytest.fail(f"{names[-1]} is still in memory")
        model, lacking = load_as(self, *arguments)
        model.cycle = [model]
        names.append(self.name)
        alive.add(model)
        return model, lacking

    monkeypatch.setattr(Pretrained, "load_as", counted)
    gc.disable()
    yield names
    gc.enable()


def change_weights(folder):
    model = AutoModelForCausalLM.from_pretrained(folder)
    for weight in model.parameters():
        weight.data = -weight.data
    model.save_pretrained(folder)


def rank(models, tasks=None, **settings):
    return lab.run_tasks(tasks or {"quiz": QUIZ}, list(models), **{"output_dir": "out", **settings})


def means(run):
    return {row["model"]: row["mean"] for row in run.results["ranking"]}


def command(monkeypatch, words):
    monkeypatch.setattr(sys, "argv", ["run_tasks.py", "--tasks", "sample", "--output_dir", "out", *words.split()])
    script.main()


def test_each_model_gets_its_ordinary_run_and_is_ranked_by_its_mean(loads, tmp_path):
    tasks = {"quiz": QUIZ, "few": QUIZ[:5]}
    run = rank("abc", tasks)
    assert loads == ["a", "b", "c"] and run.results["failed"] == {}
    table = read_csv("out/table.csv", index_col="model")
    for name in "abc":
        gc.collect()
        alone = lab.run_tasks(tasks, name, output_dir=f"alone/{name}").results
        assert json.loads((tmp_path / f"out/{name}/results.json").read_text())["identity"] == alone["identity"]
        quiz, few = (alone["tasks"][task]["eval_accuracy"] for task in tasks)
        assert table.loc[name, ["quiz", "few", "mean"]].tolist() == pytest.approx([quiz, few, (quiz + few) / 2])
    assert table["mean"].is_monotonic_decreasing and table["mean"].nunique() > 1
    assert run.summary[0].startswith(table.index[0]) and "in the format cloze, in plain text" in run.report
    assert run.report.index('id="answer"') < run.report.index("<img") < run.report.index("<table")

    lab.compare([f"alone/{name}" for name in "abc"], output_dir="compared")
    for name in ("table.md", "table.csv", "table.tex"):
        assert (tmp_path / "compared" / name).read_text() == (tmp_path / "out" / name).read_text()
    with pytest.raises(lab.InputError, match=r"ranks several models itself.*out/a"):
        lab.compare(["out", "alone/a"])


def test_one_more_model_is_the_only_one_that_is_loaded(loads):
    first = rank("ab")
    os.utime("a/model.safetensors")  # Its content counts, and not its date.
    second = rank(["c", "./b/", "a"], eval_batch_tokens=64)
    assert loads == ["a", "b", "c"] and second.results["models"] == {"c": "c", "./b/": "b", "a": "a"}
    assert means(second)["a"] == means(first)["a"] and len(csv_rows("out/table.csv")) == 4


def edit_template():
    with open("a/chat_template.jinja", "w") as file:  # noqa: PTH123
        file.write("{{ messages[0].content }}")


@pytest.mark.parametrize(
    ("change", "settings", "message", "again"),
    [
        (lambda: None, {"num_fewshot": 1}, "with --num_fewshot unset, not 1", "ab"),
        (lambda: None, {"tasks": {"quiz": QUIZ.assign(label=0)}}, "on other items", "ab"),
        (lambda: change_weights("a"), {}, "before the model's files changed", "a"),
        (edit_template, {}, "before the model's files changed", "a"),
        (lambda: os.truncate("out/b/eval_choices.csv", 100), {}, "cut off", "b"),
    ],
)
def test_a_run_is_not_reused_once_something_has_changed(change, settings, message, again, loads, tmp_path):
    rank("ab")
    before = (tmp_path / "out/results.json").read_text()
    change()
    with pytest.raises(lab.InputError, match=f"{message}.*--overwrite"):
        rank("cab", **settings)
    assert loads == ["a", "b"] and (tmp_path / "out/results.json").read_text() == before
    rank("ab", overwrite=True, **settings)
    assert loads[2:] == list(again)


def test_an_adapter_is_scored_again_when_its_base_has_changed():
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained("b"), LoraConfig(task_type="CAUSAL_LM"))
    adapted.save_pretrained("tuned")
    assert rank(["a", "tuned"]).results["failed"] == {}
    change_weights("b")
    with pytest.raises(lab.InputError, match="run of tuned that was made before the model's files changed"):
        rank(["a", "tuned"])


def test_a_model_that_was_scored_alone_is_kept_when_a_second_is_added(tmp_path):
    alone = rank("a").results
    assert alone["settings"]["model_name_or_path"] == "a" and not (tmp_path / "out/table.md").exists()
    for models, settings, message in (("ab", {"num_fewshot": 1}, "with other settings"), ("bc", {}, "already holds")):
        with pytest.raises(lab.InputError, match=message):
            rank(models, **settings)
    assert set(means(rank("ba"))) == {"a", "b"}
    assert json.loads((tmp_path / "out/a/results.json").read_text()) == alone
    assert (tmp_path / "out/a/eval_choices.csv").exists() and not (tmp_path / "out/eval_choices.csv").exists()


@pytest.mark.parametrize(
    ("error", "reason"), [(torch.OutOfMemoryError("no room"), "out of memory"), (KeyError("<odd>"), "KeyError")]
)
def test_a_failure_costs_only_its_own_model(error, reason, loads, monkeypatch, capsys, tmp_path):
    score = CausalScorer.log_likelihoods

    def failing(self, *arguments):
        if self.language_model.name == "a":
            raise type(error)(*error.args)
        return score(self, *arguments)

    with monkeypatch.context() as patched, pytest.raises(SystemExit, match="1"):
        patched.setattr(CausalScorer, "log_likelihoods", failing)
        command(monkeypatch, "--model_name_or_path a ./nowhere b")
    failed, printed = json.loads((tmp_path / "out/results.json").read_text())["failed"], capsys.readouterr().out
    assert reason in failed["a"] and "Check its name" in failed["./nowhere"] and "Only b was scored" in printed
    page = (tmp_path / "out/report.html").read_text()
    assert all(f"{name} failed" in text for name in failed for text in (printed, page)) and "<odd>" not in page
    assert "left out: ./nowhere, a." in (tmp_path / "out/table.md").read_text()
    command(monkeypatch, "--model_name_or_path a b c")
    assert loads == ["a", "b", "c", "a"]  # The one that did not end comes last.


def test_a_model_without_a_chat_template_fails_alone_and_all_failing_is_an_error(tmp_path):
    with pytest.raises(lab.InputError, match=r"Every model failed.*\n  a: .*chat template.*\n  b: "):
        rank("ab", apply_chat_template=True)
    edit_template()
    run = rank("ab", apply_chat_template=True)
    assert list(means(run)) == ["a"] and "chat template" in run.results["failed"]["b"]


def test_models_with_the_same_last_name_keep_their_own_folders(loads, tmp_path):
    names = [str(shutil.copytree(model, f"{model}{model}/run/model")) for model in "ac"]
    first = rank(names)
    assert list(first.results["models"].values()) == ["run-model", "run-model-2"]
    assert means(rank(names[::-1])) == means(first) and loads == names
    assert rank("ab", output_dir=".").results["models"] == {"a": "a-2", "b": "b-2"}


def test_loaded_models_are_known_by_their_weights(tmp_path):
    one, other = (AutoModelForCausalLM.from_pretrained("a").eval() for _ in range(2))
    other.load_state_dict(AutoModelForCausalLM.from_pretrained("c").state_dict())
    named = rank("ac", output_dir=None)
    assert not (tmp_path / "out").exists() and named.output_dir is None
    for _ in ("made", "found again"):
        run = rank([one, other], tokenizer=AutoTokenizer.from_pretrained("a"))
        assert means(run) == {"a": means(named)["a"], "a (2)": means(named)["c"]}
    other.lm_head.weight.data *= 2
    with pytest.raises(lab.InputError, match=r"a \(2\) that was made before"):
        rank([one, other])


def test_a_config_may_list_the_models_and_a_flag_overrides_it(saved, monkeypatch, tmp_path):
    saved("two.yaml", "model_name_or_path: [a, b]\nmax_eval_samples: 4\ndo_eval: true\n")
    command(monkeypatch, "--config two.yaml")
    assert {row[1] for row in csv_rows("out/table.csv")[1:]} == {"a", "b"}
    command(monkeypatch, "--config two.yaml --model_name_or_path c --output_dir one")
    assert json.loads((tmp_path / "one/results.json").read_text())["settings"]["model_name_or_path"] == "c"
    with pytest.raises(lab.InputError, match="names several models"):
        lab.run_tasks("sample", compare=["two.yaml"])
    with pytest.raises(lab.InputError, match="must be a model's name, or a list of them"):
        lab.run_tasks("sample", config=saved("bad.yaml", "model_name_or_path: [a, [b]]"))


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        ([], {}, "a list of them"),
        (["a", "b", "./a/"], {}, "a and ./a/ are the same model"),
        ("ab", {"do_train": True}, "--do_train takes one model"),
        ("ab", {"seeds": [1, 2]}, "--seeds takes one model"),
        ("ab", {"compare": ["demo"]}, "--compare takes one model"),
        ("ab", {"push_to_hub": True}, "--push_to_hub takes one model"),
        ("ab", {"tokenizer": object()}, "would also replace that of a"),
        ("ab", {"tasks": {"quiz": QUIZ.drop(columns="label")}, "do_predict": True}, "takes items with labels"),
    ],
)
def test_bad_input_is_refused_before_any_work(models, settings, message, loads, tmp_path):
    with pytest.raises(lab.InputError, match=message):
        rank(models, **settings)
    assert not loads and not (tmp_path / "out").exists()


def test_served_models_are_added_one_by_one_and_asked_once():
    def answer(request):
        name = request.body["model"]
        return written(request, f"The answer is ({name}).") if len(name) == 1 else (404, {"error": "no model"}, {})

    with StandIn(answer, models=["A", "B", "C"]) as server:

        def asked(models, **settings):
            server.requests.clear()
            run = rank(models, base_url=server.url, answer_format="generate", **settings)
            return run, {request.body["model"] for request in server.requests if "model" in request.body}

        asked("A")
        with pytest.raises(lab.InputError, match="with other settings"):
            asked("AB", system_instruction="Think.")
        assert asked("AB")[1] == {"B"}
        run, names = asked(["A", "B", "C", "unknown"], num_concurrent=2)
        assert names - {"unknown"} == {"C"} and asked("AB", overwrite=True)[1] == {"A", "B"}
    assert {name: means(run)[name] for name in "ABC"} == {"ABC"[n]: (QUIZ["label"] == n).mean() for n in range(3)}
    assert list(run.results["failed"]) == ["unknown"]


def test_a_users_own_table_is_not_replaced(saved):
    saved("out/table.csv", "question,A,B,label\nWhat floats?,a cork,a stone,A\n")
    with pytest.raises(lab.InputError, match=r"table\.csv is yours"):
        rank("ab", ["out/table.csv"], overwrite=True)


def test_rotated_runs_are_ranked_by_their_accuracy_over_all_rotations(tmp_path):
    run = rank("ab", answer_format="letter", rotate_choices=True)
    stored = {name: json.loads((tmp_path / f"out/{name}/results.json").read_text())["tasks"]["quiz"] for name in "ab"}
    rotated, plain = ({name: stored[name][f"eval_accuracy{kind}"] for name in "ab"} for kind in ("_rotated", ""))
    assert means(run) == pytest.approx(rotated) and rotated != plain and "over all rotations" in run.summary[0]
    lab.run_tasks({"quiz": QUIZ}, "c", output_dir="unrotated")
    assert means(lab.compare(["out/a", "unrotated"]))["a"] == pytest.approx(plain["a"])


@pytest.mark.parametrize("order", [1, -1])
def test_compare_takes_replies_that_give_no_choice_and_warns_of_different_ways_of_asking(order, tmp_path):
    lab.run_tasks(
        {"quiz": QUIZ.assign(category="home")}, "a", answer_format="generate", max_new_tokens=2, output_dir="wrote"
    )
    lab.run_tasks({"quiz": QUIZ}, "b", output_dir="cloze")
    wrote = read_csv("wrote/eval_choices.csv", keep_default_na=False)
    unanswered = (wrote["unanswered"] != "").sum()
    run = lab.compare(["wrote", "cloze"][::order], output_dir="out")
    changed, prefix = run.tables["changed"], "first_" * (order == 1)
    assert (changed[f"{prefix}unanswered"] != "").sum() == unanswered > 0 and f"{prefix}reply" in changed
    assert means(run)["a"] == wrote["correct"].mean() and f"{unanswered} of the 16 replies of a give no" in run.report
    for text in (run.report, (tmp_path / "out/table.md").read_text()):
        assert "Warning: the models were asked in different ways" in text and "a: in the format generate" in text


def test_long_instructions_that_begin_alike_are_different_ways_of_asking():
    for name in "ab":
        lab.run_tasks({"quiz": QUIZ[:2]}, name, system_instruction="Be brief. " * 30 + name, output_dir=f"of-{name}")
    [warning] = [line for line in lab.compare(["of-a", "of-b"]).summary if line.startswith("Warning")]
    assert warning.count("Be brief.") == 16
