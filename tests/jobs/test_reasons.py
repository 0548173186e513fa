"""ComVE's subtask C: its files, its BLEU, the models that write, and where a reason is shown."""

import math
import re
import shutil
import sys
from functools import partial

import numpy as np
import pytest
import torch
from helpers import csv_rows
from huggingface_hub import ModelCard
from pandas import DataFrame
from sacrebleu import corpus_bleu, corpus_chrf
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, TrainerCallback

from commonsense_lab import InputError, compare, load_comve, load_pipeline, push, run_comve, run_tasks, score
from commonsense_lab.__main__ import main
from commonsense_lab.evaluation.overlap import BLEU, bleu_statistics, chrf, copied_share, is_copy
from commonsense_lab.models.pipelines import explainer_pipeline

run_c = partial(run_comve, subtask="c")
SHORT = {"max_new_tokens": 6, "num_beams": 2, "max_eval_samples": 4}
TAUGHT = {
    "A fish drove the bus.": "A fish cannot hold the wheel of a bus.",
    "I drank a brick.": "Nobody can drink a thing that is solid.",
}
STOCK = {
    "gpt2": AutoModelForCausalLM,
    "llama": AutoModelForCausalLM,
    "t5": AutoModelForSeq2SeqLM,
    "bart": AutoModelForSeq2SeqLM,
}


def bleu(texts, references):
    return float(BLEU.of(bleu_statistics(texts, references)))


@pytest.fixture(scope="module")
def explainer(causal, tmp_path_factory):
    """explainer(family) is a run whose model has learnt the reasons in TAUGHT by heart."""
    root, runs = tmp_path_factory.mktemp("explainers"), {}
    table = DataFrame({"statement": list(TAUGHT), "reason": list(TAUGHT.values())})

    def run(family="gpt2"):
        if family not in runs:
            settings = {"max_steps": 100, "learning_rate": 1e-2, "max_new_tokens": 30, "output_dir": root / family}
            runs[family] = run_c({"train": table, "test": table}, causal(family), **settings)
        return runs[family]

    return run


def test_bleu_by_hand():
    # All words match, as do 3 of 4 pairs, 2 of 3 triples and 1 of 2 runs of four. Case counts.
    assert bleu(["a b c d e"], [["a b c d", "e E"]]) == pytest.approx((3 / 4 * 2 / 3 * 1 / 2) ** 0.25)
    assert bleu(["a b c d"], [["A b c d"]]) == bleu([""], [["a b c d"]]) == 0
    # The shortest reference sets the penalty, and not the closest.
    assert bleu(["a b c d e f"], [["a b c d e f g", "x"]]) == 1
    assert bleu(["a b c d"], [["a b c d e f"]]) == pytest.approx(math.exp(1 - 6 / 4))


def test_bleu_and_chrf_are_sacrebleus_where_no_text_is_too_short():
    items = load_comve("sample", "c")["train"]
    texts = [f"{item['statement']} {item['references'][0]} a a" for item in items]
    references, streams = items["references"][:], list(zip(*items["references"], strict=True))
    assert bleu(texts, references) == pytest.approx(
        corpus_bleu(texts, streams, tokenize="none", smooth_method="none").score / 100
    )
    assert chrf(texts, references) == pytest.approx(corpus_chrf(texts, streams).score / 100)
    assert chrf(["a cat", "a dog"], [["a cat"], ["no", "a dog"]]) == 1


def test_references_follow_their_numbers_and_not_the_columns_order():
    table = DataFrame({"reason10": ["c"], "reason2": ["b"], "statement": ["Fish read."], "reason1": ["a"]})
    assert load_comve({"train": table}, "c")["train"]["references"][0] == ["a", "b", "c"]


def test_what_counts_as_copied():
    assert is_copy("he drinks apple", "He drinks apple.") and not is_copy("He drinks no apple.", "He drinks apple.")
    assert copied_share("Apple, apple is solid.", "He drinks apple.") == 1 / 4 and copied_share("", "Fish.") == 0


@pytest.mark.parametrize(
    "files",
    [
        {
            "x.csv": "id,FalseSent\n7,Fish read.\n8,Ice burns.\n",
            "x_answers.csv": "7.0,No eyes.,,No books.\n8,Cold.,,\n",
        },
        {"x.csv": "id,statement,reason1,reason2\n7,Fish read.,No eyes.,No books.\n8,Ice burns.,,Cold.\n"},
        {
            "x.csv": "id,text\n7,Fish read.\n8,Ice burns.\n",
            "x_answers.csv": "id,reference1,reference2\n8,Cold.,\n7,No eyes.,No books.\n",
        },
        {
            "x.jsonl": '{"id": 7, "statement": "Fish read.", "references": ["No eyes.", "No books."]}\n'
            '{"id": 8, "statement": "Ice burns.", "references": ["Cold."]}\n'
        },
    ],
)
def test_every_layout_gives_the_same_items(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    expected = {
        "id": ["7", "8"],
        "statement": ["Fish read.", "Ice burns."],
        "references": [["No eyes.", "No books."], ["Cold."]],
    }
    for source in (tmp_path, tmp_path / next(iter(files))):
        assert (
            load_comve(source, "c")["train"].to_dict()
            == expected
            == load_comve(load_comve(source, "c"), "c")["train"].to_dict()
        )


@pytest.mark.parametrize(
    ("items", "answers", "message"),
    [
        ("id,FalseSent\n1,A\n2,B\n", "1,x,y,z\n", "lacks answers to 1 items"),
        ("id,FalseSent\n1,A\n", "1,x,y,z\n2,x,y,z\n", "'2' is not in"),
        ("id,FalseSent\n1,A\n", "1,x,y,z\n1,x,y,z\n", "answered twice"),
        ("id,FalseSent\n1,A\n1,B\n", None, "stands twice"),
        ("id,FalseSent,reason\n1,A,w\n", "1,x,y,z\n", "differs from that in"),
        ("id,FalseSent,OptionA,OptionB\n1,A,x,y\n", None, "a table of subtask B"),
    ],
)
def test_files_that_do_not_fit_are_refused(items, answers, message, tmp_path):
    (tmp_path / "x.csv").write_text(items)
    if answers:
        (tmp_path / "x_answers.csv").write_text(answers)
    with pytest.raises(InputError, match=message):
        load_comve(tmp_path, "c")


@pytest.mark.parametrize("family", STOCK)
def test_the_loss_is_the_stock_models_own_on_all_three_reasons(family, causal):
    items = load_comve("sample", "c")["train"].take(3)
    run = run_c(
        {"train": items}, causal(family), max_steps=1, per_device_train_batch_size=2, gradient_accumulation_steps=2
    )
    tokenizer, stock, expected = (
        AutoTokenizer.from_pretrained(causal(family)),
        STOCK[family].from_pretrained(causal(family)),
        [],
    )
    for item in items:
        total = count = 0
        for reason in item["references"]:
            if stock.config.is_encoder_decoder:
                read, target = (
                    tokenizer.encode(f"Why is this against common sense? {item['statement']}"),
                    tokenizer.encode(reason),
                )
                labels = target
            else:
                prompt = tokenizer.encode(f"{item['statement']} This makes no sense, because:")
                target = [*tokenizer.encode(f" {reason}"), tokenizer.eos_token_id]
                read, labels = prompt + target, [-100] * len(prompt) + target
            total += stock(torch.tensor([read]), labels=torch.tensor([labels])).loss.item() * len(target)
            count += len(target)
        expected.append(total / count)
    assert run.results["train_loss"] == pytest.approx(np.mean(expected), abs=1e-4)


@pytest.mark.grid
@pytest.mark.parametrize("family", STOCK)
def test_a_model_writes_what_it_was_taught_and_the_stock_classes_write_the_same(family, explainer, capsys):
    run = explainer(family)
    assert csv_rows(run.output_dir / "predictions.csv") == [[str(n), text] for n, text in enumerate(TAUGHT.values())]
    assert run.results["test_bleu"] == run.results["test_chrf"] == 1 and run.results["test_copies"] == 0
    assert run.results["test_copy_baseline_bleu"] == 0 and "Copying the statement" in run.report
    card = ModelCard.load(run.output_dir / "model/README.md")
    assert {result.metric_type: result.metric_value for result in card.data.eval_results}["bleu"] == 1
    snippet = re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1].replace(
        '"."', repr(str(run.output_dir / "model"))
    )
    capsys.readouterr()
    exec(snippet.replace("She stirred her tea with a ladder.", "I drank a brick."), {})
    assert capsys.readouterr().out.strip() == TAUGHT["I drank a brick."]


@pytest.mark.parametrize("family", ["llama", "t5"])
@pytest.mark.parametrize("beams", [1, 3])
def test_a_prompted_model_writes_in_batches_what_it_writes_alone(family, beams, causal):
    run = run_c(
        "sample",
        causal(family),
        system="zero_shot",
        do_predict=True,
        num_beams=beams,
        max_new_tokens=5,
        prompt="Q: {statement} {A}:",
    )
    tokenizer, stock = AutoTokenizer.from_pretrained(causal(family)), STOCK[family].from_pretrained(causal(family))
    expected = []
    for statement in load_comve("sample", "c")["test"]["statement"]:
        ids = tokenizer(f"Q: {statement} {{A}}:", return_tensors="pt").input_ids
        written = stock.generate(ids, num_beams=beams, max_new_tokens=5, min_new_tokens=1)[0]
        text = tokenizer.decode(written if family == "t5" else written[ids.shape[1] :], skip_special_tokens=True)
        expected.append(" ".join(text.strip().partition("\n")[0].split()))
    assert run.tables["predictions"]["prediction"].tolist() == expected and len(set(expected)) > 1


def test_a_chat_model_is_prompted_in_its_template_and_a_long_statement_loses_only_its_end(causal):
    tokenizer = AutoTokenizer.from_pretrained(causal("llama"))
    tokenizer.chat_template = "user: {{ messages[0].content }}{{ ' bot:' if add_generation_prompt }}"
    table = DataFrame({"statement": ["Fish read.", "Fish read " * 5000]})
    run = run_c(table, causal("llama"), tokenizer=tokenizer, system="zero_shot", max_seq_length=40, max_new_tokens=3)
    (whole, _), (tokens, cut) = map(run.pipeline.prompter, table["statement"])
    assert tokenizer.decode(whole) == "user: Why is this against common sense? Fish read. bot:"
    assert cut and len(tokens) == 40 and re.fullmatch(r"user: Why .* Fish read .* bot:", tokenizer.decode(tokens))
    assert run.results["test_cut"] == 1 and "test_bleu" not in run.results


def test_a_finished_model_is_scored_as_it_was_trained_with_no_flag(explainer):
    table = DataFrame({"statement": list(TAUGHT), "reason": list(TAUGHT.values())})
    for settings in ({}, {"subtask": "c", "system": "zero_shot"}):
        run = run_comve(table, explainer().output_dir / "model", **settings)
        assert run.results["splits"] == ["test"] and run.results["test_bleu"] == 1
        assert run.results["generation"] == explainer().results["generation"]
    with pytest.raises(InputError, match="was trained with --prompt"):
        run_comve(table, explainer().output_dir / "model", prompt="Why? {statement}")
    assert run_tasks("sample", explainer().output_dir / "model").results["scored_by"] == "likelihood"


class StopAfterSaving(TrainerCallback):
    def on_save(self, *args, **kwargs):
        raise KeyboardInterrupt


@pytest.mark.grid
@pytest.mark.parametrize(
    ("family", "own"),
    [("t5", {}), ("gpt2", {"attention_dropout": 0.3}), ("t5", {"lora_rank": 2}), ("llama", {"lora_rank": 2})],
)
def test_a_stopped_run_goes_on_to_the_same_model(family, own, causal, tmp_path):
    settings = {"max_steps": 3, "save_steps": 1, "learning_rate": 1e-2, "eval_strategy": "steps", "eval_steps": 1}
    settings |= {"per_device_train_batch_size": 4, "max_predict_samples": 6}
    run = partial(run_c, "sample", causal(family), **SHORT, **settings, **own)
    with pytest.raises(KeyboardInterrupt):
        run(output_dir=tmp_path / "broken", callbacks=[StopAfterSaving()])
    runs = [run(output_dir=tmp_path / name) for name in ("broken", "whole")]
    torch.testing.assert_close(
        *(load_file(each.output_dir / "model/model.safetensors") for each in runs), atol=0, rtol=0
    )
    statements, written = runs[0].tables["reasons"]["statement"], runs[0].tables["reasons"]["reason"].tolist()
    for folder in ("model", "adapter") if "lora_rank" in own else ["model"]:
        assert [output["reason"] for output in load_pipeline(tmp_path / "broken" / folder)(statements)] == written


def test_the_judge_sets_each_reason_against_its_items_wrong_ones(causal, trained):
    judge = trained("reasons")
    run = run_c("sample", causal("t5"), system="zero_shot", do_predict=True, judge=judge.output_dir / "model", **SHORT)
    wins = []
    for item, reason in zip(load_comve("sample", "b")["test"], run.tables["reasons"]["reason"], strict=True):
        item["reasons"][item["label"]] = reason
        wins.append(bool(reason) and judge.pipeline(item)["label"] == item["label"])
    assert run.results["test_judge_prefers"] == np.mean(wins)
    # The sample's first reference is subtask B's right reason.
    assert run.results["test_judge_prefers_reference"] == judge.results["test_accuracy"]
    assert "A model's judgement, not a person's" in run.summary[-1]


def test_runs_are_compared_by_bleu(explainer, causal, tmp_path):
    table = DataFrame({"statement": list(TAUGHT) * 4, "reason": list(TAUGHT.values()) * 4})
    (tmp_path / "prompted.yaml").write_text(f"model_name_or_path: {causal()}\nsystem: zero_shot\nmax_new_tokens: 4\n")
    (tmp_path / "taught.yaml").write_text(f"model_name_or_path: {explainer().output_dir / 'model'}\n")
    configs = [tmp_path / "prompted.yaml", tmp_path / "taught.yaml"]
    for _ in ("made", "found again"):
        run = run_c(table, compare=configs, output_dir=tmp_path / "both")
        assert run.tables["comparison"]["bleu"].tolist() == [0, 1] and "Copying the statement" in run.summary[-1]
    stored = compare([tmp_path / "both" / name / "seed-42" for name in ("prompted", "taught")])
    [row] = stored.results["comparison"]
    assert (row["first"], row["bleu"], row["low"], len(stored.tables["changed"])) == (0, 1, 1, 8)


def test_a_statement_gets_a_verdict_and_if_it_is_nonsense_a_reason(explainer, trained, monkeypatch, capsys):
    scorer, writer = (run.output_dir / "model" for run in (trained("statement"), explainer()))
    texts = [text for pair in load_comve("sample")["test"]["statements"][:10] for text in pair]
    rows = list(score(scorer, [*texts, ""], explainer=writer))
    expected = [
        explainer().pipeline(row["statement"])["reason"] if row["probability"] < 0.5 else None for row in rows[:-1]
    ]
    assert [row["reason"] for row in rows] == [*expected, None] and None in expected and any(expected)

    def tried(*words):
        monkeypatch.setattr(sys, "argv", ["commonsense-lab", "try", *map(str, words)])
        main()
        return capsys.readouterr().out

    for row in (min(rows[:-1], key=lambda row: row["probability"]), max(rows[:-1], key=lambda row: row["probability"])):
        printed = tried(scorer, row["statement"], "--explainer", writer)
        assert printed.endswith(f": {row['reason']}\n") if row["reason"] else "makes no sense" not in printed
    least = min(score(scorer, list(TAUGHT)), key=lambda row: row["probability"])["statement"]
    assert tried(scorer, *TAUGHT, "--explainer", writer).endswith(f": {TAUGHT[least]}\n")
    assert tried(writer, *TAUGHT).splitlines() == list(TAUGHT.values())


def test_an_explainer_and_a_scorer_cannot_stand_in_for_each_other(explainer, trained):
    scorer, of_b, writer = (run.output_dir / "model" for run in (trained("statement"), trained("reasons"), explainer()))
    for model, given, message in (
        (writer, None, "Give it as --explainer"),
        (scorer, scorer, "not trained to explain"),
        (of_b, writer, "cannot score one alone"),
    ):
        with pytest.raises(InputError, match=message):
            score(model, ["Fish read."], explainer=given)
    with pytest.raises(InputError, match="tells sense from nonsense"):
        explainer_pipeline(str(writer), str(of_b))


def test_a_pushed_model_writes_from_the_hub(explainer, hub, tmp_path):
    push(shutil.copytree(explainer().output_dir, tmp_path / "run"), "me/why")
    assert load_pipeline("me/why")("I drank a brick.")["reason"] == TAUGHT["I drank a brick."]


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("bert", {}, "is an encoder, and cannot write.*flan-t5"),
        ("bert", {"system": "zero_shot"}, "is an encoder, and cannot write"),
        ("classifier", {}, "was trained to choose"),
        ("t5", {"folds": 2}, "--folds is for the subtasks in which a model chooses"),
        ("t5", {"system": "svm"}, "cannot write a reason"),
        ("t5", {"prompt": "Why?"}, "must hold {statement} once"),
        ("t5", {"max_seq_length": 8}, "leaves no room for a statement"),
        ("t5", {"metric_for_best_model": "accuracy"}, "takes loss"),
        ("t5", {"judge": "classifier"}, "takes the model/ of run_comve.py --subtask b"),
        ("gpt2", {"max_new_tokens": 300}, "has room for 300 tokens"),
        ("gpt2", {"subtask": "a", "num_beams": 2}, "Add --subtask c"),
        ("gpt2", {"data": {"train": DataFrame({"statement": ["Fish read."]})}}, "have no reason"),
    ],
)
def test_bad_input_is_refused_before_training(model, settings, message, encoder, causal, trained, tmp_path):
    models = {"bert": encoder(), "classifier": trained("statement").output_dir / "model"}
    settings = {"data": "sample", **settings} | ({"judge": models["classifier"]} if "judge" in settings else {})
    with pytest.raises(InputError, match=message):
        run_c(model=models.get(model) or causal(model), output_dir=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()
