"""run_tasks.py: scoring by likelihood against the obvious computation, choosing splits, and bad input."""

import shutil
import sys
from random import Random

import numpy as np
import pytest
import torch
from helpers import CAUSAL_FAMILIES, CLAIMS, csv_rows, python, sample_questions
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
)

import run_tasks as script
from commonsense_lab import InputError, run_tasks
from commonsense_lab.models.pretrained import Pretrained
from commonsense_lab.models.speedups.shared_prefixes import PrefixTree, most_packed_tokens
from commonsense_lab.scorers.likelihood import LikelihoodScorer
from modeling.encoding import Candidate


def plain_likelihoods(folder, pairs, limit=300):
    """One text at a time, with the logits of every token."""
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)
    sums = []
    for context, continuation in pairs:
        whole = tokenizer.encode(context + continuation)
        count, tokens = len(whole) - len(tokenizer.encode(context)), torch.tensor(whole[-limit - 1 :])
        with torch.no_grad():
            each = model(tokens[None, :-1]).logits[0].log_softmax(-1)[torch.arange(len(tokens) - 1), tokens[1:]]
        sums.append(each[-count:].sum().item())
    return np.array(sums)


def asked(item, shots=""):
    return [(f"{shots}Question: {item['question']}\nAnswer:", f" {answer}") for answer in item["answers"]]


def likelihoods(run):
    return run.tables["eval_probabilities"]["log_likelihood"].to_numpy()


@pytest.mark.parametrize("family", CAUSAL_FAMILIES)
def test_a_causal_models_scores_are_those_of_each_text_alone(family, causal):
    dev, run = sample_questions(), run_tasks("sample", causal(family))
    expected = plain_likelihoods(causal(family), [pair for item in dev for pair in asked(item)])
    assert likelihoods(run) == pytest.approx(expected, abs=2e-4)
    by_item, lengths = expected.reshape(-1, 3), [[len(answer) for answer in item["answers"]] for item in dev]
    results = run.results["tasks"]["sample"]
    assert results["eval_accuracy"] == np.mean(by_item.argmax(1) == dev["label"][:])
    assert results["eval_accuracy_norm"] == np.mean((by_item / lengths).argmax(1) == dev["label"][:])
    assert (results["eval_samples"], results["eval_chance"]) == (16, pytest.approx(1 / 3))
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(causal(family)),
        AutoTokenizer.from_pretrained(causal(family)),
    )
    assert most_packed_tokens(model.eval(), tokenizer, 300) == CAUSAL_FAMILIES[family][1]


def test_a_tree_holds_a_shared_start_once_and_no_last_token():
    tree = PrefixTree.of(
        [Candidate(tokens, [], 0, range(2, len(tokens))) for tokens in ([1, 2, 3, 4], [1, 2, 3, 5, 6], [1, 2, 7])]
    )
    assert (tree.tokens, tree.positions) == ([1, 2, 3, 5], [0, 1, 2, 3])


def test_shots_are_drawn_as_the_harness_draws_them(causal):
    train, random, pairs = list(sample_questions("train")), Random(1234), []
    for item in sample_questions().take(3):
        shots = "".join("".join(asked(shot)[shot["label"]]) + "\n\n" for shot in random.sample(train, 3)[:2])
        pairs += asked(item, shots)
    run = run_tasks("sample", causal(), num_fewshot=2, max_eval_samples=3)
    assert likelihoods(run) == pytest.approx(plain_likelihoods(causal(), pairs), abs=2e-4)


def test_an_item_is_never_its_own_shot(causal):
    one, other = sample_questions().take(2)
    run = run_tasks({"mine": sample_questions().take(2)}, causal(), num_fewshot=1)
    pairs = [p for a, b in ((one, other), (other, one)) for p in asked(a, "".join(asked(b)[b["label"]]) + "\n\n")]
    assert likelihoods(run) == pytest.approx(plain_likelihoods(causal(), pairs), abs=2e-4)


@pytest.mark.parametrize("family", ["gpt2", "bloom"])
def test_a_long_context_loses_its_start_and_is_counted(family, causal):
    run = run_tasks("sample", causal(family), max_seq_length=16, max_eval_samples=4)
    pairs = [pair for item in sample_questions().take(4) for pair in asked(item)]
    assert likelihoods(run) == pytest.approx(plain_likelihoods(causal(family), pairs, 16), abs=2e-4)
    assert run.results["tasks"]["sample"]["eval_cut"] == 4


def test_a_masked_model_is_scored_by_its_statements_pseudo_likelihood(encoder, tmp_path):
    torch.manual_seed(0)
    model = AutoModelForMaskedLM.from_config(AutoConfig.from_pretrained(encoder())).eval()
    tokenizer, item = AutoTokenizer.from_pretrained(encoder()), sample_questions()[0]
    expected = []
    for answer in item["answers"]:
        tokens, total = tokenizer.encode(f"{item['question']} {answer}"), 0
        for place in range(1, len(tokens) - 1):
            masked = torch.tensor([[*tokens[:place], tokenizer.mask_token_id, *tokens[place + 1 :]]])
            total += model(masked).logits[0, place].log_softmax(-1)[tokens[place]].item()
        expected.append((total, total / (len(tokens) - 2)))
    run = run_tasks({"sample": "sample", "claims": CLAIMS}, model, tokenizer=tokenizer, max_eval_samples=1)
    found = run.tables["eval_probabilities"][["log_likelihood", "log_likelihood_norm"]].to_numpy()
    assert found[:3] == pytest.approx(np.array(expected), abs=2e-4) and len(found) == 5
    assert run.results["scored_by"] == "pseudo-likelihood"
    with pytest.raises(InputError, match="takes no shots"):
        run_tasks("sample", model, tokenizer=tokenizer, num_fewshot=1)


@pytest.mark.parametrize(("is_fast", "dtype"), [(True, "bfloat16"), (False, "float32")])
def test_a_model_is_loaded_once_and_in_its_own_dtype_where_that_is_fast(is_fast, dtype, causal, tmp_path, monkeypatch):
    shutil.copytree(causal("llama"), tmp_path / "half")
    AutoModelForCausalLM.from_pretrained(causal("llama"), dtype=torch.bfloat16).save_pretrained(tmp_path / "half")
    expected, loads, load_as = likelihoods(run_tasks("sample", causal("llama"))), [], Pretrained.load_as
    monkeypatch.setattr("commonsense_lab.models.language_model.bf16_is_faster", lambda *_: is_fast)
    monkeypatch.setattr(Pretrained, "load_as", lambda *given: loads.append(given[2:]) or load_as(*given))
    run = run_tasks(["sample", "comve_a=sample"], tmp_path / "half", output_dir=tmp_path / "run")
    assert loads == [(getattr(torch, dtype),)] and run.results["settings"]["dtype"] == dtype
    assert likelihoods(run)[:48] == pytest.approx(expected, rel=0.05)
    assert "learning_rate" not in run.results["settings"] and 'do_eval</td><td data-name="value">True' in run.report


def test_a_stopped_evaluation_goes_on_from_its_task(causal, tmp_path, monkeypatch):
    tasks, score, sizes = ["sample", "comve_a=sample"], LikelihoodScorer.score_groups, []
    whole = run_tasks(tasks, causal())

    def stop_at_the_second(scorer, groups):
        sizes.append(len(groups))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return score(scorer, groups)

    monkeypatch.setattr(LikelihoodScorer, "score_groups", stop_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        run_tasks(tasks, causal(), output_dir=tmp_path / "run")
    shutil.copytree(tmp_path / "run", tmp_path / "other")
    resumed = run_tasks(tasks, causal(), output_dir=tmp_path / "run")
    assert sizes == [16, 40, 40, 40] and resumed.results["tasks"] == whole.results["tasks"]
    assert sorted(file.name for file in (tmp_path / "run").iterdir()) == sorted(
        [*resumed.results["files"], "results.json"]
    )
    run_tasks(tasks, causal("llama"), output_dir=tmp_path / "other")
    assert sizes[4:] == [16, 40, 40]  # another model takes nothing over


@pytest.mark.slow
@pytest.mark.parametrize("trains", [False, True])
def test_two_processes_give_the_scores_of_one(trains, causal, encoder, tmp_path, free_port):
    model, settings = (encoder(), {"do_train": True, "max_steps": 2}) if trains else (causal(), {})
    flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
    launcher = [
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        2,
        "--main_process_port",
        free_port,
    ]
    common = ["--model_name_or_path", model, "--tasks", "sample", "comve_b=sample", "--max_eval_samples", 7]
    python(*launcher, "run_tasks.py", *common, *flags, "--per_device_train_batch_size", 16, "--output_dir", tmp_path)
    alone = run_tasks(["sample", "comve_b=sample"], model, max_eval_samples=7, **settings)
    found = [float(row[3]) for row in csv_rows(tmp_path / "eval_probabilities.csv")[1:]]
    assert found == pytest.approx(alone.tables["eval_probabilities"]["probability"].tolist(), abs=1e-3)


def test_a_yaml_file_is_a_task_with_its_own_columns_and_prompt(causal, tmp_path):
    (tmp_path / "rows.csv").write_text("id;Goal;x;y;gold\n=1+1;Dry a {plate};a hose;a towel;2\n")
    lines = ["data: rows.csv", "columns: {question: Goal, answer1: x, answer2: y, label: gold}", "label_base: 1"]
    (tmp_path / "chores.yaml").write_text("\n".join([*lines, 'prompt: "To do: {Goal}. Use"']))
    run = run_tasks([tmp_path / "chores.yaml"], causal(), output_dir=tmp_path / "run")
    expected = plain_likelihoods(causal(), [("To do: Dry a {plate}. Use", text) for text in (" a hose", " a towel")])
    assert likelihoods(run) == pytest.approx(expected, abs=2e-4)
    assert run.results["tasks"]["chores"]["eval_accuracy"] == expected.argmax()
    assert "MCScript" not in run.report and ",=1+1" not in "".join(f.read_text() for f in run.output_dir.glob("*.csv"))


def test_one_table_is_trained_on_and_another_of_its_name_is_scored(encoder):
    run = run_tasks({"mine": CLAIMS[:2]}, encoder(), train_tasks={"mine": CLAIMS}, do_train=True, max_steps=1)
    assert [run.results["tasks"]["mine"][f"{split}_samples"] for split in ("train", "eval")] == [3, 2]


def test_items_without_labels_are_predicted_only_when_that_is_asked_for(causal):
    with pytest.raises(InputError, match=r"no dev or test items with labels.*--do_predict"):
        run_tasks({"mine": CLAIMS[["statement"]]}, causal())
    run = run_tasks({"mine": CLAIMS[["statement"]]}, causal(), do_predict=True)
    assert len(run.tables["predictions"]) == 3
    assert run.summary[0] == "Predicted 3 test items of mine, which have no labels." and "accuracy" not in run.tables


def test_seeds_are_compared_by_task(encoder, tmp_path):
    given = {"do_train": True, "max_steps": 1, "seeds": [1, 2], "output_dir": tmp_path}
    first, again = (run_tasks(["sample", "comve_b=sample"], encoder(), **given) for _ in range(2))
    assert (
        list(first.tables["dev_by_task"]) == ["config", "comve_b (16)", "sample (16)"]
        and first.summary == again.summary
    )


@pytest.mark.parametrize(
    ("flags", "files", "message"),
    [
        ("--tasks pikqa", {}, "Did you mean 'piqa'?"),
        ("", {}, "Name what to score with --tasks"),
        ("--tasks piqa=", {}, "names no data"),
        ("--tasks sample sample", {}, "Two tasks are named 'sample'"),
        ("--tasks piqa.csv", {"piqa.csv": "a"}, "Write piqa=PATH"),
        ("--tasks mine=nowhere.csv", {}, "No data at 'nowhere.csv'"),
        (
            "--tasks piqa=dev.jsonl",
            {"dev.jsonl": '{"goal":"a","sol1":"b","sol2":"c"}', "dev-labels.lst": "0\n1"},
            "2 labels",
        ),
        ("--tasks t.yaml", {"t.yaml": "learning_rate: 1"}, "A recipe goes to --config"),
        ("--tasks t.yaml", {"t.yaml": "data: sample\npromt: x"}, "Did you mean 'prompt'?"),
        ("--tasks t.yaml", {"t.yaml": "data: sample\nprompt: '{goal}'"}, "only these are filled in"),
        ("--tasks t.yaml", {"t.yaml": "data: sample\nstatement: '{question}'"}, "Put {answer} into it"),
        ("--tasks t.yaml", {"t.yaml": "data: sample\ncolumns: {label: gold}"}, "there is no column 'gold'"),
        ("--tasks sample --num_fewshot 40", {}, "has 32. Lower it"),
        ("--tasks sample --num_fewshot 1 --do_train", {}, "--num_fewshot is for a language model"),
        ("--tasks sample --do_predict", {}, "has no test split"),
        ("--tasks sample --int8", {}, "--int8 is for trained models"),
    ],
)
def test_bad_input_exits_with_the_cure_before_a_model_loads(
    flags, files, message, causal, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(sys, "argv", ["run_tasks.py", "--model_name_or_path", str(causal()), *flags.split()])
    monkeypatch.setattr(Pretrained, "load_as", lambda *_: pytest.fail("a model was loaded"))
    with pytest.raises(SystemExit, match="2"):
        script.main()
    assert message in capsys.readouterr().err and not (tmp_path / "runs").exists()


def test_an_encoder_without_a_language_model_head_is_refused(encoder):
    with pytest.raises(InputError, match=r"has no language-model head.*--do_train"):
        run_tasks("sample", encoder())


@pytest.mark.parametrize(("header", "train", "base"), [("A,B,C", 3, None), ("answer1,answer2,answer3", 0, 0)])
def test_another_splits_labels_settle_where_devs_count_from(header, train, base, causal, tmp_path):
    for name, label in (("train", train), ("dev", 1)):
        (tmp_path / f"{name}.csv").write_text(f"question,{header},label\nWhat?,tin,rice,wool,{label}\n")
    if base is None:
        with pytest.raises(InputError, match="add --label_base 1"):
            run_tasks({"mine": tmp_path}, causal())
    else:
        assert run_tasks({"mine": tmp_path}, causal()).tables["eval_choices"]["labelled"].tolist() == ["rice"]


def test_one_file_trains_and_one_is_scored_whatever_its_name(encoder, tmp_path, caplog):
    for name in ("statements", "test"):
        (tmp_path / f"{name}.csv").write_text('question,answer\n"Is ice\rcold?",yes\nCan fish read?,no\n', newline="")
    files = [tmp_path / "statements.csv", tmp_path / "test.csv"]
    run = run_tasks(
        files, encoder(), train_tasks=["statements"], do_train=True, max_steps=1, output_dir=tmp_path / "run"
    )
    assert run.tables["eval_choices"]["labelled"].tolist() == ["true", "false"]
    assert "statements.csv) is trained on, and has no items to score" in caplog.text
    assert len(csv_rows(tmp_path / "run/eval_choices.csv")) == 3


def test_a_known_tasks_dev_file_never_stands_in_for_its_training_set(encoder, tmp_path):
    (tmp_path / "valid.jsonl").write_text('{"goal": "a", "sol1": "b", "sol2": "c", "label": 0}')
    with pytest.raises(InputError, match="Could not load 'piqa' from the Hub"):
        run_tasks({"piqa": tmp_path / "valid.jsonl"}, encoder(), train_tasks=["piqa"], do_train=True)
