"""Somebody else's adapter gives what peft gives before any merging, or is refused."""

import peft
import pytest
import torch
from helpers import plain_likelihood, tiny_decoder, tiny_tokenizer
from pandas import DataFrame
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from commonsense_lab import InputError, load_pipeline, run_comve, run_tasks
from commonsense_lab.models.pretrained import Pretrained

ANSWERS = ["a zeppelin", "the towel"]
QUIZ = DataFrame({"question": ["What flies?"], "answer1": ANSWERS[0], "answer2": ANSWERS[1], "label": "A"})
BRIEFLY = {"max_new_tokens": 2, "num_beams": 1}  # The card of an explainer shows a reason that it wrote.
TIED = {"tie_word_embeddings": True}
WINDOW = {"use_sliding_window": True, "sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"]}
REPLICATED = {"layer_replication": [(0, 2), (0, 2)]}
# The base model's family and settings, those of the LoRA, and by how many rows the embeddings were resized.
CASES = {
    "tied head": ("llama", TIED, {"target_modules": ["lm_head", "q_proj"]}, 0),
    "tied embedding": ("llama", TIED, {"target_modules": ["embed_tokens"]}, 0),
    "both": ("gemma", TIED | {"head_dim": 16}, {"target_modules": ["embed_tokens", "lm_head"]}, 0),
    "kept tied": ("llama", TIED, {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}, 0),
    "saved head": ("llama", TIED, {"modules_to_save": ["lm_head"]}, 0),
    "saved embedding": ("llama", TIED, {"modules_to_save": ["embed_tokens"]}, 0),
    "trainable tokens": ("llama", TIED, {"trainable_token_indices": list(range(200, 400))}, 0),
    "grown": ("llama", TIED, {}, 12),
    "grown and saved": ("llama", {}, {"modules_to_save": ["embed_tokens", "lm_head"]}, 1),
    "grown with trainable tokens": ("llama", TIED, {"trainable_token_indices": [300]}, 1),
    "shrunk": ("llama", {"vocab_size": 512}, {"target_modules": ["embed_tokens", "lm_head"]}, -12),
    "replicated": ("llama", {}, REPLICATED, 0),
    "replicated with a window": ("qwen2", WINDOW, REPLICATED, 0),
    "gemma3": ("gemma3", {}, {"target_modules": ["q_proj", "lm_head"]}, 0),
    "qwen2_5_vl": ("qwen2_5_vl", {}, {"target_modules": "all-linear"}, 0),
    "qwen3_5": ("qwen3_5", {}, {"target_modules": ["up_proj"]}, 0),
    "qwen3_5 as text": ("qwen3_5", {}, {"target_modules": ["up_proj"]}, 0),
}


def trained(base, settings, tokenizer, folder):
    adapted = peft.get_peft_model(base, settings).eval()
    for weight in adapted.parameters():
        weight.data += torch.randn_like(weight) * 0.2 * weight.requires_grad
    adapted.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return adapted


def adapter_of(case, folder):
    (family, of_base, of_lora, added), tokenizer = CASES[case], tiny_tokenizer()
    (model := tiny_decoder(tokenizer, family, **of_base)).save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    base = (AutoModelForCausalLM if "as text" in case else type(model)).from_pretrained(folder / "base")
    if added:
        tokenizer.add_tokens([" zeppelin"] * (added > 0))
        base.resize_token_embeddings(base.config.vocab_size + added)
    adapted = trained(base, peft.LoraConfig(r=2, task_type="CAUSAL_LM", **of_lora), tokenizer, folder / "adapter")
    if "window" in case:  # peft leaves this to its user
        base.config.layer_types = WINDOW["layer_types"] * 2
    return adapted, AutoTokenizer.from_pretrained(folder / "adapter", config=base.config)


@pytest.mark.grid
@pytest.mark.parametrize("case", CASES)
def test_likelihoods_and_states_are_pefts(case, tmp_path):
    adapted, tokenizer = adapter_of(case, tmp_path)
    prompt = tokenizer.encode("Question: What flies?\nAnswer:")
    answers = [tokenizer.encode(f" {answer}", add_special_tokens=False) for answer in ANSWERS]
    expected = [plain_likelihood(adapted, prompt, answer) for answer in answers]
    for given in (tmp_path / "adapter", adapted):
        table = run_tasks({"quiz": QUIZ}, given, tokenizer=tokenizer).tables["eval_probabilities"]
        assert table["log_likelihood"].tolist() == pytest.approx(expected, abs=1e-3)
    with torch.no_grad():
        ids = torch.tensor([prompt + answers[0]])
        states = adapted(input_ids=ids, output_hidden_states=True).hidden_states[-1]
        assert Pretrained.open(tmp_path / "adapter").encoder(input_ids=ids)[0] == pytest.approx(states, abs=1e-3)


@pytest.mark.grid
@pytest.mark.parametrize("subtask", ["a", "c"])
@pytest.mark.parametrize("case", ["tied embedding", "grown", "replicated with a window", "gemma3"])
def test_a_model_that_is_trained_from_one_begins_as_pefts(case, subtask, tmp_path):
    adapted, _ = adapter_of(case, tmp_path)
    settings = {"do_train": True, "max_steps": 1, "learning_rate": 1e-9, "output_dir": tmp_path / "run"}
    run_comve("sample", tmp_path / "adapter", subtask=subtask, **settings, **(BRIEFLY if subtask == "c" else {}))
    stored, inputs = load_pipeline(tmp_path / "run/model").model, {"input_ids": torch.arange(300, 312)[None]}
    with torch.no_grad():
        theirs, ours = (model(**inputs, output_hidden_states=True) for model in (adapted, stored))
    assert ours.hidden_states[-1] == pytest.approx(theirs.hidden_states[-1], abs=1e-3)
    assert subtask == "a" or ours.logits == pytest.approx(theirs.logits, abs=1e-3)


@pytest.mark.parametrize("target", ["lm_head", "embed_tokens"])
@pytest.mark.parametrize("family", ["t5", "bart"])
def test_an_encoder_decoder_keeps_its_other_embeddings(family, target, causal, tmp_path):
    base, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(causal(family)),
        AutoTokenizer.from_pretrained(causal(family)),
    )
    settings = peft.LoraConfig(r=2, task_type="SEQ_2_SEQ_LM", target_modules=[target])
    adapted, ids = trained(base, settings, tokenizer, tmp_path / "adapter"), torch.arange(300, 312)[None]
    flags = {"subtask": "c", "do_train": True, "max_steps": 1, "learning_rate": 1e-9, "output_dir": tmp_path / "run"}
    run_comve("sample", tmp_path / "adapter", **flags, **BRIEFLY)
    with torch.no_grad():
        theirs, ours = (
            model(input_ids=ids, decoder_input_ids=ids).logits
            for model in (adapted, load_pipeline(tmp_path / "run/model").model)
        )
    assert ours == pytest.approx(theirs, abs=1e-3)


def test_an_adapter_that_acts_on_some_tokens_only_is_refused(causal, tmp_path):
    base, tokenizer = (
        AutoModelForCausalLM.from_pretrained(causal("llama")),
        AutoTokenizer.from_pretrained(causal("llama")),
    )
    adapted = trained(base, peft.LoraConfig(task_type="CAUSAL_LM", alora_invocation_tokens=[7]), tokenizer, tmp_path)
    for given in (tmp_path, adapted):
        with pytest.raises(InputError, match=r"cannot be merged.*such as LoRA"):
            run_tasks("sample", given)
