"""`evaluate` puts any scorer to a task, with no Trainer and no output folder."""

import re
from inspect import signature

import numpy as np
import pytest
import torch
from helpers import CLAIMS, python, sample_questions
from pandas import DataFrame
from scipy.stats import binomtest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import commonsense_lab as lab
from commonsense_lab.evaluation.suite import categories_by_task


class Prefers:
    def __init__(self, value):
        self.value = value

    def score(self, items):
        return lab.Scores.from_logits([self.value(answer) for answer in item["answers"]] for item in items)


def earned(value):
    rows = [(list(map(value, item["answers"])), item["label"]) for item in sample_questions()]
    return np.array([(values[label] == max(values)) / values.count(max(values)) for values, label in rows])


def test_a_users_own_class_is_a_scorer_and_results_are_tested_in_pairs():
    long, short = (lab.evaluate(Prefers(value), "sample") for value in (len, lambda text: -len(text)))
    assert long.rows["correct"].tolist() == pytest.approx(earned(len).tolist())
    assert long.figures["accuracy"] == pytest.approx(earned(len).mean()) and "Accuracy on 16 items" in repr(long)
    found = long.against(short)
    assert found.difference == pytest.approx(np.mean(earned(len) - earned(lambda text: -len(text))))
    assert found.low < found.difference < found.high and found.items == 16
    assert long.against(lab.evaluate(Prefers(len), "sample", max_items=5)).items == 5
    with pytest.raises(lab.InputError, match="share no item"):
        long.against(lab.evaluate(Prefers(len), CLAIMS))


@pytest.mark.parametrize("kind", ["causal", "masked", "t5", "statement", "reasons", "shared"])
def test_it_gives_the_results_of_run_tasks(kind, causal, masked, trained):
    language_models = {"causal": causal, "masked": lambda: masked, "t5": lambda: causal("t5")}
    model = language_models[kind]() if kind in language_models else trained(kind).output_dir / "model"
    run, result = lab.run_tasks("sample", model), lab.evaluate(lab.scorer_of(model), "sample")
    assert result.rows.equals(run.tables["eval_choices"])
    assert {f"eval_{name}": value for name, value in result.figures.items()}.items() <= run.results["tasks"][
        "sample"
    ].items()


@pytest.mark.parametrize("length", [None, 8])
def test_t5_scores_each_choice_as_a_plain_pass_does(length, causal):
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(causal("t5")), AutoTokenizer.from_pretrained(causal("t5"))
    result = lab.evaluate(lab.scorer_of(causal("t5"), **{"max_seq_length": length} if length else {}), "sample")
    for item, found in zip(sample_questions(), result.scores.log_likelihoods, strict=True):
        prompt = torch.tensor([tokenizer.encode(f"Question: {item['question']}\nAnswer:")[-(length or 0) :]])
        choices = [torch.tensor([tokenizer.encode(f" {text}", add_special_tokens=False)]) for text in item["answers"]]
        expected = [-model(prompt, labels=each).loss.item() * each.numel() for each in choices]
        assert found == pytest.approx(expected, abs=2e-4)
    assert result.figures["cut"] == (16 if length else 0)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([[1, 2]] * 3, "must return Scores"),
        (lab.Scores.from_logits([[1, 2]]), "1 rows of scores for 3 items"),
        (lab.Scores.from_logits([[1, 2, 3]] * 3), "It needs 2 numbers"),
        (lab.Scores.from_logits([[1, np.nan]] * 3), "It needs 2 numbers"),
    ],
)
def test_scores_that_do_not_fit_the_items_are_refused(scores, message):
    class Faulty:
        def score(self, items):
            return scores

    with pytest.raises(lab.InputError, match=message):
        lab.evaluate(Faulty(), CLAIMS)


def test_a_name_in_place_of_a_scorer_and_a_flag_of_training_are_refused(causal):
    with pytest.raises(lab.InputError, match=r"scorer_of\(model\)"):
        lab.evaluate("gpt2", "sample")
    with pytest.raises(lab.InputError, match="'learning_rate' is not a setting of a scorer"):
        lab.scorer_of(causal(), learning_rate=1)


@pytest.mark.parametrize("name", ["quiz.csv", "test.csv", "train.csv", "dev.csv"])
@pytest.mark.parametrize(("split", "scored"), [("dev", ["q1", "q3"]), ("test", ["q1", "q2", "q3"])])
def test_rows_without_a_label_are_named_and_the_others_are_measured(name, split, scored, tmp_path, caplog):
    rows = "q1,What boils water?,a kettle,a net,A\nq2,What cuts?,a pan,a knife,\nq3,What rolls?,a van,an anvil,A\n"
    (tmp_path / name).write_text(f"id,question,A,B,label\n{rows}")
    result = lab.evaluate(Prefers(len), tmp_path if name == f"{split}.csv" else tmp_path / name, split=split)
    assert result.rows["id"].tolist() == scored
    assert (result.figures["labelled"], result.figures["accuracy"]) == (2, 0.5)
    assert re.search(r"1 of the 3 items of .* have no label.*'q2'", caplog.text)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("bare/dev.csv", {}, 'predict test items with split="test"'),
        ("bare", {}, 'predict test items with split="test"'),
        ("bare", {"split": "test"}, r"has no test split\. A file's name"),
        ("sample", {"max_items": 0}, "max_items is 0"),
        ("sample", {"num_fewshot": 999}, "num_fewshot 999 .* Lower it, or add a train split"),
        ("max_eval_samples.csv", {}, r"max_eval_samples\.csv"),  # A user's own words stay as they are.
        ("recipe.yaml", {}, r"must describe a task, with at least the line `data: PATH`\.$"),
        (CLAIMS, {}, r"chooses among answers, .* true or false\. Leave that task out\.$"),
    ],
)
def test_a_refusal_advises_only_what_evaluate_takes(task, options, message, trained, tmp_path, monkeypatch):
    scorer = lab.scorer_of(trained("reasons").output_dir / "model")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/dev.csv").write_text("question,A,B\nWhat cuts?,a pan,a knife\n")
    (tmp_path / "recipe.yaml").write_text("seed: 1")
    with pytest.raises(lab.InputError, match=message) as refusal:
        lab.evaluate(scorer, task, **options)
    assert set(re.findall(r"--(\w+)", str(refusal.value))) <= signature(lab.evaluate).parameters.keys()


@pytest.mark.slow
def test_two_processes_share_the_items(causal, tmp_path, free_port):
    (tmp_path / "script.py").write_text(f"""
import os, numpy, commonsense_lab as lab
scorer, sizes = lab.scorer_of({str(causal())!r}), []
plain = scorer.log_likelihoods
scorer.log_likelihoods = lambda groups, advance: sizes.append(len(groups)) or plain(groups, advance)
scores = lab.evaluate(scorer, "sample").scores.log_likelihoods
assert sizes == [8], sizes
numpy.save({str(tmp_path)!r} + "/" + os.environ["RANK"], scores)
""")
    launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    python(*launcher, "--main_process_port", free_port, tmp_path / "script.py")
    alone = np.array(lab.evaluate(lab.scorer_of(causal()), "sample").scores.log_likelihoods)
    for rank in (0, 1):
        assert np.load(tmp_path / f"{rank}.npy") == pytest.approx(alone, abs=1e-4)


def test_questions_that_stand_and_fall_with_their_passage_count_as_one_in_an_interval():
    rows = [
        {"passage": f"Story {story}.", "question": f"What is {n}?", "answers": ["long", "no"], "label": int(story < 10)}
        for story in range(40)
        for n in range(5)
    ]
    table = DataFrame(rows).assign(category="all")
    result = lab.evaluate(Prefers(len), table)
    [by_category] = categories_by_task({"eval": result}).values()
    for found in (result.figures["accuracy_interval"], by_category.loc[0, ["low", "high"]].tolist()):
        assert found == pytest.approx(binomtest(30, 40).proportion_ci(method="wilson"), abs=0.003)
    apart = lab.evaluate(Prefers(len), table.assign(passage=[f"Story {n}." for n in table.index]))
    assert apart.figures["accuracy_interval"] == pytest.approx(binomtest(150, 200).proportion_ci(method="wilson"))
