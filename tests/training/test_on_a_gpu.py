"""The device's results against the CPU's. They run only with COMMONSENSE_TEST_GPU=1."""

import shutil

import pandas as pd
import pytest
import torch
from helpers import probabilities, sample_items, save_quantized
from transformers import AutoConfig, AutoModelForCausalLM, TrainerCallback
from transformers.utils import is_flash_attn_2_available, is_torch_tf32_available

from commonsense_lab import InputError, load_pipeline, run_comve, run_mcscript, run_probe, run_tasks

pytestmark = pytest.mark.gpu
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="a CPU cannot stand in")

EXACT = {"bf16": False, "tf32": False, "optim": "sgd", "learning_rate": 0.01, "max_steps": 6, "logging_steps": 1}
JOBS = {
    "comve": ("bert", run_comve, {}),
    "shared": ("roberta", run_mcscript, {}),
    "joint": ("bert", run_mcscript, {"layout": "joint"}),
    "lora": ("llama", run_comve, {"lora_rank": 2}),
    "qlora": ("llama", run_comve, {"lora_rank": 2, "load_in_4bit": True}),
    "writing": ("t5", run_comve, {"subtask": "c", "max_new_tokens": 6}),
}


@pytest.fixture
def run(encoder, causal):
    def start(name, model=None, **more):
        family, job, settings = JOBS[name]
        if settings.get("load_in_4bit"):
            pytest.importorskip("bitsandbytes")
        model = model or (causal(family) if family in ("llama", "t5") else encoder(family))
        return job("sample", model, per_device_train_batch_size=8, **EXACT | settings | more)

    return start


def assert_alike(one, other, tolerance):
    assert one.results["train_loss"] == pytest.approx(other.results["train_loss"], abs=tolerance)
    if "probabilities" in one.tables:
        ours, theirs = (each.tables["probabilities"]["probability"].tolist() for each in (one, other))
        assert ours == pytest.approx(theirs, abs=tolerance)


@pytest.mark.parametrize("name", JOBS)
def test_the_device_trains_as_the_cpu_does(name, run):
    assert_alike(run(name), run(name, use_cpu=True), 2e-3)


@needs_cuda
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_stays_near(precision, run):
    assert_alike(run("comve", **{precision: True}), run("comve"), 0.1)


@needs_cuda
@pytest.mark.parametrize(("name", "parts"), [("comve", 1), ("shared", 1), ("comve", 2)])
def test_replayed_steps_train_as_plain_ones_do(name, parts, run):
    settings = {"max_steps": 12, "gradient_accumulation_steps": parts}
    assert_alike(run(name, torch_compile_mode="reduce-overhead", **settings), run(name, **settings), 5e-3)


class NoWaiting(TrainerCallback):
    """From the second update to the fifth, anything that makes the host wait for the device raises an error."""

    def on_step_end(self, args, state, control, **kwargs):
        torch.cuda.set_sync_debug_mode("error" if state.global_step < 5 else "default")


@needs_cuda
@pytest.mark.parametrize("name", [name for name in JOBS if name != "qlora"])  # bitsandbytes makes no such promise
def test_no_update_waits_for_the_device(name, run):
    try:
        assert run(name, callbacks=[NoWaiting()], logging_steps=10, optim="adamw_torch_fused").results["train_loss"] > 0
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_cuda
def test_attention_does_not_go_through_cudnn(run):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        run("comve", bf16=True)
    kernels = {event.key for event in profile.key_averages() if event.key.endswith("attention_backward")}
    assert kernels and not any("cudnn" in name for name in kernels) and torch.backends.cuda.cudnn_sdp_enabled()


def test_likelihoods_are_the_cpus(causal):
    tables = (run_tasks("sample", causal(), use_cpu=on_cpu).tables["eval_probabilities"] for on_cpu in (False, True))
    pd.testing.assert_frame_equal(*tables, atol=1e-3)


def likelihoods(run):
    return run.tables["eval_probabilities"]["log_likelihood"].tolist()


@needs_cuda
@pytest.mark.parametrize("limits", [[], ["0=400KB"], ["0=400KB", "cpu=1KB"]], ids=["gpus", "memory", "disk"])
def test_a_spread_model_gives_the_cpus_likelihoods(limits, causal):
    """The model has 434 kB. A GPU takes nothing below 385, since room is kept for the largest offloaded part."""
    others = [f"{number}=1KB" for number in range(1, torch.cuda.device_count())] if limits else []
    spread = run_tasks("sample", causal("llama"), device_map="auto", max_memory=limits + others)
    places = spread.results["weights"]["bytes"]
    assert any(place.startswith("cuda") for place in places) and ("offloaded" in places) == bool(limits)
    assert likelihoods(spread) == pytest.approx(likelihoods(run_tasks("sample", causal("llama"), use_cpu=True)), 1e-3)


@pytest.mark.parametrize("settings", [{}, {"device_map": "auto"}])
def test_4_bits_give_the_cpus_likelihoods(settings, causal):
    pytest.importorskip("bitsandbytes")
    ours, theirs = (run_tasks("sample", causal("llama"), load_in_4bit=True, **s) for s in (settings, {"use_cpu": True}))
    assert likelihoods(ours) == pytest.approx(likelihoods(theirs), rel=1e-2)


def test_a_checkpoint_in_8_bits_stays_near_its_full_weights(causal, tmp_path):
    pytest.importorskip("bitsandbytes")
    ours, theirs = (
        run_tasks("sample", save_quantized(causal("llama"), tmp_path, 8)),
        run_tasks("sample", causal("llama")),
    )
    assert likelihoods(ours) == pytest.approx(likelihoods(theirs), rel=0.1)


@needs_cuda
def test_a_model_that_fits_only_in_4_bits_is_trained_stored_and_scored(run, causal, tmp_path, monkeypatch):
    wide = shutil.copytree(causal("llama"), tmp_path.with_name("wide"))  # It gets 1.8 MB, nearly all in its layers.
    AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(wide, intermediate_size=2048)).save_pretrained(wide)
    monkeypatch.setattr("commonsense_lab.models.holding.get_max_memory", lambda: {0: 1_400_000, "cpu": 2**30})
    trained = run("qlora", wide, bf16=True, gradient_checkpointing=True, output_dir=tmp_path)
    assert trained.results["weights"]["bytes"]["offloaded"]
    expected = probabilities(load_pipeline(tmp_path / "model", device="cpu"), sample_items("statement").to_list())
    assert trained.tables["probabilities"]["probability"].tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.skipif(not is_flash_attn_2_available(), reason="needs flash-attn")
def test_flash_attention_is_given_no_mask_of_ours(causal, run):
    flash = {"attn_implementation": "flash_attention_2", "dtype": "bfloat16"}
    runs = (run_tasks("sample", causal("llama"), **settings) for settings in (flash, {"use_cpu": True}))
    ours, theirs = (each.tables["eval_probabilities"]["log_likelihood"].tolist() for each in runs)
    assert ours == pytest.approx(theirs, rel=0.05)
    with pytest.raises(InputError, match="Leave out --attn_implementation"):
        run("shared", lora_rank=2, **flash)


@needs_cuda
@pytest.mark.parametrize("name", ["comve", "shared", "writing"])
def test_a_model_that_is_scored_in_bf16_trains_on_the_device(name, run):
    cast = run(name, bf16_full_eval=True)
    assert cast.results["train_loss"] == pytest.approx(run(name).results["train_loss"], abs=2e-3)


def test_many_small_batches_reach_the_device_whole(run, tmp_path):
    """On MPS, copies that do not block could corrupt them."""
    found = run("comve", eval_batch_tokens=32, output_dir=tmp_path).tables["probabilities"]["probability"].tolist()
    expected = probabilities(load_pipeline(tmp_path / "model", device="cpu"), sample_items("statement").to_list())
    assert found == pytest.approx(expected, abs=1e-3)


def rounds_products():
    """TF32 keeps 10 bits of each factor."""
    factor = torch.full((256, 256), 1 + 2**-12, device="cuda")
    return bool((factor @ factor)[0, 0] == 256)


class RoundingSeen(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        self.rounded = rounds_products()


@pytest.mark.skipif(not is_torch_tf32_available(), reason="needs a GPU with TF32")
@pytest.mark.parametrize("settings", [{"torch_compile_mode": "max-autotune"}, {"torch_compile": True, "tf32": False}])
def test_a_compiled_run_has_tf32_for_training_alone_unless_it_is_declined(settings, encoder):
    run_comve("sample", encoder(), bf16=False, max_steps=2, callbacks=[seen := RoundingSeen()], **settings)
    assert seen.rounded == settings.get("tf32", True) and not rounds_products()


def test_the_probes_solver_gives_the_same_on_the_device(encoder):
    settings = {"max_attributes": 4, "cache": False, "precision": "fp32"}
    tables = (
        run_probe("sample", encoder(), solver=name, **settings).tables["attributes"] for name in ("device", "fast")
    )
    pd.testing.assert_frame_equal(*tables, atol=1e-3)
