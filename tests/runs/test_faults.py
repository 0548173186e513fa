"""A run that is killed, preempted, out of disk or out of memory."""

import contextlib
import errno
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from helpers import csv_rows, python
from safetensors.torch import load_file
from transformers import AutoTokenizer

from commonsense_lab import InputError, load_comve, run_comve, run_mcscript, run_mend, run_probe
from commonsense_lab.mending.selected_text.trainer import Pretrainer
from commonsense_lab.models.devices import advice_on_shortage
from commonsense_lab.runs import active_run as runs
from commonsense_lab.runs.active_run import ActiveRun
from commonsense_lab.runs.folder import stored_results
from commonsense_lab.scorers.resumable import ResumableScorer
from commonsense_lab.training.trainer import GroupTrainer
from modeling.pipeline import CommonsensePipeline

SETTINGS = {"max_steps": 5, "save_steps": 2, "learning_rate": 1e-2, "attention_dropout": 0.3}
EPOCHS = {"max_train_samples": 64, "eval_strategy": "epoch"}  # of two updates each
BEST = {"save_strategy": "epoch", "load_best_model_at_end": True}


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.fixture
def at_call(monkeypatch):
    """at_call(owner, method, n, fault) makes the nth call meet the fault, and gives the list that counts calls."""

    def install(owner, name, number, fault=kill):
        calls, original = [], getattr(owner, name)

        def counted(*args, **kwargs):
            calls.append(None)
            if len(calls) == number:
                fault()
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, counted)
        return calls

    return install


def assert_same_run(ours, theirs):
    torch.testing.assert_close(*(load_file(run / "model/model.safetensors") for run in (ours, theirs)), atol=0, rtol=0)
    assert csv_rows(ours / "probabilities.csv") == csv_rows(theirs / "probabilities.csv")
    losses = [json.loads((run / "results.json").read_text())["train_loss"] for run in (ours, theirs)]
    assert losses[0] == pytest.approx(losses[1]) and not (ours / "unfinished").exists()


def preempt():
    os.kill(os.getpid(), signal.SIGTERM)


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("settings", "fault", "updates"),
    [
        ({}, (GroupTrainer, "training_step", 4), 4 + 3),
        ({}, (GroupTrainer, "_save_optimizer_and_scheduler", 2, full_disk), 4 + 3),
        ({}, (CommonsensePipeline, "save_pretrained", 1, full_disk), 5),
        ({}, (ResumableScorer, "score", 2), 5),
        ({}, (ActiveRun, "finish", 1), 5),
        ({"folds": 3}, (GroupTrainer, "training_step", 9), 9 + 3 + 5),
        ({"save_steps": 99}, (GroupTrainer, "training_step", 3, preempt), 5),
        (EPOCHS, (GroupTrainer, "training_step", 3), 3 + 3),
        (EPOCHS | BEST, (GroupTrainer, "training_step", 2, preempt), 5),
        (EPOCHS | BEST, (GroupTrainer, "training_step", 5, preempt), 5),
    ],
)
@pytest.mark.slow
def test_the_same_command_goes_on_to_the_result_of_an_unbroken_run(
    settings, fault, updates, encoder, at_call, tmp_path
):
    def run(name):
        run_comve("sample", encoder(), output_dir=tmp_path / name, **SETTINGS | settings)

    run("unbroken")
    at_call(*fault)
    steps = at_call(GroupTrainer, "training_step", 0)
    with pytest.raises((Killed, OSError, SystemExit)):
        run("broken")
    assert not (tmp_path / "broken/results.json").exists()
    run("broken")
    assert len(steps) == updates
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")


@pytest.mark.parametrize("job", ["probe", "prediction", "comparison"])
def test_a_run_that_is_cut_short_while_it_stores_its_files_goes_on(job, encoder, trained, monkeypatch, tmp_path):
    run = {
        "probe": partial(run_probe, "sample", encoder(), max_attributes=2),
        "prediction": partial(run_comve, "sample", trained("statement").output_dir / "model"),
        "comparison": partial(run_comve, "sample", encoder(), seeds=[1], max_steps=1),
    }[job]
    write = runs.write_text
    with monkeypatch.context() as patch, pytest.raises(OSError, match="The disk is full"):
        patch.setattr(
            runs, "write_text", lambda f, text: full_disk() if f == tmp_path / runs.RESULTS else write(f, text)
        )
        run(output_dir=tmp_path)
    assert (tmp_path / "report.html").exists()
    listed = run(output_dir=tmp_path).results["files"]
    assert {file.name for file in tmp_path.iterdir() if file.is_file()} == {*listed, "results.json"}
    with contextlib.nullcontext() if job == "comparison" else pytest.raises(InputError, match="already holds"):
        run(output_dir=tmp_path)


def test_a_killed_comparison_goes_on_inside_its_run(encoder, at_call, tmp_path):
    steps = at_call(GroupTrainer, "training_step", 9)
    with pytest.raises(Killed):
        run_mcscript("sample", encoder(), seeds=[1, 2], output_dir=tmp_path, **SETTINGS)
    run_mcscript("sample", encoder(), seeds=[1, 2], output_dir=tmp_path, logging_steps=3, **SETTINGS)
    assert len(steps) == 9 + 3


def test_a_run_never_goes_on_with_other_settings_data_or_model(encoder, at_call, tmp_path):
    at_call(GroupTrainer, "training_step", 4)
    given = {"data": load_comve("sample"), "model": encoder(), "output_dir": tmp_path / "out", **SETTINGS}
    with pytest.raises(Killed):
        run_comve(**given)
    changes = {
        "--learning_rate 0.01, not 0.02": {"learning_rate": 0.02},
        "other data": {"data": {**given["data"], "train": given["data"]["train"].skip(1)}},
        "another model": {"model": encoder("electra")},
    }
    for message, change in changes.items():
        with pytest.raises(InputError, match=f"unfinished run that was made with {message}"):
            run_comve(**given | change)
    run_comve(**given | {"learning_rate": 0.02, "overwrite": True})
    run_comve(**given | {"learning_rate": 0.02, "output_dir": tmp_path / "fresh"})
    assert_same_run(tmp_path / "out", tmp_path / "fresh")


def test_two_runs_do_not_write_to_one_folder(encoder, tmp_path):
    with FileLock(tmp_path / "unfinished/.lock"), pytest.raises(InputError, match="Another run is writing"):
        run_comve("sample", encoder(), output_dir=tmp_path, max_steps=1)


@pytest.mark.parametrize("job", ["probe", "prediction"])
def test_a_run_that_finished_in_the_folder_meanwhile_is_kept(job, encoder, trained, at_call, tmp_path):
    run = {
        "probe": partial(run_probe, "sample", encoder(), max_attributes=2),
        "prediction": partial(run_comve, "sample", trained("statement").output_dir / "model"),
    }[job]
    at_call(ActiveRun, "finish", 1, lambda: run(output_dir=tmp_path, seed=7))
    with pytest.raises(InputError, match="Another run has meanwhile finished"):
        run(output_dir=tmp_path)
    assert stored_results(tmp_path)["settings"]["seed"] == 7


def test_a_resumed_run_goes_on_after_its_checkpoint_was_replaced(encoder, at_call, tmp_path):
    run = partial(run_comve, "sample", encoder(), **SETTINGS)
    run(output_dir=tmp_path / "unbroken")
    resumed = partial(run, output_dir=tmp_path / "out", resume_from_checkpoint=str(tmp_path / "out/checkpoint-2"))
    for stopped in (partial(run, output_dir=tmp_path / "out"), resumed):
        at_call(GroupTrainer, "training_step", 3)
        with pytest.raises(Killed):
            stopped()
    assert not (tmp_path / "out/checkpoint-2").exists()
    resumed()
    assert_same_run(tmp_path / "out", tmp_path / "unbroken")


def test_a_run_goes_on_in_the_precision_that_it_began_in(encoder, at_call, monkeypatch, tmp_path):
    run = partial(run_comve, "sample", encoder(), **SETTINGS)
    run(output_dir=tmp_path / "unbroken", bf16=True)
    at_call(GroupTrainer, "training_step", 4)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("commonsense_lab.training.trainer_flags.bf16_is_faster", lambda *_: True)
        run(output_dir=tmp_path / "moved")
    run(output_dir=tmp_path / "moved")
    assert_same_run(tmp_path / "moved", tmp_path / "unbroken")


@pytest.mark.slow
def test_a_process_that_is_killed_while_it_stores_its_model_leaves_nothing_behind(encoder, tmp_path):
    given = {"data": "sample", "model": str(encoder()), **SETTINGS}
    script = f"""
import os, signal, commonsense_lab.jobs.storing as job, commonsense_lab as lab
job.add_publishing_files = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
lab.run_comve(output_dir={str(tmp_path / "killed")!r}, **{given})
"""
    assert python("-c", script, check=False).returncode == -signal.SIGKILL
    assert list(tmp_path.rglob("*.partial"))
    for name in ("killed", "unbroken"):
        run_comve(output_dir=tmp_path / name, **given)
    assert_same_run(tmp_path / "killed", tmp_path / "unbroken")
    assert not list(tmp_path.rglob("*.partial"))


def test_a_loss_that_is_not_a_number_stops_the_run_early(encoder, at_call):
    steps = at_call(GroupTrainer, "training_step", 0)
    with pytest.raises(InputError, match=r"diverged\. Lower --learning_rate"):
        run_comve("sample", encoder(), max_steps=100, learning_rate=1e30)
    assert len(steps) == 10


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs the device that is always full")
@pytest.mark.parametrize("writer", ["torch", "numpy", "tokenizers"])
def test_a_full_disk_is_named_whichever_library_meets_it(writer, encoder):
    write = {
        "torch": partial(torch.save, torch.ones(10_000)),
        "numpy": np.ones(10_000).tofile,
        "tokenizers": AutoTokenizer.from_pretrained(encoder()).backend_tokenizer.save,
    }[writer]
    with pytest.raises(OSError, match="The disk is full"), advice_on_shortage(""):
        write("/dev/full")


@pytest.mark.parametrize(
    ("trainer", "advice"),
    [(GroupTrainer, "Halve --per_device_train_batch_size"), (Pretrainer, "Lower --pretrain_batch")],
)
def test_running_out_of_memory_names_the_flag_that_helps(trainer, advice, encoder, at_call, tmp_path):
    at_call(trainer, "training_step", 1, lambda: torch.empty(1 << 60, dtype=torch.int8))
    with pytest.raises(InputError, match=rf"out of memory\. {advice}"):
        run_mcscript("sample", encoder(), race="sample", race_selection="all", max_race_passages=4, output_dir=tmp_path)


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError(
            "[enforce fail at alloc_cpu.cpp:114] DefaultCPUAllocator: not enough memory: you tried to allocate"
        ),
        OSError("The paging file is too small for this operation to complete. (os error 1455)"),
        RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GB, other allocations: 0.2 GB)"),
        RuntimeError("Invalid buffer size: 24.00 GB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
    ],
)
def test_every_systems_way_of_running_out_of_memory_is_known(error):
    with pytest.raises(InputError, match=r"out of memory\. Lower it"), advice_on_shortage("Lower it."):
        raise error


def test_a_users_text_is_not_taken_for_a_shortage(encoder, tmp_path):
    (tmp_path / "train.csv").write_text(f"question,A,B,label\nNo space left and out of memory? {'Why? ' * 20},x,y,A\n")
    with pytest.raises(InputError, match="only passages are cut"):
        run_mcscript(tmp_path, encoder(), max_seq_length=16)


@pytest.mark.slow
def test_two_runs_at_once_share_a_cache_and_each_stage_is_made_once(encoder, tmp_path):
    flags = ["--data", "sample", "--model_name_or_path", encoder(), "--knowledge", "triples=sample", "--max_steps", 2]
    flags += ["--race", "sample", "--probe_data", "sample", "--token_budget", 300, "--stages_dir", tmp_path / "stages"]

    def run(name):
        shared = {"COMMONSENSE_CACHE": str(tmp_path / "cache"), "OMP_NUM_THREADS": "1"}
        return python("run_mcscript.py", *flags, "--output_dir", tmp_path / name, **shared).stderr

    with ThreadPoolExecutor() as pool:
        logs = "".join(pool.map(run, ["first", "second"]))
    assert_same_run(tmp_path / "first", tmp_path / "second")
    for stage in ("probe-before", "pretraining-selected", "probe-random"):
        assert logs.count(f"Stage {stage}: starting") == logs.count(f"Stage {stage}: finished before") == 1
    assert not list(tmp_path.rglob("*.partial"))


def test_a_mending_that_is_stopped_after_storing_its_model_goes_on(masked, at_call, tmp_path):
    settings = {"knowledge": ["triples=sample"], "controls": "none", "max_steps": 1, "stages_dir": tmp_path / "stages"}
    settings["max_facts"] = 20
    run_mend(model=masked, **settings)
    at_call(ActiveRun, "finish", 1)  # The stages are finished, so the first call is the mending's own.
    with pytest.raises(Killed):
        run_mend(model=masked, output_dir=tmp_path, **settings)
    assert (tmp_path / "model").exists() and not (tmp_path / "results.json").exists()
    run_mend(model=masked, output_dir=tmp_path, **settings)
    assert (tmp_path / "results.json").exists() and not list(tmp_path.glob(".*"))


def test_the_mark_of_a_stopped_mending_lets_no_other_job_replace_a_model(encoder, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/notes.txt").write_text("mine")
    (tmp_path / ".storing-model").touch()
    with pytest.raises(InputError, match="already holds model"):
        run_comve("sample", encoder(), output_dir=tmp_path, max_steps=1)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"
