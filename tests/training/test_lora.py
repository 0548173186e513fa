"""LoRA, adapters as models, and the precision of the weights. peft's own loaders give the expected answers."""

import json
import shutil
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from helpers import VECTORS, probabilities, python, sample_items
from peft import (
    AutoPeftModelForSequenceClassification,
    LoraConfig,
    PromptTuningConfig,
    get_peft_model,
)
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, TrainerCallback

from commonsense_lab import InputError, load_pipeline, run_comve, run_mcscript, run_mend, run_probe, run_tasks, score
from commonsense_lab.runs.digests import _tensor_digest, digest

LORA = {"lora_rank": 2, "max_steps": 3, "learning_rate": 1e-2, "max_eval_samples": 8, "max_predict_samples": 6}
LORA |= {"max_train_samples": 32, "per_device_train_batch_size": 4}
MENDING = {"knowledge": ["triples=sample"], "max_facts": 20, "max_attributes": 2, "controls": "none"}
TEXTS = ["Fish swim.", "The kettle took three months to boil."]


@pytest.fixture
def base(encoder, causal):
    return lambda family: (causal if family in ("gpt2", "llama", "t5") else encoder)(family)


def scores(run):
    return run.tables["probabilities"]["probability"].tolist()


def weights(folder):
    return load_file(folder / "model/model.safetensors")


@pytest.mark.grid
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("family", "job", "kind", "settings"),
    [
        ("bert", run_comve, "statement", {}),
        ("modernbert", run_comve, "statement", {}),
        ("gpt2", run_comve, "statement", {"gradient_checkpointing": True}),
        ("llama", run_comve, "statement", {"head": "hidden_states", "layer_decay": 0.5}),
        ("t5", run_comve, "statement", {}),
        ("roberta", run_mcscript, "shared", {"knowledge": ["triples=sample"]}),
    ],
)
def test_the_adapter_and_the_merged_model_are_one_model(family, job, kind, settings, dtype, base, tmp_path):
    run = job("sample", base(family), output_dir=tmp_path, dtype=dtype, **LORA, **settings)
    merged, from_adapter = (load_pipeline(tmp_path / name) for name in ("model", "adapter"))
    torch.testing.assert_close(from_adapter.model.state_dict(), merged.model.state_dict(), atol=0, rtol=0)
    assert {value.dtype for value in weights(tmp_path).values()} == {getattr(torch, dtype)}
    items, tolerance = sample_items(kind).take(6), 1e-4 if dtype == "float32" else 0.1
    assert probabilities(from_adapter, items) == pytest.approx(scores(run), abs=tolerance)
    trained = load_file(tmp_path / "adapter/adapter_model.safetensors")
    assert all(value.any() for name, value in trained.items() if "lora_B" in name)


def test_only_the_named_layers_and_the_head_change_and_by_the_adapters_rank(causal, tmp_path):
    run_comve("sample", causal("llama"), output_dir=tmp_path, lora_target_modules=["q_proj", "down_proj"], **LORA)
    before, after = load_file(causal("llama") / "model.safetensors"), weights(tmp_path)
    changes = {name: after[name] - before[name] for name in before.keys() & after.keys()}
    changed = {name: change for name, change in changes.items() if change.any()}
    assert {name.split(".")[-2] for name in changed} == {"q_proj", "down_proj"} and len(changed) == 4
    assert {int(torch.linalg.matrix_rank(change, rtol=1e-3)) for change in changed.values()} == {2}


@pytest.mark.parametrize("family", ["bert", "roberta", "llama"])
def test_peft_loads_the_adapter_with_its_calibrated_head(family, base, tmp_path):
    run_comve("sample", base(family), output_dir=tmp_path, **LORA)
    stock = AutoPeftModelForSequenceClassification.from_pretrained(tmp_path / "adapter")
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "adapter")
    expected = [stock(**tokenizer(text, return_tensors="pt")).logits.softmax(dim=1)[0, 0].item() for text in TEXTS]
    assert [row["probability"] for row in score(tmp_path / "model", TEXTS)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_merged_model_loads_without_peft(causal, tmp_path):
    run = run_comve("sample", causal("llama"), output_dir=tmp_path / "run", head="hidden_states", **LORA)
    script = f"""
import sys; sys.modules["peft"] = None
from transformers import pipeline
print(pipeline(model={str(tmp_path / "run/model")!r}, trust_remote_code=True)("Fish swim.")["score"])
"""
    printed = python("-c", script, cwd=tmp_path).stdout
    assert float(printed.split()[-1]) == pytest.approx(run.pipeline("Fish swim.")["score"], abs=1e-5)


@pytest.fixture
def others(causal, tmp_path):
    """Someone's adapter of a language model, as a folder and loaded, and the folder of that model merged by peft."""
    torch.manual_seed(0)
    settings = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False, r=2)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(causal("llama")), settings)
    adapted.save_pretrained(tmp_path / "adapter")
    for part in (deepcopy(adapted).merge_and_unload(), AutoTokenizer.from_pretrained(causal("llama"))):
        part.save_pretrained(tmp_path / "merged")
    return {"folder": tmp_path / "adapter", "loaded": adapted.eval(), "merged": tmp_path / "merged"}


JOBS = {
    "tasks": lambda model: run_tasks("sample", model, max_eval_samples=4).tables["eval_probabilities"]["probability"],
    "comve": lambda model: scores(run_comve("sample", model, **LORA)),
    "mcscript": lambda model: scores(
        run_mcscript("sample", model, max_steps=1, max_eval_samples=2, max_predict_samples=3)
    ),
    "probe": lambda model: run_probe("sample", model, max_attributes=2).tables["attributes"]["average_precision"],
    "reasons": lambda model: [
        run_comve("sample", model, subtask="c", max_steps=1, do_train=True).results["train_loss"]
    ],
    "mend": lambda model: [
        run_mend("sample", model, max_steps=1, **MENDING).results["after"]["attributes"]["average_precision"]
    ],
}


@pytest.mark.grid
@pytest.mark.parametrize("job", JOBS)
def test_every_job_takes_an_adapter_as_the_model_that_peft_merges(job, others, causal):
    before = {name: value.clone() for name, value in others["loaded"].state_dict().items()}
    found = {name: list(JOBS[job](model)) for name, model in others.items()}
    assert found["folder"] == pytest.approx(found["merged"], abs=1e-5) == found["loaded"]
    assert list(JOBS[job](causal("llama"))) != pytest.approx(found["merged"], abs=1e-5)
    torch.testing.assert_close(others["loaded"].state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize("settings", [LORA, {"dtype": "bfloat16", "max_steps": 2, "learning_rate": 0.1}])
def test_a_loaded_model_is_not_changed(settings, encoder):
    loaded = AutoModel.from_pretrained(encoder(), dtype=settings.get("dtype", "float32"))
    before = {name: value.clone() for name, value in loaded.state_dict().items()}
    run_comve("sample", loaded, frozen_layers=1, **settings)
    torch.testing.assert_close(loaded.state_dict(), before, atol=0, rtol=0)
    assert all(parameter.requires_grad for parameter in loaded.parameters())


class StopAtSave(TrainerCallback):
    def __init__(self, number):
        self.left = number

    def on_save(self, *args, **kwargs):
        self.left -= 1
        if not self.left:
            raise KeyboardInterrupt


@pytest.mark.grid
@pytest.mark.parametrize(
    ("settings", "saves", "adapters"),
    [
        ({"frozen_layers": 1, "lora_dropout": 0.2}, 2, [""]),
        ({"dtype": "bfloat16", "eval_strategy": "steps", "eval_steps": 1, "load_best_model_at_end": True}, 2, [""]),
        ({"folds": 2}, 5, ["fold-1", "fold-2"]),
    ],
)
def test_a_stopped_run_goes_on_from_its_adapter(settings, saves, adapters, encoder, tmp_path):
    run = partial(run_comve, "sample", encoder(), save_steps=1, **LORA, **settings)
    with pytest.raises(KeyboardInterrupt):
        run(output_dir=tmp_path / "broken", callbacks=[StopAtSave(saves)])
    checkpoint = next((tmp_path / "broken").rglob("checkpoint-2"))
    assert not (checkpoint / "model.safetensors").exists() and load_pipeline(checkpoint)(TEXTS[0])
    run(output_dir=tmp_path / "broken", callbacks=[StopAtSave(2)])  # one update is left
    run(output_dir=tmp_path / "whole")
    for file in ["model/model.safetensors", *(f"adapter/{name}/adapter_model.safetensors" for name in adapters)]:
        torch.testing.assert_close(*(load_file(tmp_path / name / file) for name in ("broken", "whole")), atol=0, rtol=0)


def test_a_mending_stores_its_adapter(causal, tmp_path):
    run = run_mend("sample", causal("llama"), output_dir=tmp_path, lora_rank=2, max_steps=2, **MENDING)
    assert run.results["settings"]["learning_rate"] == 3e-4
    assert list(score(tmp_path / "adapter", TEXTS)) == list(score(tmp_path / "model", TEXTS))


def test_an_adapter_belongs_to_the_model_beside_it(encoder, tmp_path):
    run = partial(run_comve, "sample", output_dir=tmp_path, overwrite=True)
    run(encoder(), **LORA)
    with pytest.raises(InputError, match=r"starts from .*adapter, and would replace it"):
        run(tmp_path / "adapter", do_train=True, **LORA)
    run(encoder(), max_steps=1)
    assert not (tmp_path / "adapter").exists()
    (tmp_path / "adapter").mkdir()
    run(encoder(), max_steps=1)
    with pytest.raises(InputError, match="adapter is yours"):
        run(encoder(), **LORA)


def test_an_adapter_is_refused_once_its_base_has_changed_or_gone(encoder, tmp_path):
    folder = shutil.copytree(encoder(), tmp_path / "base")
    run_comve("sample", folder, output_dir=tmp_path / "run", **LORA)
    changed = AutoModel.from_pretrained(encoder())
    changed.encoder.layer[1].output.dense.bias.data += 1e-3
    changed.save_pretrained(folder)
    with pytest.raises(InputError, match="does not have the weights that the adapter"):
        load_pipeline(tmp_path / "run/adapter")
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="is an adapter, and needs its base model"):
        load_pipeline(tmp_path / "run/adapter")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"base_model_name_or_path": None}, "names no base model"),
        ({"task_type": "FEATURE_EXTRACTION", "target_modules": ["q_proj"]}, "missing adapter keys"),
        ({"peft_type": "NOT_YET_KNOWN"}, "not one that this peft knows"),
        ({"base_model_name_or_path": "adapter"}, "leads back to itself"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(change, message, others, monkeypatch):
    file = others["folder"] / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    monkeypatch.chdir(others["folder"].parent)
    with pytest.raises(InputError, match=message):
        run_tasks("sample", others["folder"])


def test_an_adapter_that_cannot_be_merged_is_refused(causal, others):
    settings = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    with pytest.raises(InputError, match="adds learnt tokens"):
        run_tasks("sample", get_peft_model(AutoModelForCausalLM.from_pretrained(causal()), settings))
    with pytest.raises(InputError, match="has an adapter inside it"):
        run_tasks("sample", AutoModelForCausalLM.from_pretrained(others["folder"]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lora_rank": 4, "system": "svm"}, "--lora_rank is for a pretrained transformer"),
        ({"dtype": "bfloat16", "system": "han", "vectors": VECTORS}, "--dtype is for a pretrained transformer"),
        ({"lora_rank": 4, "system": "zero_shot"}, "this run trains nothing"),
        ({"lora_alpha": 4}, "Add --lora_rank"),
        ({"lora_rank": 0}, "at least 1"),
        ({"lora_rank": 4, "lora_target_modules": ["query", "q_proj"]}, "'q_proj'.*Choose among query, key, value"),
        ({"dtype": "float16"}, "float16 cannot be trained"),
        ({"attn_implementation": "someone/kernel"}, "must be one of"),
        ({"attn_implementation": "flex_attention", "head": "hidden_states"}, "Leave out --attn_implementation"),
    ],
)
def test_flags_that_do_not_fit_are_refused_before_any_work(settings, message, encoder, tmp_path):
    with pytest.raises(InputError, match=message):
        run_comve("sample", encoder(), output_dir=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_lora_keeps_the_stored_dtype_and_full_training_does_not(causal, tmp_path):
    half = shutil.copytree(causal("llama"), tmp_path / "half")
    AutoModelForCausalLM.from_pretrained(causal("llama"), dtype=torch.bfloat16).save_pretrained(half)
    adapted = run_comve("sample", half, output_dir=tmp_path / "lora", **LORA)
    again = run_comve("sample", tmp_path / "lora/model", max_eval_samples=8, max_predict_samples=6)
    assert adapted.pipeline.model.dtype == again.pipeline.model.dtype == torch.bfloat16
    assert again.results["eval_loss"] == adapted.results["eval_loss"] and scores(again) == scores(adapted)
    assert run_comve("sample", half, max_steps=1).pipeline.model.dtype == torch.float32


@pytest.mark.parametrize("settings", [{}, {"head": "hidden_states"}, {"lora_rank": 2}, {"subtask": "c"}])
def test_the_attention_kernel_is_passed_on(settings, causal):
    given = {"do_train": True, "max_steps": 1, "attn_implementation": "eager"}
    model = run_comve("sample", causal("llama"), **given, **settings).pipeline.model
    assert model.base_model.layers[0].self_attn.config._attn_implementation == "eager"


def test_hashing_in_parts_gives_the_hash_that_stored_runs_hold():
    for tensor in (torch.randn(1100, 1000).bfloat16().T, torch.tensor(3), torch.empty(0, 2)):
        assert _tensor_digest("name", tensor) == digest("name", np.asarray(tensor.float()))
