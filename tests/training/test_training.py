import json
import math
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from helpers import KINDS, csv_rows, probabilities, sample_items
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

import commonsense_lab
from commonsense_lab import InputError, run_comve, run_mcscript
from commonsense_lab.models import devices
from commonsense_lab.models.speedups.ordering import LengthOrder
from commonsense_lab.training.metric import ChoiceAccuracy
from commonsense_lab.training.trainer_flags import TRAINER_FIELDS
from data_utils.sources import SAMPLES


def train(kind, model, **settings):
    job, own = KINDS[kind]
    return getattr(commonsense_lab, job)("sample", model, **{**own, "do_train": True, **settings})


def weights(run):
    return run.pipeline.model.state_dict()


@pytest.mark.grid
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "svm"])
def test_every_parameter_is_trained(kind, encoder):
    before = weights(train(kind, encoder(), max_steps=1, learning_rate=0))
    after = weights(train(kind, encoder(), max_steps=1, learning_rate=1e-2, warmup_steps=0, weight_decay=0))
    # A softmax, of attention or over a group, is blind to what is added to all its inputs.
    unmoved = {name for name in before if torch.equal(before[name], after[name])}
    assert {name for name in unmoved if not name.endswith(("key.bias", "classifier.bias", "reader.vectors"))} == set()


@pytest.mark.parametrize("kind", ["statement", "hidden-pair", "shared"])
def test_a_tiny_model_learns_its_training_set(kind, encoder):
    items = sample_items(kind, "train").take(16)
    job, settings = KINDS[kind]
    run = getattr(commonsense_lab, job)(
        {"train": items, "validation": items}, encoder(), num_train_epochs=30, learning_rate=5e-3, **settings
    )
    assert run.results["eval_accuracy"] == 1


@pytest.mark.parametrize("job", [run_comve, run_mcscript])
def test_accumulation_equals_one_batch_when_batches_are_uneven(job, encoder):
    """Eleven items as 4 + 4 + 3, or one by one, give the loss and the update of eleven at once."""
    settings = {"max_train_samples": 11, "num_train_epochs": 1, "do_train": True, "warmup_steps": 0}
    settings |= {"optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0}  # Adam and clipping would hide a scale
    whole, *split = [
        job("sample", encoder(), per_device_train_batch_size=size, gradient_accumulation_steps=steps, **settings)
        for size, steps in ((11, 1), (4, 3), (1, 11))
    ]
    for run in split:
        assert run.results["train_loss"] == pytest.approx(whole.results["train_loss"], abs=1e-5)
        torch.testing.assert_close(weights(run), weights(whole), atol=1e-5, rtol=0)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_the_loss_is_cross_entropy_over_each_questions_own_answers(smoothing, encoder):
    items = sample_items("shared", "train")
    assert len({len(answers) for answers in items["answers"]}) > 1
    settings = {"max_steps": 1, "learning_rate": 0, "per_device_train_batch_size": len(items)}
    run = run_mcscript(items, encoder(), label_smoothing_factor=smoothing, **settings)
    losses = [
        torch.nn.functional.cross_entropy(
            torch.tensor(probabilities(run.pipeline, [item])).log(),
            torch.tensor(item["label"]),
            label_smoothing=smoothing,
        )
        for item in items
    ]
    assert run.results["train_loss"] == pytest.approx(np.mean(losses), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_stay_with_their_ids(kind, trained):
    """Scoring groups by length must not move them. Each item is checked against the pipeline, which sees it alone."""
    run, items = trained(kind), sample_items(kind)
    stored = [float(row[-1]) for row in csv_rows(run.output_dir / "probabilities.csv")[1:]]
    assert stored == pytest.approx(probabilities(run.pipeline, items), abs=1e-5)
    chosen = [answer["label"] for answer in run.pipeline(items)]
    if "passage" in items.features:
        expected = [[i["passage_id"], i["question_id"], i["answer_ids"][n]] for i, n in zip(items, chosen, strict=True)]
    else:
        expected = [[i["id"], ("ABC" if kind == "reasons" else "01")[n]] for i, n in zip(items, chosen, strict=True)]
    assert csv_rows(run.output_dir / "predictions.csv") == expected


@pytest.mark.parametrize(
    ("kind", "gold"), [("hidden-pair", "subtaskA_answers.csv"), ("reasons", "subtaskB_answers.csv")]
)
def test_accuracy_is_what_joining_to_the_gold_file_gives(kind, gold, trained):
    run = trained(kind)
    for stage, split, file in (("eval", "dev", "eval_predictions.csv"), ("test", "test", "predictions.csv")):
        answers, predicted = dict(csv_rows(SAMPLES / "comve" / split / gold)), dict(csv_rows(run.output_dir / file))
        assert predicted.keys() == answers.keys()
        accuracy = np.mean([predicted[item] == answer for item, answer in answers.items()])
        low, high = run.results[f"{stage}_accuracy_interval"]
        assert low < run.results[f"{stage}_accuracy"] == pytest.approx(accuracy) and accuracy < high


def test_the_metric_gives_wilsons_interval():
    result = ChoiceAccuracy().compute(predictions=[[1]] * 81 + [[0]] * 19, references=[[1]] * 100)
    z, n, p = 1.959964, 100, 0.81
    centre, spread = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    low, high = ((centre + sign * spread) / (1 + z * z / n) for sign in (-1, 1))
    assert result == pytest.approx({"accuracy": p, "accuracy_low": low, "accuracy_high": high})


def test_the_order_covers_each_item_once_and_keeps_passages_together(trained):
    items = sample_items("shared", "train")
    order = LengthOrder.of_groups(
        trained("shared").pipeline._encode(items.to_list()), shared=True, step_size=16, seed=1
    )
    first = list(order)
    order.set_epoch(1)
    assert sorted(first) == sorted(order) == list(range(len(items))) and first != list(order)
    passages = items["passage_id"][:]
    rows = Counter(
        passage for start in range(0, 79, 16) for passage in {passages[n] for n in first[start : start + 16]}
    )
    assert rows.total() <= len(set(passages)) + 4  # at most one passage is split at each of the four boundaries


def test_the_order_groups_by_length(trained):
    groups = trained("statement").pipeline._encode(sample_items("statement", "train").to_list())
    lengths = np.array([max(len(candidate.tokens) for candidate in group.candidates) for group in groups])

    def padding(order):
        return lengths[list(order)].reshape(-1, 8).max(axis=1).sum() * 8 - lengths.sum()

    assert padding(LengthOrder.of_groups(groups, shared=False, step_size=8)) < padding(range(len(groups))) / 2


@pytest.fixture
def old_names(encoder, tmp_path):
    """An encoder stored as bert-base is, with LayerNorm's `gamma` and `beta`."""
    folder = shutil.copytree(encoder(), tmp_path / "old")
    stored = load_file(folder / "model.safetensors")
    renamed = {
        "bert."
        + name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): value.clone()
        for name, value in stored.items()
    }
    save_file(renamed, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("kind", ["statement", "shared"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(kind, old_names, tmp_path):
    settings = {"max_train_samples": 24, "per_device_train_batch_size": 8, "learning_rate": 1e-2}
    unbroken = train(kind, old_names, output_dir=tmp_path / "a", save_steps=4, save_total_limit=None, **settings)
    resumed = train(kind, old_names, resume_from_checkpoint=tmp_path / "a/checkpoint-4", **settings)
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=1e-6, rtol=0)


def test_the_best_checkpoint_is_restored_with_its_layer_norms(old_names, tmp_path):
    settings = {"max_steps": 6, "learning_rate": 3e-2, "warmup_steps": 0, "save_steps": 1, "save_total_limit": None}
    settings |= {"eval_strategy": "steps", "eval_steps": 1, "load_best_model_at_end": True, "calibrate": False}
    steps = set()
    for highest in (False, True):  # the last checkpoint cannot have both the lowest loss and the highest
        folder = tmp_path / str(highest)
        run = train("statement", old_names, output_dir=folder, greater_is_better=highest, **settings)
        state = json.loads((folder / "checkpoint-6/trainer_state.json").read_text())
        best = commonsense_lab.load_pipeline(state["best_model_checkpoint"]).model
        torch.testing.assert_close(weights(run), best.state_dict(), atol=0, rtol=0)
        steps.add(state["best_global_step"])
    assert len(steps) == 2


def test_a_token_is_stored_nowhere_and_every_checkpoint_has_its_code(encoder, tmp_path):
    train("statement", encoder(), output_dir=tmp_path, max_steps=2, save_steps=1, hub_token="hf_not_a_real_token")
    stored = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert tmp_path / "checkpoint-2/training_args.bin" in stored and tmp_path / "checkpoint-2/pipeline.py" in stored
    assert [file for file in stored if b"hf_not_a_real_token" in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"hub_strategy": "end"}, "pushed once"), ({"fsdp": "full_shard"}, "for DDP"), ({"fsdp": True}, "for DDP")],
)
def test_flags_that_trainer_would_get_wrong_are_refused(setting, message, encoder):
    with pytest.raises(InputError, match=message):
        train("statement", encoder(), max_steps=1, **setting)


@pytest.mark.parametrize("plugin", ["FSDP", "DEEPSPEED"])
def test_sharding_is_refused_when_the_launcher_asks_for_it(plugin, encoder, monkeypatch):
    monkeypatch.setenv(f"ACCELERATE_USE_{plugin}", "true")
    monkeypatch.setattr("commonsense_lab.training.trainer_flags.has_accelerator", lambda: True)
    with pytest.raises(InputError, match=f"set up for {plugin}"):
        train("statement", encoder(), max_steps=1)


@pytest.mark.parametrize(("fp32", "bf16", "chosen"), [(140, 380, True), (149, 34, False), (140, 150, False)])
def test_bf16_is_chosen_by_measured_rate_not_by_claimed_support(fp32, bf16, chosen, monkeypatch):
    rates = {torch.float32: fp32, torch.bfloat16: bf16}
    monkeypatch.setattr(devices, "_product_seconds", lambda width, dtype: 1 / rates[dtype])
    assert devices.bf16_is_faster(768, on_cpu=True) is chosen


def test_a_model_trained_in_bf16_is_scored_in_full_precision(encoder, tmp_path):
    run, plain = (train("shared", encoder(), max_steps=2, do_predict=True, bf16=bf16) for bf16 in (True, False))
    assert run.results["train_loss"] != plain.results["train_loss"]
    run.pipeline.save_pretrained(tmp_path)
    reloaded = probabilities(commonsense_lab.load_pipeline(tmp_path), sample_items("shared"))
    assert run.tables["probabilities"]["probability"].tolist() == pytest.approx(reloaded, abs=1e-5)


def test_the_pipeline_of_a_run_that_only_trained_is_in_full_precision_too(encoder, tmp_path):
    run, items = train("shared", encoder(), max_steps=1, bf16=True, output_dir=tmp_path), sample_items("shared")
    reloaded = commonsense_lab.load_pipeline(tmp_path / "model")
    assert probabilities(run.pipeline, items) == pytest.approx(probabilities(reloaded, items), abs=1e-5)


def test_loaded_objects_give_what_names_give_and_stay_unchanged(encoder, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, tokenizer = AutoModel.from_pretrained(encoder()), AutoTokenizer.from_pretrained(encoder())
    run = run_comve(commonsense_lab.load_comve("sample"), model, tokenizer=tokenizer, max_steps=4, learning_rate=1e-3)
    assert run.tables["probabilities"].equals(trained("statement").tables["probabilities"])
    torch.testing.assert_close(model.state_dict(), AutoModel.from_pretrained(encoder()).state_dict(), atol=0, rtol=0)
    assert run.output_dir is None and list(tmp_path.iterdir()) == []


def test_activation_checkpointing_changes_nothing(encoder):
    flag = next(name for name in ("activation_checkpointing", "gradient_checkpointing") if name in TRAINER_FIELDS)
    # Adam would take a whole step on the rounding error of a gradient that should be zero.
    settings = {"max_steps": 2, "optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0}
    plain, frugal = (train("shared", encoder(), **{flag: on}, **settings) for on in (False, True))
    torch.testing.assert_close(weights(frugal), weights(plain))


def test_a_run_that_diverges_says_so_and_replaces_nothing(encoder, trained, tmp_path):
    folder = shutil.copytree(trained("statement").output_dir, tmp_path / "run")
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    with pytest.raises(InputError, match="Lower --learning_rate"):
        train("statement", encoder(), max_steps=3, learning_rate=1e30, output_dir=folder, overwrite=True)
    assert {file: file.read_bytes() for file in before} == before


def test_dropping_the_last_batch_drops_no_prediction(encoder):
    run = train("statement", encoder(), max_steps=1, dataloader_drop_last=True, do_predict=True)
    assert len(run.tables["predictions"]) == 40


def test_an_unfinished_runs_checkpoint_is_kept_and_resumes_only_with_its_own_design(encoder, tmp_path):
    train("statement", encoder(), max_steps=3, save_steps=2, save_total_limit=None, output_dir=tmp_path / "first")
    checkpoint = shutil.copytree(tmp_path / "first/checkpoint-2", tmp_path / "crashed/checkpoint-2")
    with pytest.raises(InputError, match="add --resume_from_checkpoint"):
        train("statement", encoder(), max_steps=3, output_dir=checkpoint.parent)
    with pytest.raises(InputError, match="Resume with its own flags"):
        train("pair", encoder(), max_steps=3, output_dir=checkpoint.parent, resume_from_checkpoint=checkpoint)
    train("statement", encoder(), max_steps=3, output_dir=checkpoint.parent, resume_from_checkpoint=checkpoint)
    assert {path.name for path in checkpoint.parent.iterdir()} == {"model", "results.json", "report.html"}


@pytest.mark.parametrize("family", ["bert", "distilbert", "mpnet"])
def test_frozen_layers_and_all_beneath_them_stay_as_they_were(family, encoder):
    model = run_mcscript("sample", encoder(family), frozen_layers=2, max_steps=3, do_train=True).pipeline.model
    before = load_file(encoder(family) / "model.safetensors")
    moved = {name for name, value in model.encoder.named_parameters() if not value.equal(before[name])}
    assert moved and all("layer.2." in name or "relative_attention_bias" in name for name in moved)


def test_the_control_without_passages_reads_none_and_remembers_that(encoder, tmp_path):
    run = run_mcscript("sample", encoder(), passages=False, max_steps=1, output_dir=tmp_path)
    items = sample_items("shared").to_list()
    assert probabilities(run.pipeline, items) == probabilities(run.pipeline, [{**i, "passage": "No."} for i in items])
    assert run_mcscript("sample", tmp_path / "model").results["test_loss"] == pytest.approx(run.results["test_loss"])


def test_scoring_in_bf16_leaves_the_stored_weights_whole(encoder, tmp_path):
    train("ensemble", encoder(), max_steps=1, bf16_full_eval=True, do_eval=True, output_dir=tmp_path)
    assert {value.dtype for value in load_file(tmp_path / "model/model.safetensors").values()} == {torch.float32}


def test_few_steps_split_a_passage():
    sizes = np.random.default_rng(0).integers(3, 12, 500)
    owners = np.repeat(np.arange(500), sizes)
    order = list(LengthOrder([np.flatnonzero(owners == n).tolist() for n in range(500)], sizes.tolist(), step_size=32))
    assert sorted(order) == list(range(len(owners)))
    encoded = sum(len(set(owners[order[start : start + 32]])) for start in range(0, len(order), 32))
    assert encoded < 520  # cut at every 32nd question, they would be about 595
