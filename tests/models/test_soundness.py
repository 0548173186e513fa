"""A model is scored soundly, or refused before it trains. Each model here is tiny, but of its real architecture."""

import copy

import numpy as np
import pytest
import torch
from helpers import fresh_pipeline, probabilities, sample_items
from scipy.special import softmax
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    T5Config,
    T5EncoderModel,
    Trainer,
)

from commonsense_lab import InputError, load_comve, load_pipeline, run_comve, run_mcscript, run_probe
from commonsense_lab.evaluation.probe.features import SentenceEncoder, View
from commonsense_lab.knowledge.sentences import WRITERS
from commonsense_lab.models.speedups.token_batches import BatchLimit
from commonsense_lab.runs.cache import ArrayCache
from commonsense_lab.scorers import classifier as classifying
from commonsense_lab.tasks.comve import BECAUSE
from modeling.task import TrainedTask

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
CONFIGS = {
    "qwen2": ("qwen2", SIZES | {"num_key_value_heads": 2}),
    "mixtral": ("mixtral", SIZES | {"num_key_value_heads": 2}),
    "causal bert": ("bert", SIZES | {"is_decoder": True}),
    "bert": ("bert", SIZES),
    "xlnet": ("xlnet", {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 32}),
    "funnel": (
        "funnel",
        {
            "d_model": 32,
            "n_head": 2,
            "d_head": 16,
            "d_inner": 32,
            "block_sizes": [1, 1, 1],
            "architectures": ["FunnelModel"],
        },
    ),
    "xmod": ("xmod", SIZES),
    "convbert": ("convbert", SIZES | {"embedding_size": 32}),
}
JOINT_CLS = {"layout": "joint", "pooling": "cls"}


@pytest.fixture
def tokenizer(encoder):
    return AutoTokenizer.from_pretrained(encoder())


@pytest.fixture
def tiny(tokenizer):
    def build(name, auto_class=AutoModel, **changes):
        family, sizes = CONFIGS[name]
        torch.manual_seed(0)
        settings = {"vocab_size": len(tokenizer), "pad_token_id": 0, **sizes, **changes}
        return auto_class.from_config(AutoConfig.for_model(family, **settings)).eval()

    return build


def scores(run):
    return run.tables["probabilities"]["probability"].to_numpy()


@pytest.mark.parametrize(
    ("name", "job", "settings", "fault"),
    [
        ("causal bert", run_comve, {}, "last word"),
        ("causal bert", run_comve, {"input_format": "pair", "seeds": [1, 2]}, "last word"),
        ("xlnet", run_comve, {}, "padding"),
        ("convbert", run_comve, {"head": "hidden_states"}, "padding"),
    ],
)
def test_an_unsound_model_is_refused_before_anything_is_done(name, job, settings, fault, tiny, tokenizer, tmp_path):
    with pytest.raises(InputError, match=f"cannot be scored soundly.*{fault}"):
        job("sample", tiny(name), tokenizer=tokenizer, output_dir=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "job", "settings", "kind"),
    [
        ("qwen2", run_comve, {}, "statement"),
        ("qwen2", run_mcscript, {"layout": "joint"}, "joint"),
        ("mixtral", run_comve, {"head": "hidden_states", "subtask": "b"}, "reasons"),
        ("causal bert", run_mcscript, JOINT_CLS, "joint"),
        ("xlnet", run_comve, {"head": "hidden_states"}, "statement"),
        ("bert", run_comve, {}, "statement"),
    ],
)
def test_a_sound_model_of_any_family_trains_and_is_saved(name, job, settings, kind, tiny, tokenizer, tmp_path):
    model = tiny(name, **{"pad_token_id": None} if name == "qwen2" else {})
    few = {"max_steps": 2, "max_train_samples": 16, "per_device_train_batch_size": 8, "max_eval_samples": 8}
    run = job("sample", model, tokenizer=tokenizer, output_dir=tmp_path, **few, **settings)
    saved = load_pipeline(tmp_path / "model", tokenizer)
    assert probabilities(saved, sample_items(kind)) == pytest.approx(scores(run), abs=1e-3)
    assert len(set(scores(run))) > len(scores(run)) / 2


def test_a_finished_model_that_is_unsound_opens_with_a_warning_and_gives_no_accuracy(tiny, tokenizer, caplog):
    model = tiny("xlnet", AutoModelForSequenceClassification)
    TrainedTask("comve_a", "statement", 128).stamp(model.config)
    assert load_pipeline(model, tokenizer)("Fish swim.")["label"] in ("sense", "nonsense")
    assert "Do not trust" in caplog.text
    with pytest.raises(InputError, match="changes with padding"):
        run_comve("sample", model, tokenizer=tokenizer)


def test_the_probe_keeps_padding_from_a_model_that_would_see_it(tiny, tokenizer):
    read = SentenceEncoder(tiny("convbert", initializer_range=0.2), tokenizer, BatchLimit(8), False, ArrayCache(False))
    sentences, view = (
        [WRITERS["full"](noun, "has wheels") for noun in ("bus", "big old red bus", "van")],
        View("mean", 2),
    )
    alone = np.concatenate([read([sentence], [view])[view] for sentence in sentences])
    np.testing.assert_allclose(read(sentences, [view])[view], alone, atol=1e-5)


def test_the_encoder_half_of_t5_is_probed_and_trained(tokenizer, tmp_path):
    config = T5Config(vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    for part in (T5EncoderModel(config), tokenizer):
        part.save_pretrained(tmp_path)
    assert run_probe("sample", tmp_path, max_attributes=2).results["attributes"] == 2
    for job in (run_comve, run_mcscript):
        assert len(set(scores(job("sample", tmp_path, max_steps=1)))) > 20


def causal_likelihood(model, given, scored):
    with torch.no_grad():
        logits = model(torch.tensor([given + scored])).logits[0].log_softmax(dim=1)
    return np.mean([logits[len(given) + place - 1, token] for place, token in enumerate(scored)])


@pytest.mark.parametrize("opening", ["cls", "none"])
def test_zero_shot_scores_a_causal_bert_as_causal(opening, tiny, tokenizer):
    model, items = tiny("causal bert", AutoModelForCausalLM, initializer_range=0.2), sample_items("statement").take(4)
    if opening == "none":
        tokenizer.cls_token, tokenizer.backend_tokenizer.post_processor = None, None
    expected = []
    for pair in items["statements"]:
        rows = [[2] * (opening == "cls") + tokenizer.encode(text, add_special_tokens=False) for text in pair]
        expected += list(softmax([-causal_likelihood(model, row[:1], row[1:]) for row in rows]))
    assert scores(run_comve(items, model, tokenizer=tokenizer, system="zero_shot")) == pytest.approx(expected, abs=1e-5)


def test_zero_shot_refuses_a_model_that_sees_the_word_that_it_predicts(tiny, tokenizer):
    with pytest.raises(InputError, match="cannot see the word that it predicts"):
        run_comve("sample", tiny("xlnet", AutoModelForCausalLM), tokenizer=tokenizer, system="zero_shot")


def test_a_model_that_crashes_in_its_trial_gets_a_plain_refusal(tiny, tokenizer):
    model = tiny("xmod", AutoModelForMaskedLM)  # it has to be told a language first
    for job, settings in ((run_comve, {}), (run_comve, {"system": "zero_shot"}), (run_probe, {})):
        with pytest.raises(InputError, match="fails on a short text"):
            job("sample", model, tokenizer=tokenizer, **settings)


@pytest.mark.parametrize("name", ["convbert", "funnel"])
def test_zero_shot_does_not_depend_on_the_batch_even_where_padding_would_be_seen(name, tiny, tokenizer):
    model, items = tiny(name, AutoModelForMaskedLM, initializer_range=0.2), sample_items("statement").take(6)
    one, many = (
        scores(run_comve(items, model, tokenizer=tokenizer, system="zero_shot", per_device_eval_batch_size=size))
        for size in (1, 64)
    )
    assert one == pytest.approx(many, abs=1e-5)


@pytest.mark.parametrize("length", [8, 16])
def test_zero_shot_cuts_the_context_and_never_the_reason(length, tiny, tokenizer, tmp_path):
    statement = "The painter rinsed her brushes in dust and then she put the dark shed in the fridge."
    reasons = ["Dust is dry.", "The shed is dark and the water in the fridge is cold."]
    (tmp_path / "b.csv").write_text(f"statement,optionA,optionB,label\n{statement},{reasons[0]},{reasons[1]},A\n")
    model = tiny("causal bert", AutoModelForCausalLM, initializer_range=0.2)
    context, expected = tokenizer.encode(f"{statement} {BECAUSE}", add_special_tokens=False), []
    for scored in tokenizer(reasons, add_special_tokens=False)["input_ids"]:
        room = max(length - 1 - len(scored), 0)
        expected.append(causal_likelihood(model, [2, *context[len(context) - room :]], scored))
    given = {"tokenizer": tokenizer, "system": "zero_shot", "subtask": "b", "max_seq_length": length}
    run = run_comve(tmp_path / "b.csv", model, **given)
    assert scores(run) == pytest.approx(softmax(expected), abs=1e-5) and run.results["test_cut"] == 1


def test_zero_shot_refuses_a_text_that_the_model_cannot_read_whole(tiny, tokenizer, tmp_path):
    (tmp_path / "a.csv").write_text(f"sent0,sent1\nFish swim.,{'water ' * 600}\n")
    with pytest.raises(InputError, match="longer than the 512 tokens"):
        run_comve(tmp_path / "a.csv", tiny("bert", AutoModelForMaskedLM), tokenizer=tokenizer, system="zero_shot")


@pytest.mark.parametrize(
    ("task", "layout", "summary", "kind"),
    [
        ("comve_a", "statement", None, "statement"),
        ("comve_b", "statement", None, "reasons"),
        ("mcscript", "shared", "answer", "shared"),
    ],
)
def test_the_pipeline_drops_blanks_at_the_ends_as_the_readers_do(task, layout, summary, kind, encoder):
    def padded(value):
        return (
            list(map(padded, value)) if isinstance(value, list) else f" {value}\n" if isinstance(value, str) else value
        )

    pipeline, item = fresh_pipeline(encoder("roberta"), task, layout, summary), sample_items(kind)[0]
    assert probabilities(pipeline, [{name: padded(value) for name, value in item.items()}]) == probabilities(
        pipeline, [item]
    )


@pytest.mark.parametrize("job", [run_comve, run_mcscript, run_probe])
def test_a_job_leaves_the_callers_tokenizer_as_it_was(job, encoder, tokenizer):
    tokenizer.backend_tokenizer.enable_truncation(5)
    tokenizer.backend_tokenizer.enable_padding(length=9)
    before = tokenizer.backend_tokenizer.to_str(), copy.deepcopy(tokenizer.init_kwargs)
    job("sample", encoder(), tokenizer=tokenizer, **{"max_attributes": 1} if job is run_probe else {"max_steps": 1})
    assert (tokenizer.backend_tokenizer.to_str(), tokenizer.init_kwargs) == before


@pytest.fixture
def configs(trained, encoder, tmp_path):
    models = {name: trained(name).output_dir / "model" for name in ("statement", "pair")} | {"fresh": encoder()}
    for name, model in models.items():
        (tmp_path / f"{name}.yaml").write_text(f"model_name_or_path: {model}\n" + "max_steps: 1" * (name == "fresh"))
    return {name: str(tmp_path / f"{name}.yaml") for name in models}


def test_finished_models_are_scored_once_whatever_the_seeds(configs, monkeypatch, tmp_path):
    calls, classify = [], classifying.classify
    monkeypatch.setattr(classifying, "classify", lambda *args: calls.append(None) or classify(*args))
    run = run_comve("sample", compare=[configs["statement"], configs["pair"]], seeds=[1, 2, 3], do_predict=True)
    assert len(calls) == 2 and list(run.tables["runs"]) == ["split", "config", "seed_1"]
    assert (
        "noise" not in " ".join(run.summary)
        and "Predictions once, without training: statement, pair" in run.summary[-1]
    )


def test_seeds_count_for_the_config_that_is_trained_and_not_for_the_other(configs, monkeypatch):
    calls, train = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda *args: calls.append(None) or train(*args))
    run = run_comve(load_comve("sample"), compare=[configs["statement"], configs["fresh"]], seeds=[1, 2, 3])
    table = run.tables["runs"].set_index(["split", "config"]).loc["test"]
    assert len(calls) == 3 and table.notna().sum(axis=1).to_dict() == {"statement": 1, "fresh": 3}
    assert "noise" not in " ".join(run.summary)
