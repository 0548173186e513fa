"""Whatever is damaged in a run's folder, the same command still ends with the result of an unbroken run."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
from helpers import csv_rows
from transformers import Trainer

from commonsense_lab import InputError, run_comve, run_mcscript
from commonsense_lab.knowledge.graphs import open_graphs
from commonsense_lab.runs.cache import ArrayCache
from commonsense_lab.scorers.resumable import ResumableScorer

SETTINGS = {"max_steps": 5, "save_steps": 2, "save_total_limit": 2, "learning_rate": 1e-2, "attention_dropout": 0.3}
SETTINGS |= {"max_train_samples": 64, "max_eval_samples": 8, "max_predict_samples": 8}


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def zeroed(file):
    content = file.read_bytes()
    third = len(content) // 3  # a few bytes might be zeros already
    file.write_bytes(content[:third] + bytes(third) + content[2 * third :])


def remove(file):
    file.unlink()


def interrupt(*_):
    raise KeyboardInterrupt


def stop(run, folder, update=None):
    """At an update, or else once the model is stored."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        steps, step = iter(range(1, update or 1000)), Trainer.training_step
        patch.setattr(Trainer, "training_step", lambda *args: step(*args) if next(steps, None) else interrupt())
        patch.setattr(ResumableScorer, "score", interrupt)
        run(output_dir=folder)


@pytest.fixture(scope="module")
def runs(encoder, tmp_path_factory):
    root, run = tmp_path_factory.mktemp("damage"), partial(run_comve, "sample", encoder(), **SETTINGS)
    run(output_dir=root / "unbroken")
    stop(run, root / "stopped", 5)
    return run, root


def assert_unbroken(folder, unbroken):
    assert csv_rows(folder / "probabilities.csv") == csv_rows(unbroken / "probabilities.csv")
    assert not (folder / "unfinished").exists()


@pytest.mark.grid
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *(
            (name, cut)
            for name in ("optimizer.pt", "model.safetensors", "scheduler.pt", "rng_state.pth", "config.json")
        ),
        *((name, remove) for name in ("scheduler.pt", "rng_state.pth", "model.safetensors", "trainer_state.json")),
        ("optimizer.pt", zeroed),
        ("model.safetensors", zeroed),
    ],
)
def test_a_checkpoint_that_is_not_whole_is_passed_over(name, damage, runs, tmp_path, caplog):
    run, root = runs
    folder = shutil.copytree(root / "stopped", tmp_path / "out")
    damage(folder / "checkpoint-4" / name)
    with pytest.raises(InputError, match=f"not a whole checkpoint: {name}"):
        run(output_dir=folder, resume_from_checkpoint=str(folder / "checkpoint-4"))
    run(output_dir=folder)
    assert f"checkpoint-4 is not whole, and is passed over: {name}" in caplog.text
    assert "checkpoint-2 is not" not in caplog.text
    assert_unbroken(folder, root / "unbroken")


def test_without_a_whole_checkpoint_the_run_starts_again(runs, tmp_path):
    run, root = runs
    for file in shutil.copytree(root / "stopped", tmp_path / "out").glob("*/optimizer.pt"):
        cut(file)
    run(output_dir=tmp_path / "out", overwrite=True)
    assert_unbroken(tmp_path / "out", root / "unbroken")


@pytest.mark.parametrize("damage", [cut, lambda file: file.write_text("{}")])
def test_a_checkpoints_description_stands_in_for_a_damaged_one(damage, runs, tmp_path):
    run, root = runs
    damage(shutil.copytree(root / "stopped", tmp_path / "out") / "unfinished/run.json")
    with pytest.raises(InputError, match="was made with --seed 42, not 1"):
        run(output_dir=tmp_path / "out", seed=1)
    run(output_dir=tmp_path / "out")
    assert_unbroken(tmp_path / "out", root / "unbroken")


def test_a_run_without_any_description_is_refused_until_overwrite_is_given(runs, tmp_path):
    run, root = runs
    for file in shutil.copytree(root / "stopped", tmp_path / "out").glob("*/run.json"):
        cut(file)
    with pytest.raises(InputError, match=r"does not say which run made it.*--overwrite"):
        run(output_dir=tmp_path / "out")
    run(output_dir=tmp_path / "out", overwrite=True)
    assert_unbroken(tmp_path / "out", root / "unbroken")


BEST = {"eval_strategy": "steps", "eval_steps": 2, "load_best_model_at_end": True, "learning_rate": 0}


@pytest.mark.parametrize(
    ("settings", "update", "file"),
    [
        ({}, None, "model/model.safetensors"),
        ({}, None, "model/config.json"),
        ({}, None, "unfinished/fits.json"),
        ({"folds": 2}, 7, "unfinished/fold-1/model/model.safetensors"),
        (BEST, 5, "checkpoint-2/model.safetensors"),
    ],
)
@pytest.mark.slow
def test_any_other_stored_model_that_is_damaged_is_made_again(settings, update, file, runs, tmp_path, caplog):
    run = partial(runs[0], **settings)
    run(output_dir=tmp_path / "unbroken")
    stop(run, tmp_path / "out", update)
    cut(tmp_path / "out" / file)
    run(output_dir=tmp_path / "out")
    assert "damaged" in caplog.text
    assert_unbroken(tmp_path / "out", tmp_path / "unbroken")


def test_a_damaged_stage_is_made_again(encoder, tmp_path):
    given = {"race": "sample", "probe_data": "sample", "probe_again": False, "token_budget": 200, "max_steps": 1}
    given |= {"max_train_samples": 8, "max_eval_samples": 4, "max_predict_samples": 8}
    run = partial(run_mcscript, "sample", encoder(), stages_dir=tmp_path, **given)
    first = run()
    for pattern, damage in {
        "pretraining-*/encoder/model.safetensors": cut,
        "pretraining-*/encoder/pretraining.json": remove,
        "selection-*/passages.csv": lambda file: file.write_text("".join(file.read_text().splitlines(True)[:3])),
        "probe-*/attributes.csv": cut,
    }.items():
        [file] = tmp_path.glob(pattern)
        whole = file.read_bytes()
        damage(file)
        assert run().results["test_loss"] == first.results["test_loss"] and file.read_bytes() == whole


@pytest.mark.parametrize(
    ("settings", "file", "damage"),
    [
        ({}, "model/model.safetensors", zeroed),
        ({}, "model/pipeline.py", cut),
        ({"lora_rank": 2}, "adapter/adapter_model.safetensors", zeroed),
    ],
)
@pytest.mark.slow
def test_damage_to_a_model_that_waits_to_be_scored_is_undone(settings, file, damage, runs, tmp_path):
    run = partial(runs[0], **settings)
    stop(run, tmp_path)
    whole = (tmp_path / file).read_bytes()
    damage(tmp_path / file)
    run(output_dir=tmp_path)
    assert (tmp_path / file).read_bytes() == whole


def test_a_stored_model_without_its_graph_is_made_again(encoder, tmp_path):
    run = partial(run_mcscript, "sample", encoder(), knowledge=["triples=sample"], max_steps=1)
    run(output_dir=tmp_path / "unbroken")
    stop(run, tmp_path / "out")
    remove(tmp_path / "out/model/graph-triples.safetensors")
    run(output_dir=tmp_path / "out")
    assert_unbroken(tmp_path / "out", tmp_path / "unbroken")


def test_a_users_own_folder_of_folds_is_kept(runs, tmp_path):
    (tmp_path / "unfinished/fold-1").mkdir(parents=True)
    with pytest.raises(InputError, match="unfinished is yours"):
        runs[0](output_dir=tmp_path)


@pytest.fixture(scope="module")
def compared(runs):
    run, root = runs
    return run(seeds=[1], output_dir=root / "compared")


@pytest.mark.parametrize(
    "damage",
    [cut, remove, lambda file: file.write_text(file.read_text().replace(",0", ",sense").replace(",1", ",sense"))],
)
def test_a_comparison_does_not_count_damaged_predictions(damage, runs, compared, tmp_path):
    run = partial(runs[0], seeds=[1], output_dir=shutil.copytree(compared.output_dir, tmp_path, dirs_exist_ok=True))
    damage(tmp_path / "run/seed-1/predictions.csv")
    with pytest.raises(InputError, match=r"predictions\.csv is missing or cut off.*add --overwrite"):
        run()
    assert run(overwrite=True).results["comparison"] == compared.results["comparison"]


@pytest.mark.parametrize("left", ["fits.json", "fold-1/model/fits.json"])
def test_what_a_kill_leaves_of_the_last_clean_up_is_not_taken_for_the_users(left, runs, tmp_path):
    run, root = runs
    file = shutil.copytree(root / "unbroken", tmp_path / "out") / "unfinished" / left
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps([{"seconds": 1, "history": []}]))
    with pytest.raises(InputError, match=r"already holds results\.json"):
        run(output_dir=tmp_path / "out")
    assert "train_loss" in run(output_dir=tmp_path / "out", overwrite=True).results
    assert_unbroken(tmp_path / "out", root / "unbroken")


@pytest.mark.parametrize("file", ["fold-1/model/model.safetensors", "adapter/fold-1/adapter_model.safetensors"])
@pytest.mark.slow
def test_a_fold_with_zeroed_weights_is_trained_again(file, runs, tmp_path):
    run = partial(runs[0], folds=2, lora_rank=2)
    run(output_dir=tmp_path / "unbroken")
    stop(run, tmp_path / "out", 7)
    zeroed(tmp_path / "out/unfinished" / file)
    run(output_dir=tmp_path / "out")
    assert_unbroken(tmp_path / "out", tmp_path / "unbroken")
    assert len({each.read_bytes() for each in tmp_path.glob("*/adapter/fold-1/*.safetensors")}) == 1


def test_a_cached_graph_with_zeros_in_it_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("COMMONSENSE_CACHE", str(tmp_path))
    whole = open_graphs(["triples=sample"])[0].sha256()
    zeroed(*tmp_path.rglob("*.safetensors"))
    assert open_graphs(["triples=sample"])[0].sha256() == whole


def test_cached_answers_with_zeros_in_them_are_not_used(tmp_path):
    cache, answers = ArrayCache(True, tmp_path), np.linspace(1, 2, 600).reshape(20, 30).T
    cache.put("key", answers)
    [file] = tmp_path.rglob("*.npy")
    assert np.array_equal(cache.get("key"), answers) and np.array_equal(np.load(file), answers)
    zeroed(file)
    assert cache.get("key") is None
    np.save(file, answers)  # as earlier releases did
    assert np.array_equal(cache.get("key"), answers)
