"""Probe, select, pretrain, probe again, fine-tune."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoTokenizer, BertForPreTraining, TrainingArguments

from commonsense_lab import InputError, load_questions, run_mcscript, run_probe
from commonsense_lab.mending.selected_text.heads import build_learner
from commonsense_lab.mending.selected_text.sequences import MaskingCollator, build_sequences
from commonsense_lab.mending.selected_text.trainer import Pretrainer
from commonsense_lab.models.pretrained import Pretrained
from data_utils.corpus import load_corpus

PRETRAINING = {"race": "sample", "pretrain_batch_size": 2, "pretrain_length": 43, "pretrain_learning_rate": 1e-2}
# What follows the pretraining needs only a few questions.
PRETRAINING |= {"max_train_samples": 4, "max_eval_samples": 4, "max_predict_samples": 4}
LOOP = {**PRETRAINING, "probe_data": "sample", "token_budget": 300, "max_steps": 1, "learning_rate": 0}


@pytest.fixture(scope="module")
def bert(encoder, tmp_path_factory):
    """With both of BERT's heads."""
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    BertForPreTraining(AutoConfig.from_pretrained(encoder())).save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder()).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def loop(bert, tmp_path_factory):
    return run_mcscript("sample", bert, output_dir=tmp_path_factory.mktemp("loop"), **LOOP)


def pretrained_weights(run, kind):
    return load_file(Path(run.results["pretraining"][kind]["folder"]) / "model.safetensors")


def test_the_loss_is_that_of_berts_own_pretraining_model(bert, tmp_path):
    start, texts = Pretrained.open(bert), load_corpus("sample")["passage"][:]
    rows = build_sequences(texts, [99] * len(texts), start.tokenizer, length=43, in_pairs=True, epochs=1, seed=0)
    trainer = Pretrainer(build_learner(start, None), start.tokenizer, TrainingArguments(tmp_path, use_cpu=True), rows)
    batch = MaskingCollator(start.tokenizer, 0)([row for row in rows if row["second"]][: trainer.args.train_batch_size])
    ours = trainer.compute_loss(trainer.model, batch)
    theirs = BertForPreTraining.from_pretrained(bert)(next_sentence_label=batch.pop("relations"), **batch).loss
    assert ours.item() == pytest.approx(theirs.item(), abs=1e-5)


def test_the_encoder_that_is_fine_tuned_is_the_one_pretrained_on_selected_text(loop, bert):
    name = "encoder.layer.0.output.dense.weight"
    tuned = loop.pipeline.model.encoder.state_dict()[name]  # at a learning rate of 0
    assert tuned.equal(pretrained_weights(loop, "selected")[f"bert.{name}"])
    assert not tuned.equal(pretrained_weights(loop, "random")[f"bert.{name}"])
    assert not tuned.equal(load_file(bert / "model.safetensors")[f"bert.{name}"])
    records = loop.results["pretraining"]
    assert records["selected"]["tokens"] == records["random"]["tokens"] == 300 and records["selected"]["next_sentence"]


def test_the_report_gives_what_probing_each_encoder_gives(loop, bert):
    before = run_probe("sample", bert, random_control=False)
    weak = before.tables["deficient"]["attribute"]
    encoders = {"before": bert, **{name: own["folder"] for name, own in loop.results["pretraining"].items()}}
    for name, folder in encoders.items():
        scores = run_probe("sample", folder, random_control=False).tables["attributes"].set_index("attribute")["f1"]
        assert loop.results["weak_attributes_f1"][name] == pytest.approx(scores[weak].mean())
    assert "after as much random text" in loop.report


def test_finished_stages_are_not_repeated_and_changed_ones_are(loop, bert, tmp_path):
    stages = shutil.copytree(loop.output_dir / "stages", tmp_path / "stages")
    written = {file: file.stat().st_mtime_ns for file in stages.rglob("*")}
    run_mcscript("sample", bert, output_dir=tmp_path, **LOOP | {"learning_rate": 1e-3})
    assert {file: file.stat().st_mtime_ns for file in stages.rglob("*")} == written
    run_mcscript("sample", bert, output_dir=tmp_path, overwrite=True, pretrain_epochs=2, **LOOP)
    added = sorted(folder.name.rsplit("-", 1)[0] for folder in stages.iterdir() if folder not in written)
    assert added == ["pretraining-random", "pretraining-selected", "probe-random", "probe-selected"]


def test_stopped_pretraining_goes_on_to_the_weights_of_an_unbroken_run(bert, tmp_path, monkeypatch):
    settings = {**PRETRAINING, "race_selection": "all", "max_steps": 1, "save_steps": 3}
    unbroken = run_mcscript("sample", bert, output_dir=tmp_path / "unbroken", **settings)
    steps, step = [], Pretrainer.training_step

    def stop_once(self, *args):
        steps.append(self.state.global_step)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return step(self, *args)

    monkeypatch.setattr(Pretrainer, "training_step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        run_mcscript("sample", bert, output_dir=tmp_path / "broken", **settings)
    resumed = run_mcscript("sample", bert, output_dir=tmp_path / "broken", **settings)
    assert steps[7:9] == [7, 6]
    torch.testing.assert_close(pretrained_weights(resumed, "all"), pretrained_weights(unbroken, "all"))


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra"])
def test_an_encoder_without_a_next_sentence_head_learns_by_masking_alone(family, encoder, tmp_path):
    settings = {**PRETRAINING, "race_selection": "all", "pretrain_epochs": 4, "pretrain_batch_size": 4, "max_steps": 1}
    record = run_mcscript("sample", encoder(family), output_dir=tmp_path, **settings).results["pretraining"]["all"]
    assert not record["next_sentence"] and record["new_head"] and record["last_loss"] < record["first_loss"] - 0.5


def test_the_pooler_outlives_masking_alone_and_a_missing_one_follows_the_seed(encoder, tmp_path):
    settings = {"pooling": "cls", "learning_rate": 0, "max_steps": 1, "do_train": True}
    run = run_mcscript("sample", encoder(), race="sample", race_selection="all", **settings)
    assert run.pipeline.model.pooler.weight.equal(load_file(encoder() / "model.safetensors")["pooler.dense.weight"])
    folder = shutil.copytree(encoder(), tmp_path / "bare")
    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: value.clone() for name, value in weights.items() if "pooler" not in name}, folder / "model.safetensors"
    )
    poolers = [run_mcscript("sample", folder, seed=seed, **settings).pipeline.model.pooler.weight for seed in (1, 1, 2)]
    assert poolers[0].equal(poolers[1]) and not poolers[0].equal(poolers[2])


def test_a_finished_probe_names_the_attributes_to_select_for(bert, tmp_path):
    probe = run_probe("sample", bert, random_control=False, output_dir=tmp_path / "probe")
    settings = {**LOOP, "probe_data": None, "probe_again": False, "weak_attributes": 2}
    run = run_mcscript("sample", bert, probe_dir=probe.output_dir, output_dir=tmp_path / "run", **settings)
    chosen = pd.read_csv(Path(run.results["selection"]) / "passages.csv").query("selected > 0")
    assert set(chosen["phrase"]) <= set(probe.tables["deficient"]["phrase"][:2]) and len(chosen)
    assert run.results["probes"] == {}


def test_no_scored_passage_is_pretrained_on(bert, tmp_path):
    texts = [load_questions("sample")[split][0]["passage"] for split in ("train", "validation", "test")]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.txt").write_text(f"A title\n\n{text}")
    run = run_mcscript("sample", bert, race=tmp_path, race_selection="all", max_steps=1, do_train=True)
    assert run.results["corpus"]["held_out_passages"] == 2 and run.results["pretraining"]["all"]["passages"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"race": "nowhere"}, "No data at 'nowhere'"),
        ({"probe_dir": "."}, "holds no attributes.csv"),
        ({"shuffle_relations": True}, "none was given"),
    ],
)
def test_bad_input_to_the_loop_is_refused(settings, message, bert):
    with pytest.raises(InputError, match=message):
        run_mcscript("sample", bert, **settings)
