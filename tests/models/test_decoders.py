"""Decoders and T5's encoder train wherever an encoder does, and are scored as the stock classes would score them."""

import json
import shutil
from functools import partial

import pytest
import torch
from helpers import LLAMA, SHAPES, probabilities, sample_items, sample_questions
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    T5EncoderModel,
    TrainerCallback,
)

from commonsense_lab import InputError, load_pipeline, run_comve, run_mcscript, run_mend, run_probe, run_tasks, score
from commonsense_lab.jobs import mcscript

FAMILIES = ["gpt2", "llama", "qwen2", "t5"]
FEW = {"max_steps": 2, "learning_rate": 1e-2, "max_eval_samples": 4, "max_predict_samples": 6}
FEW |= {"max_train_samples": 16, "per_device_train_batch_size": 4}


def scores(run):
    return run.tables["probabilities"]["probability"].tolist()


@pytest.mark.grid
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("job", "kind", "settings"),
    [
        (run_comve, "statement", {}),
        (run_comve, "reasons", {"subtask": "b", "head": "hidden_states"}),
        (run_mcscript, "joint", {"pooling": "cls", "knowledge": ["triples=sample"]}),
    ],
)
def test_a_stored_model_scores_each_item_alone_as_its_run_did_in_batches(family, job, kind, settings, causal, tmp_path):
    run = job("sample", causal(family), output_dir=tmp_path, **FEW, **settings)
    stored = load_pipeline(tmp_path / "model")
    assert probabilities(stored, sample_items(kind).take(6)) == pytest.approx(scores(run), abs=1e-4)
    assert len(set(scores(run))) == len(scores(run))
    again = job("sample", tmp_path / "model", max_eval_samples=4, max_predict_samples=6)
    assert scores(again) == pytest.approx(scores(run), abs=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_the_supplied_padding_token_is_stored_and_serves_the_stock_classes(family, causal, tmp_path):
    assert AutoTokenizer.from_pretrained(causal(family)).pad_token is None
    run_comve("sample", causal(family), output_dir=tmp_path, **FEW)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "model")
    stock = AutoModelForSequenceClassification.from_pretrained(tmp_path / "model")
    texts = ["Fish swim.", "The kettle took three months to boil."]
    expected = stock(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(dim=1)[:, 0].tolist()
    assert [row["probability"] for row in score(tmp_path / "model", texts)] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("family", "stock_class"), [("llama", AutoModel), ("t5", T5EncoderModel)])
@pytest.mark.parametrize("side", ["left", "right"])
@torch.no_grad()
def test_the_hidden_state_head_reads_the_last_token(family, stock_class, side, causal):
    with torch.enable_grad():
        settings = {"head": "hidden_states", "do_train": True, "max_steps": 1, "learning_rate": 0}
        pipeline = run_comve("sample", causal(family), **settings).pipeline
    ours, stock, expected = pipeline.model, stock_class.from_pretrained(causal(family)), []
    texts = ["Fish swim.", "The kettle took three months to boil."]
    for text in texts:
        *_, lower, last = stock(
            **pipeline.tokenizer(text, return_tensors="pt"), output_hidden_states=True
        ).hidden_states
        normalised = [
            (state - state.mean()) / (state.var(correction=0) + 1e-5).sqrt() for state in (last[0, -1], lower[0, -1])
        ]
        expected.append(ours.classifier(torch.cat([ours.pooler(last[0, -1]).tanh(), *normalised])))
    batch = pipeline.tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")
    torch.testing.assert_close(ours(**batch).logits, torch.stack(expected), atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_a_mended_model_lends_its_head_to_the_next_trainer(family, causal, tmp_path, caplog):
    small = {"knowledge": ["triples=sample"], "max_attributes": 2, "controls": "none", "max_steps": 2}
    run_mend("sample", causal(family), output_dir=tmp_path, tasks=["sample"], max_facts=20, **small)
    texts = ["Fish swim.", "A kettle can read."]
    unchanged = {"max_steps": 1, "learning_rate": 0, "calibrate": False, "do_train": True}
    expected = pytest.approx([row["probability"] for row in score(tmp_path / "model", texts)], abs=1e-5)
    for job in (run_comve, run_tasks):
        tuned = job("sample", tmp_path / "model", **unchanged).pipeline
        assert [row["probability"] for row in score(tuned.model, texts, tokenizer=tuned.tokenizer)] == expected
    assert "another design" not in caplog.text


def test_t5_gives_the_same_whether_it_is_named_or_loaded_with_its_decoder(causal):
    loaded = AutoModelForSeq2SeqLM.from_pretrained(causal("t5"))
    assert scores(run_comve("sample", loaded, **FEW)) == scores(run_comve("sample", causal("t5"), **FEW))
    probes = [run_probe("sample", each, max_attributes=2).tables["attributes"] for each in (loaded, causal("t5"))]
    assert probes[0]["f1"].tolist() == probes[1]["f1"].tolist() and loaded.config.is_encoder_decoder


@pytest.mark.parametrize("job", [run_comve, run_mcscript, run_probe, partial(run_comve, system="zero_shot")])
def test_another_encoder_decoder_is_refused_with_a_cure(job, causal):
    with pytest.raises(InputError, match=r"only T5's encoder can stand alone|has no language-model head"):
        job("sample", causal("bart"))


class StopAfterSaving(TrainerCallback):
    def on_save(self, *args, **kwargs):
        raise KeyboardInterrupt


def test_a_model_whose_files_use_other_names_for_its_weights_resumes_with_all_of_them(causal, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(causal())
    config = AutoConfig.for_model("mixtral", vocab_size=len(tokenizer), num_local_experts=2, **SHAPES, **LLAMA)
    for part in (AutoModelForCausalLM.from_config(config), tokenizer):
        part.save_pretrained(tmp_path / "base")
    run = partial(run_comve, "sample", tmp_path / "base", save_steps=1, **FEW)
    with pytest.raises(KeyboardInterrupt):
        run(output_dir=tmp_path / "broken", callbacks=[StopAfterSaving()])
    stored = [
        load_file(run(output_dir=tmp_path / name).output_dir / "model/model.safetensors")
        for name in ("broken", "whole")
    ]
    torch.testing.assert_close(*stored, atol=0, rtol=0)


def test_a_run_that_fell_back_to_the_joint_layout_ends_in_it(encoder, tmp_path, monkeypatch):
    run = partial(run_mcscript, "sample", encoder("modernbert"), save_steps=1, **FEW)
    with monkeypatch.context() as as_released:
        as_released.setattr(mcscript, "can_share_passage", lambda config: False)
        unbroken = run()
        with pytest.raises(KeyboardInterrupt):
            run(output_dir=tmp_path, callbacks=[StopAfterSaving()])
    assert scores(run(output_dir=tmp_path)) == scores(unbroken)
    assert run(output_dir=tmp_path, overwrite=True).results["settings"]["layout"] == "shared"


def test_deberta_with_a_convolution_keeps_to_the_joint_layout(encoder, tmp_path):
    config = AutoConfig.from_pretrained(shutil.copytree(encoder("deberta-v2"), tmp_path / "base"))
    config.conv_kernel_size = 1
    AutoModel.from_config(config).save_pretrained(tmp_path / "base")
    run = run_mcscript({"train": sample_questions()}, tmp_path / "base", max_steps=1, output_dir=tmp_path / "run")
    assert json.loads((run.output_dir / "model/config.json").read_text())["commonsense"]["input_format"] == "joint"
