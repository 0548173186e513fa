"""What a GPU needs of a job's settings, as far as a CPU can show it. tests/training/test_on_a_gpu.py has the rest."""

import pytest
import torch
from helpers import tiny_decoder, tiny_tokenizer
from transformers import AttentionInterface, AttentionMaskInterface, TrainingArguments, training_args
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import flash_attention_mask

from commonsense_lab import load_pipeline, run_comve, run_mcscript, run_tasks
from commonsense_lab.jobs import mcscript
from commonsense_lab.models.pretrained import Pretrained
from commonsense_lab.training import tf32
from commonsense_lab.training import trainer_flags as arguments
from commonsense_lab.training.base_trainer import BaseTrainer


def test_a_kernel_that_takes_only_padding_masks_is_given_no_other(monkeypatch):
    masks, tokenizer = [], tiny_tokenizer()

    def attend(module, query, key, value, mask, **options):
        masks.append(mask)
        return sdpa_attention_forward(module, query, key, value, None, **options)

    monkeypatch.setitem(AttentionInterface._global_mapping, "unpadded", attend)
    monkeypatch.setitem(AttentionMaskInterface._global_mapping, "unpadded", flash_attention_mask)
    models = tiny_decoder(tokenizer), tiny_decoder(tokenizer, attn_implementation="unpadded")
    usual, found = (run_tasks("sample", model, tokenizer=tokenizer).tables["eval_probabilities"] for model in models)
    assert masks and all(mask is None or mask.dim() == 2 for mask in masks)
    assert found["log_likelihood"].tolist() == pytest.approx(usual["log_likelihood"].tolist(), abs=2e-4)


def test_no_model_is_set_to_fetch_kernels_from_the_hub(trained, causal):
    """On a GPU, transformers does that as a model is loaded, or when it begins to train."""
    run = trained("statement")
    models = run.pipeline.model, load_pipeline(run.output_dir / "model").model, Pretrained.open(causal("llama")).model
    assert not any(model.use_kernels for model in models)


def test_the_model_is_on_the_device_before_training_even_with_bf16_full_eval(tmp_path, monkeypatch):
    settings = TrainingArguments(str(tmp_path), use_cpu=True, bf16_full_eval=True)
    monkeypatch.setattr(TrainingArguments, "device", torch.device("meta"))
    assert BaseTrainer(model=tiny_decoder(tiny_tokenizer()), args=settings).model.device.type == "meta"


@pytest.mark.parametrize(("device", "non_blocking"), [("cuda", True), ("mps", False)])
def test_only_cuda_gets_copies_that_do_not_block(device, non_blocking, tmp_path, monkeypatch):
    monkeypatch.setattr(arguments, "has_accelerator", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(device))
    made = arguments.training_arguments({"bf16": False, "output_dir": None}, tmp_path, 32, trains=True)
    assert made.accelerator_config.non_blocking == non_blocking


def tf32_switches():
    """torch raises an error on reading the first two if its switches have been mixed."""
    backends = torch.backends
    return {torch.get_float32_matmul_precision() == "high", backends.cudnn.allow_tf32, backends.cuda.matmul.allow_tf32}


@pytest.fixture
def tf32_put_back():
    yield
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False


@pytest.mark.grid
@pytest.mark.usefixtures("tf32_put_back")
@pytest.mark.parametrize(
    ("given", "training", "scoring"), [(True, True, True), (None, True, False), (False, False, False)]
)
def test_tf32_is_on_for_training_alone_unless_the_flag_says_otherwise(
    given, training, scoring, masked, monkeypatch, tmp_path
):
    seen = {"training": set(), "scoring": set()}

    def step(*args, original=BaseTrainer.training_step, **kwargs):
        seen["training"] |= tf32_switches()
        return original(*args, **kwargs)

    def probe(*args, original=mcscript.run_probe, **kwargs):  # which runs before and after each pretraining
        seen["scoring"] |= tf32_switches()
        return original(*args, **kwargs)

    def as_when_compiling(trainer, create=BaseTrainer.create_accelerator_and_postprocess):
        create(trainer)
        torch.backends.cuda.matmul.allow_tf32 = True  # which accelerate then does on CUDA

    for module in (tf32, training_args):
        monkeypatch.setattr(module, "is_torch_tf32_available", lambda: True)
    monkeypatch.setattr(arguments, "has_accelerator", lambda: True)
    monkeypatch.setattr(arguments, "copies_without_blocking", lambda device: False)
    monkeypatch.setattr(BaseTrainer, "create_accelerator_and_postprocess", as_when_compiling)
    monkeypatch.setattr(BaseTrainer, "training_step", step)
    monkeypatch.setattr(mcscript, "run_probe", probe)
    loop = {"race": "sample", "probe_data": "sample", "token_budget": 300, "stages_dir": tmp_path}
    loop |= {"max_train_samples": 4, "max_eval_samples": 4, "max_predict_samples": 4}
    run_mcscript("sample", masked, max_steps=1, **loop, **({} if given is None else {"tf32": given}))
    assert seen == {"training": {training}, "scoring": {scoring}} and tf32_switches() == {scoring}


def test_a_run_that_scores_nothing_returns_its_model_in_full_precision(encoder):
    run = run_comve("sample", encoder(), do_train=True, max_steps=1, bf16_full_eval=True)
    assert run.pipeline.model.dtype == torch.float32
