"""Offloaded and quantized weights. The plain run, on weights that the test rounds itself, gives the expected scores."""

import gc
import json
import shutil
import tempfile
from functools import partial

import pytest
import torch
from bitsandbytes.functional import dequantize_4bit, quantize_4bit
from bitsandbytes.nn import Linear4bit
from helpers import probabilities, sample_items, save_quantized, tiny_decoder, tiny_tokenizer
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    TrainerCallback,
)
from transformers.pytorch_utils import Conv1D

from commonsense_lab import InputError, load_pipeline, run_comve, run_mcscript, run_mend, run_tasks, score, scorer_of
from commonsense_lab.models.speedups.shared_prefixes import most_packed_tokens
from commonsense_lab.runs.digests import fingerprint

ON_DISK = {"device_map": "auto", "max_memory": ["cpu=1KB"]}
QLORA = {"load_in_4bit": True, "lora_rank": 2, "max_steps": 3, "learning_rate": 1e-2, "per_device_train_batch_size": 4}
FEW = {"max_eval_samples": 6, "max_predict_samples": 6}
TEXTS = ["Fish swim.", "The kettle took three months to boil."]
scored = partial(run_tasks, "sample", do_eval=True, max_eval_samples=4)


@pytest.fixture
def base(encoder, causal, masked):
    return lambda name: masked if name == "masked" else (encoder if "bert" in name else causal)(name)


def scores(run, table="eval_probabilities"):
    return run.tables[table].get("log_likelihood", run.tables[table]["probability"]).tolist()


def save_rounded(source, folder, auto_class=AutoModelForCausalLM, kind="nf4", part="base_model"):
    """Store in full precision what the linear layers hold in 4 bits."""
    model = auto_class.from_pretrained(source)
    for layer in model.get_submodule(part).modules():
        if isinstance(layer, torch.nn.Linear | Conv1D):
            weight = layer.weight.data.T if isinstance(layer, Conv1D) else layer.weight.data
            weight.copy_(dequantize_4bit(*quantize_4bit(weight.contiguous(), blocksize=64, quant_type=kind)))
    for each in (model, AutoTokenizer.from_pretrained(source)):
        each.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("name", "limit", "settings"),
    [
        ("gpt2", "1KB", {}),
        ("llama", "1KB", {"dtype": "bfloat16"}),
        ("llama", "400KB", {"answer_format": "letter"}),
        ("mamba", "1KB", {}),
        ("masked", "1KB", {}),
        ("t5", "1KB", {}),
    ],
)
def test_an_offloaded_language_model_is_the_plain_one(name, limit, settings, base):
    spread = scored(base(name), device_map="auto", max_memory=[f"cpu={limit}"], **settings)
    plain = scored(base(name), **settings)
    assert scores(spread) == pytest.approx(scores(plain), abs=1e-4)
    assert spread.results["identity"] == plain.results["identity"]  # which holds the hash of the weights
    assert spread.results["weights"]["bytes"].keys() == {"cpu", "offloaded"} and "weights" not in plain.results


@pytest.mark.parametrize("settings", [ON_DISK, {"load_in_4bit": True}])
def test_shared_beginnings_are_still_read_once(settings, causal):
    language_model = scorer_of(causal("llama"), **settings).language_model
    assert most_packed_tokens(language_model.model, language_model.tokenizer, 300) == 300


@pytest.mark.parametrize("name", ["llama", "t5"])
def test_an_offloaded_model_writes_the_same(name, base):
    writers = (scorer_of(base(name), answer_format="generate", max_new_tokens=5, **each) for each in (ON_DISK, {}))
    spread, plain = (writer.write(TEXTS) for writer in writers)
    assert spread == plain and all(reply.text for reply in plain)


@pytest.mark.grid
@pytest.mark.parametrize("kind", ["statement", "shared", "hidden-ensemble", "deberta-v2", "llama"])
def test_an_offloaded_classifier_is_the_plain_one(kind, trained, base, tmp_path):
    if kind == "hidden-ensemble":
        run = run_comve("sample", base("bert"), output_dir=tmp_path, folds=2, head="hidden_states", max_steps=1, **FEW)
    elif kind in ("deberta-v2", "llama"):
        run = run_comve("sample", base(kind), output_dir=tmp_path, max_steps=1, **FEW)
    else:
        run = trained(kind)
    spread, plain = (scored(run.output_dir / "model", **each) for each in (ON_DISK, {}))
    assert scores(spread) == pytest.approx(scores(plain), abs=1e-5) and spread.results["weights"]["bytes"]["offloaded"]
    spread.pipeline.save_pretrained(tmp_path / "again")
    assert scores(scored(tmp_path / "again")) == pytest.approx(scores(plain), abs=1e-5)


@pytest.mark.parametrize("settings", [ON_DISK, {"load_in_4bit": True}])
def test_other_weights_have_another_hash(settings, causal, tmp_path):
    other = AutoModelForCausalLM.from_pretrained(causal("llama"))
    other.model.layers[1].mlp.up_proj.weight.data *= 2  # In 4 bits, this changes the scales alone.
    other.save_pretrained(shutil.copytree(causal("llama"), tmp_path / "other"))
    folders = (causal("llama"), causal("llama"), tmp_path / "other")
    one, again, changed = (fingerprint(scorer_of(folder, **settings).language_model.model) for folder in folders)
    assert one == again != changed


def test_converted_weights_are_offloaded_to_a_folder_that_goes_with_the_model(tmp_path, monkeypatch):
    tokenizer = tiny_tokenizer()
    for each in (tokenizer, tiny_decoder(tokenizer, "mixtral", num_local_experts=2)):
        each.save_pretrained(tmp_path / "experts")
    assert scores(scored(tmp_path / "experts", **ON_DISK)) == pytest.approx(scores(scored(tmp_path / "experts")))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    scorer = scorer_of(tmp_path / "experts", **ON_DISK)
    assert list(tmp_path.glob("commonsense-offload-*/*"))
    del scorer
    gc.collect()
    assert not list(tmp_path.glob("commonsense-offload-*"))


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_4_bits_give_the_scores_of_the_rounded_weights(name, causal, tmp_path):
    expected = scores(scored(save_rounded(causal(name), tmp_path / "rounded")))
    assert scores(scored(causal(name))) != pytest.approx(expected, abs=1e-2)
    stored = save_quantized(causal(name), tmp_path / "stored", 4, bnb_4bit_quant_type="nf4")
    loaded = [AutoModelForCausalLM.from_pretrained(folder) for folder in (causal(name), stored)]
    before = list(map(fingerprint, loaded))
    for model in (causal(name), stored, *loaded):
        run = scored(model, load_in_4bit=model in (causal(name), loaded[0]))
        assert scores(run) == pytest.approx(expected, abs=1e-3) and run.results["weights"]["quantization"] == "nf4"
    assert list(map(fingerprint, loaded)) == before


def test_a_classifier_in_4_bits_keeps_its_head(trained, tmp_path):
    folder = trained("statement").output_dir / "model"
    rounded = save_rounded(folder, tmp_path, AutoModelForSequenceClassification, part="bert.encoder")
    run = scored(folder, load_in_4bit=True, device_map="auto")
    assert scores(run) == pytest.approx(scores(scored(rounded)), abs=1e-4)


@pytest.mark.parametrize("name", ["masked", "t5"])
def test_other_language_models_stay_near_in_4_bits(name, base):
    rounded, plain = (scores(scored(base(name), load_in_4bit=each)) for each in (True, False))
    assert rounded != plain and rounded == pytest.approx(plain, rel=0.15)


def test_a_model_in_4_bits_writes_as_its_rounded_weights_do(causal, tmp_path):
    write = partial(run_comve, "sample", subtask="c", system="zero_shot", max_new_tokens=4, num_beams=1, **FEW)
    ours, theirs = write(causal("llama"), load_in_4bit=True), write(save_rounded(causal("llama"), tmp_path))
    assert ours.pipeline(TEXTS) == theirs.pipeline(TEXTS) and ours.results["weights"]["quantization"] == "nf4"


def test_a_checkpoint_in_8_bits_is_known_as_causal_despite_its_outliers(causal, tmp_path):
    run = scored(save_quantized(causal("llama"), tmp_path, 8, llm_int8_threshold=2.0))
    assert scores(run) == pytest.approx(scores(scored(causal("llama"))), rel=0.05)
    assert run.results["weights"]["quantization"] == "int8"


def test_someones_adapter_of_a_quantized_base_is_not_rounded_away(causal, tmp_path):
    stored = save_quantized(causal("llama"), tmp_path / "stored", 4)
    torch.manual_seed(0)
    settings = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False, r=2)
    rounded = save_rounded(causal("llama"), tmp_path / "rounded", kind="fp4")
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(rounded), settings)
    expected = scores(scored(adapted.eval()))
    adapted.active_peft_config.base_model_name_or_path = str(stored)
    adapted.save_pretrained(tmp_path / "adapter")
    for flags in ({"load_in_4bit": True}, ON_DISK):
        assert scores(scored(tmp_path / "adapter", **flags)) == pytest.approx(expected, abs=1e-3)


class Watcher(TrainerCallback):
    def on_step_end(self, args, state, control, model, **kwargs):
        self.layers = sum(isinstance(each, Linear4bit) for each in model.modules())


@pytest.mark.grid
@pytest.mark.parametrize(
    ("name", "job", "kind", "settings"),
    [
        ("gpt2", run_comve, "statement", {"gradient_checkpointing": True}),
        ("llama", run_comve, "statement", {"head": "hidden_states", "dtype": "bfloat16"}),
        ("bert", run_comve, "statement", {"bf16": True, "lora_target_modules": ["query"]}),
        ("t5", run_comve, "statement", {}),
        ("roberta", run_mcscript, "shared", {"knowledge": ["triples=sample"]}),
    ],
)
def test_qlora_stores_the_model_whose_scores_it_reports(name, job, kind, settings, base, tmp_path):
    run = job("sample", base(name), output_dir=tmp_path, callbacks=[watcher := Watcher()], **QLORA, **FEW, **settings)
    assert watcher.layers >= 8 and run.results["weights"]["trained_over"] == "nf4"
    merged, from_adapter = (load_pipeline(tmp_path / name) for name in ("model", "adapter"))
    torch.testing.assert_close(from_adapter.model.state_dict(), merged.model.state_dict(), atol=0, rtol=0)
    expected = pytest.approx(scores(run, "probabilities"), abs=0.1 if "dtype" in settings else 1e-4)
    assert probabilities(merged, sample_items(kind).take(6)) == expected
    assert scores(job("sample", tmp_path / "model", load_in_4bit=True, **FEW), "probabilities") == expected
    assert json.loads((tmp_path / "adapter/commonsense_adapter.json").read_text())["format_version"] == 2


@pytest.mark.parametrize(("name", "settings"), [("gpt2", {}), ("llama", {"subtask": "c", "max_new_tokens": 4})])
def test_qlora_learns_what_lora_learns_on_the_rounded_weights(name, settings, causal, tmp_path):
    stored = save_quantized(causal(name), tmp_path / "stored", 4, bnb_4bit_quant_type="nf4")
    starts = {"lora": save_rounded(causal(name), tmp_path / "rounded"), "flag": causal(name), "checkpoint": stored}
    for way, start in starts.items():
        flags = QLORA | FEW | settings | {"load_in_4bit": way == "flag", "optim": "sgd", "learning_rate": 0.1}
        run_comve("sample", start, output_dir=tmp_path / way, **flags)
    expected = load_file(tmp_path / "lora/model/model.safetensors")
    for way in ("flag", "checkpoint"):
        torch.testing.assert_close(
            load_file(tmp_path / way / "model/model.safetensors"), expected, atol=1e-3, rtol=1e-3
        )
        both = (load_pipeline(tmp_path / way / folder).model.state_dict() for folder in ("model", "adapter"))
        torch.testing.assert_close(*both, atol=0, rtol=0)
    with pytest.raises(InputError, match="rounding it again would erase"):
        run_comve("sample", tmp_path / "flag/model", do_train=True, **QLORA)


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantized_encoder_without_a_pooler_is_trained(bits, masked, tmp_path):
    stored = save_quantized(masked, tmp_path / "stored", bits, AutoModelForMaskedLM)
    run = partial(run_comve, "sample", lora_rank=2, max_steps=1, **FEW)
    by_name, loaded = run(stored, output_dir=tmp_path / "run"), run(AutoModelForMaskedLM.from_pretrained(stored))
    assert scores(loaded, "probabilities") == pytest.approx(scores(by_name, "probabilities"), abs=1e-4)
    assert list(score(tmp_path / "run/adapter", TEXTS)) == list(score(tmp_path / "run/model", TEXTS))
    assert "quantization_config" not in AutoConfig.from_pretrained(tmp_path / "run/model")


class StopAtSave(TrainerCallback):
    def __init__(self, number):
        self.left = number

    def on_save(self, *args, **kwargs):
        self.left -= 1
        if not self.left:
            raise KeyboardInterrupt


@pytest.mark.parametrize(("settings", "saves"), [({"eval_strategy": "steps", "eval_steps": 1}, 2), ({"folds": 2}, 5)])
def test_a_stopped_qlora_run_goes_on(settings, saves, encoder, tmp_path):
    run = partial(run_comve, "sample", encoder(), save_steps=1, **QLORA, **FEW, **settings)
    with pytest.raises(KeyboardInterrupt):
        run(output_dir=tmp_path / "broken", callbacks=[StopAtSave(saves)])
    resumed = run(output_dir=tmp_path / "broken", callbacks=[StopAtSave(2)])  # one update is left
    assert scores(resumed, "probabilities") == scores(run(output_dir=tmp_path / "whole"), "probabilities")
    both = (load_file(tmp_path / name / "model/model.safetensors") for name in ("broken", "whole"))
    torch.testing.assert_close(*both, atol=0, rtol=0)


def test_a_mending_in_4_bits_measures_the_model_that_it_began_with_and_the_one_that_it_stored(causal, tmp_path):
    small = {"knowledge": ["triples=sample"], "max_attributes": 2, "controls": "none", "max_eval_samples": 4}
    small["max_facts"] = 20
    run_mend("sample", causal("llama"), tasks=["sample"], do_eval=True, output_dir=tmp_path, **QLORA, **small)
    for stage, run in {
        "before": scored(causal("llama"), load_in_4bit=True),
        "after": scored(tmp_path / "model"),
    }.items():
        [results] = [
            json.loads(file.read_text()) for file in tmp_path.glob(f"stages/benchmarks-{stage}-*/results.json")
        ]
        assert (results["weights"], results["tasks"]) == (run.results["weights"], run.results["tasks"])
    assert list(score(tmp_path / "adapter", TEXTS)) == list(score(tmp_path / "model", TEXTS))


@pytest.mark.parametrize(
    ("quantization", "settings", "message"),
    [
        (None, {"load_in_4bit": True, "do_train": True}, "Add --lora_rank"),
        (None, {"device_map": "auto", "do_train": True, "lora_rank": 2}, "--device_map is for scoring"),
        (None, {"max_memory": ["cpu=1GiB"]}, "Add --device_map auto"),
        (None, ON_DISK | {"max_memory": ["20GiB"]}, "takes DEVICE=SIZE"),
        (None, ON_DISK | {"max_memory": ["cpu=20"]}, "takes DEVICE=SIZE"),
        (None, ON_DISK | {"max_memory": ["99=1GiB"]}, "names the device '99'. Choose among .*cpu"),
        (None, ON_DISK | {"load_in_4bit": True}, "Quantized weights cannot be offloaded"),
        (None, ON_DISK | {"bf16_full_eval": True}, "lower --dtype"),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, {"do_train": True}, "Add --lora_rank"),
        ({"quant_method": "bitsandbytes", "load_in_8bit": True}, {"load_in_4bit": True}, "quantized already"),
        ({"quant_method": "gptq", "bits": 4}, {}, "Install the package that it needs.*(optimum|gptqmodel)"),
        ({"quant_method": "awq"}, {}, "Install the package that it needs.*gptqmodel"),
        ({"quant_method": "compressed-tensors"}, {}, "Install the package that it needs.*compressed.tensors"),
        ({"quant_method": "gptq", "bits": 4}, {"do_train": True, "lora_rank": 2}, "can only be scored"),
        ({"quant_method": "not-yet-known"}, {}, "which this transformers cannot read"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(quantization, settings, message, causal, tmp_path):
    file = shutil.copytree(causal("llama"), tmp_path / "model") / "config.json"
    if quantization:
        file.write_text(json.dumps(json.loads(file.read_text()) | {"quantization_config": quantization}))
    with pytest.raises(InputError, match=message):
        run_tasks("sample", file.parent, output_dir=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_what_the_surroundings_do_not_allow_is_refused(causal, masked, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Pretraining changes every weight"):
        run_mend("sample", masked, method="selected_text", corpus="sample", load_in_4bit=True)
    with pytest.raises(InputError, match="is for a pretrained transformer"):
        run_comve("sample", system="svm", load_in_4bit=True)
    with pytest.raises(InputError, match="Give its name"):
        scored(AutoModelForCausalLM.from_pretrained(causal(), device_map={"": "disk"}, offload_folder=tmp_path))
    stored = save_quantized(causal(), tmp_path / "stored", 4)
    monkeypatch.setattr("commonsense_lab.models.quantization.is_bitsandbytes_available", lambda: False)
    for model, settings in ((causal(), {"load_in_4bit": True}), (stored, {})):
        with pytest.raises(InputError, match=r"needs bitsandbytes.*\[quantized\]"):
            scored(model, **settings)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="without accelerate launch"):
        scored(causal(), device_map="auto")
