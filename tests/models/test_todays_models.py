"""Multimodal models, mixtures of experts and families without a stock classifier, against a plain pass."""

import numpy as np
import pytest
import torch
from datasets import Dataset
from helpers import (
    MULTIMODAL_FAMILIES,
    plain_likelihood,
    probabilities,
    sample_items,
    sample_questions,
    tiny_decoder,
    tiny_tokenizer,
)
from safetensors.torch import load_file
from transformers import AutoModelForImageTextToText, AutoTokenizer, pipeline

from commonsense_lab import InputError, load_pipeline, run_comve, run_mcscript, run_mend, run_probe, run_tasks
from commonsense_lab.evaluation.probe.features import SentenceEncoder, View
from commonsense_lab.knowledge.sentences import contextualize
from commonsense_lab.models.pretrained import Pretrained
from commonsense_lab.models.speedups.token_batches import BatchLimit
from commonsense_lab.models.writer import writer_around
from commonsense_lab.runs.cache import ArrayCache
from commonsense_lab.scorers.asking import Asker

OTHERS = {
    "mixtral": {"num_local_experts": 4, "output_router_logits": True},
    "llama4_text": {"head_dim": 16, "intermediate_size_mlp": 32, "num_local_experts": 2, "attention_chunk_size": 16},
    "falcon_h1": {f"mamba_{name}": 8 for name in ("d_head", "d_state", "chunk_size", "n_heads")} | {"mamba_d_ssm": 64},
    "granite": {},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}
FAMILIES = [*MULTIMODAL_FAMILIES, *OTHERS]
FEW = {"do_predict": True, "max_predict_samples": 4}
SHORT = FEW | {"do_train": True, "max_steps": 2, "learning_rate": 1e-3}
SHORT |= {"max_train_samples": 8, "per_device_train_batch_size": 4}
WAYS = {"full": {}, "lora": {"lora_rank": 2}}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """built(family) is a model, its tokenizer and their folder. As in Gemma 3, the last token has no embedding."""
    root, tokenizer, models = tmp_path_factory.mktemp("today"), tiny_tokenizer(), {}
    size = len(tokenizer)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<image_soft_token>"]})

    def build(family):
        if family not in models:
            models[family] = tiny_decoder(tokenizer, family, vocab_size=size, **OTHERS.get(family, {}))
            models[family].save_pretrained(root / family)
            tokenizer.save_pretrained(root / family)
        return models[family], AutoTokenizer.from_pretrained(root / family), root / family

    return build


@pytest.mark.grid
@pytest.mark.parametrize("family", FAMILIES)
def test_likelihoods_are_those_of_a_plain_pass(family, built):
    model, tokenizer, folder = built(family)
    items = [*sample_questions().select_columns(["question", "answers", "label"]).take(4)]
    items += [{"question": question, "answers": ["a", "no"], "label": 0} for question in ("So?", "<image_soft_token>")]
    expected = [
        plain_likelihood(
            model,
            tokenizer.encode(f"Question: {item['question']}\nAnswer:", split_special_tokens=True),
            tokenizer.encode(f" {answer}", add_special_tokens=False),
        )
        for item in items
        for answer in item["answers"]
    ]
    for given in ({"model": folder}, {"model": model, "tokenizer": tokenizer}):
        table = run_tasks({"mine": Dataset.from_list(items)}, **given).tables["eval_probabilities"]
        assert table["log_likelihood"].tolist() == pytest.approx(expected, abs=5e-4)


@pytest.mark.grid
@pytest.mark.parametrize("family", FAMILIES)
def test_the_probe_reads_and_asks_as_a_plain_pass_does(family, built):
    (model, tokenizer, folder), view = built(family), View("cls", 2)
    sentences, source = [contextualize(noun, "has legs") for noun in ("ox", "rocking chair")], Pretrained.open(folder)
    with torch.no_grad():
        rows = [torch.tensor([tokenizer.encode(each.text)]) for each in sentences]
        states = [model.model(input_ids=row).last_hidden_state[0, -1] for row in rows]
    read = SentenceEncoder(source.encoder, source.tokenizer, BatchLimit(), False, ArrayCache(False))
    assert read(sentences, [view])[view] == pytest.approx(np.stack(states), abs=1e-4)
    legs = tokenizer.encode(" legs", add_special_tokens=False)
    expected = [plain_likelihood(model, tokenizer.encode(each.text.removesuffix(" legs.")), legs) for each in sentences]
    assert Asker(source, BatchLimit(), ArrayCache(False))(sentences) == pytest.approx(expected, abs=5e-4)
    table = run_probe("sample", folder, method="both", layers=["1"], max_attributes=1, cache=False).tables["attributes"]
    assert table["random_weights_f1"].between(0, 1).sum() == 3


@pytest.mark.grid
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_scorer_is_the_text_model_under_a_head_and_reloads(family, way, built, tmp_path):
    model, tokenizer, folder = built(family)
    run = run_comve("sample", folder, output_dir=tmp_path, **SHORT | WAYS[way] | {"learning_rate": 1e-7})
    items, found = sample_items("statement").to_list()[:4], run.tables["probabilities"]["probability"].tolist()
    for stored in ["model", *["adapter"] * (way == "lora")]:
        scorer = load_pipeline(tmp_path / stored)
        assert probabilities(scorer, items) == pytest.approx(found, abs=1e-4)
    with torch.no_grad():  # at that rate, the weights have hardly moved
        ids = torch.tensor([tokenizer.encode(items[0]["statements"][0])])
        assert scorer.model.base_model(input_ids=ids)[0] == pytest.approx(model.model(input_ids=ids)[0], abs=1e-2)
    assert not [name for name in load_file(tmp_path / "model/model.safetensors") if "vis" in name]
    stock = pipeline(model=str(tmp_path / "model"), trust_remote_code=True)
    assert probabilities(stock, items) == pytest.approx(found, abs=1e-4)


@pytest.mark.grid
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("family", FAMILIES)
def test_an_explainer_learns_in_its_text_model_alone_and_reloads(family, way, built, tmp_path):
    (model, _, folder), settings = built(family), {"subtask": "c", "max_new_tokens": 4, "num_beams": 1}
    run = run_comve("sample", folder, output_dir=tmp_path, **SHORT | WAYS[way] | settings)
    statements, reasons = (run.tables["reasons"][name].tolist() for name in ("statement", "reason"))
    stock = pipeline(model=str(tmp_path / "model"), trust_remote_code=True)
    for explain in [stock, *(load_pipeline(tmp_path / name) for name in ["model", *["adapter"] * (way == "lora")])]:
        assert [each["reason"] for each in explain(statements)] == reasons
    before = model.state_dict()
    changed = [
        name for name, value in stock.model.state_dict().items() if name not in before or not value.equal(before[name])
    ]
    assert changed and not [name for name in changed if "vis" in name or "projector" in name]


def test_a_multimodal_model_that_was_handed_in_whole_reloads_as_an_explainer(built, tmp_path):
    model = AutoModelForImageTextToText.from_pretrained(built("qwen3_5")[2])
    run = run_comve("sample", model, subtask="c", max_new_tokens=4, lora_rank=2, output_dir=tmp_path, **SHORT)
    statements, reasons = (run.tables["reasons"][name].tolist() for name in ("statement", "reason"))
    for stored in ("model", "adapter"):
        assert [each["reason"] for each in load_pipeline(tmp_path / stored)(statements)] == reasons


@pytest.mark.parametrize("family", MULTIMODAL_FAMILIES)
def test_every_weight_that_a_writer_trains_gets_a_gradient(family, built):
    source = Pretrained.open(built(family)[2])
    source.writes = True
    model = writer_around(source).train()
    model(input_ids=torch.tensor([[5, 6, 7]])).logits.sum().backward()
    assert all(weight.requires_grad == (weight.grad is not None) for weight in model.parameters())


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_the_other_jobs_take_them_too(family, built, tmp_path):
    folder, items = built(family)[2], sample_items("joint").to_list()[:4]
    run = run_mcscript("sample", folder, output_dir=tmp_path / "read", frozen_layers=1, **SHORT)
    found = run.tables["probabilities"]["probability"].tolist()
    assert probabilities(load_pipeline(tmp_path / "read/model"), items) == pytest.approx(found, abs=1e-4)
    prompted = run_comve("sample", folder, subtask="c", system="zero_shot", max_new_tokens=3, **FEW)
    assert len(prompted.tables["reasons"]) == 4
    mending = {
        "knowledge": ["triples=sample"],
        "tasks": ["sample"],
        "max_attributes": 2,
        "max_steps": 2,
        "lora_rank": 2,
    }
    run_mend("sample", folder, output_dir=tmp_path / "mend", **mending)
    merged, adapter = (load_pipeline(tmp_path / "mend" / name) for name in ("model", "adapter"))
    assert probabilities(merged, ["Fish swim."]) == pytest.approx(probabilities(adapter, ["Fish swim."]), abs=1e-4)


@pytest.mark.parametrize("added", [{"pad_token": "[PAD]"}, ["zeppelin"]])
def test_a_token_that_may_be_read_needs_an_embedding(added):
    tokenizer = tiny_tokenizer()
    model = tiny_decoder(tokenizer)
    (tokenizer.add_special_tokens if isinstance(added, dict) else tokenizer.add_tokens)(added)
    with pytest.raises(InputError, match="resize_token_embeddings"):
        run_tasks("sample", model, tokenizer=tokenizer)
