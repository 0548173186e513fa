"""Runs go on after an upgrade: those that a release stored (`fixtures/make_runs.py`), and those begun today."""

import json
import shutil
from dataclasses import field, make_dataclass
from pathlib import Path

import pytest
import transformers
from helpers import ROOT, python
from transformers import BertConfig, Trainer

import commonsense_lab as lab
from commonsense_lab import InputError
from commonsense_lab.arguments import ComveArguments, McscriptArguments
from commonsense_lab.jobs import comve
from commonsense_lab.mending.selected_text.probes import Prober
from commonsense_lab.runs.digests import digest
from commonsense_lab.runs.stages import Stages
from commonsense_lab.scorers.likelihood import LikelihoodScorer

RELEASES = sorted(ROOT.glob("tests/fixtures/release-*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def released(request, tmp_path, monkeypatch):
    """Enters a copy of a release's folders, and gives its record of them."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    return json.loads((request.param / "runs.json").read_text())


def stored_by(released, name):
    if name not in released:
        pytest.skip(f"this release could not store {name}")
    return released[name]


@pytest.fixture
def updates(monkeypatch):
    """Counts updates. `updates.stop_at = n` kills the run at the nth."""

    class Updates(list):
        stop_at = None

    made, original = Updates(), Trainer.training_step

    def counted(*args, **kwargs):
        made.append(None)
        if len(made) == made.stop_at:
            raise KeyboardInterrupt
        return original(*args, **kwargs)

    monkeypatch.setattr(Trainer, "training_step", counted)
    return made


@pytest.fixture
def scored(monkeypatch):
    """Lists how many items a language model is given each time."""
    sizes, original = [], LikelihoodScorer.score_groups
    monkeypatch.setattr(
        LikelihoodScorer, "score_groups", lambda *given: sizes.append(len(given[1])) or original(*given)
    )
    return sizes


def run_again(released, name, **changes):
    return getattr(lab, released[name]["job"])(**{"output_dir": name, **released[name]["settings"], **changes})


def upgrade_everything(monkeypatch):
    """A later release of this package with one more flag, on a later transformers with one more config field."""
    monkeypatch.setattr(lab, "__version__", "9.0.0")
    later = make_dataclass("Later", [("new_flag", int, field(default=3))], bases=(ComveArguments,), frozen=True)
    monkeypatch.setattr(comve, "ComveArguments", later)
    monkeypatch.setattr(transformers.configuration_utils, "__version__", "5.999.0")
    to_dict = BertConfig.to_dict
    monkeypatch.setattr(BertConfig, "to_dict", lambda config: to_dict(config) | {"new_field": 1})


@pytest.mark.grid
@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("name", ["stopped", "stopped-folds", "stopped-lora"])
def test_a_released_unfinished_run_goes_on(name, upgraded, released, updates, monkeypatch):
    expected = stored_by(released, name)["expected"]
    if upgraded:
        upgrade_everything(monkeypatch)
    run = run_again(released, name)
    assert len(updates) == 2
    assert run.tables["probabilities"]["probability"].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_released_stopped_evaluation_keeps_its_scores(released, scored):
    expected = stored_by(released, "stopped-scoring")["expected"]
    run = run_again(released, "stopped-scoring")
    assert scored == [5]  # the test items, and not the three of dev
    assert run.tables["eval_probabilities"]["log_likelihood"].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_released_mendings_scores_are_found_again(released, caplog):
    """The release's base model has no head, and so is not scored. Its mended model stands in as the base."""
    stored_by(released, "mending")
    [teaching], [scoring] = (Path("stages").glob(f"{name}-after-*") for name in ("teaching", "benchmarks"))
    expected = json.loads((scoring / "results.json").read_text())["tasks"]["questions"]["eval_accuracy"]
    scoring.rename(scoring.with_name(scoring.name.replace("after", "before")))
    with caplog.at_level("INFO", "commonsense_lab"):
        run = run_again(released, "mending", model=teaching / "model", method="facts")
    assert "Stage benchmarks-before: finished before" in caplog.text
    assert run.results["before"]["tasks"]["questions"]["eval_accuracy"] == expected


def test_a_released_checkpoint_is_resumed_by_name(released, updates):
    run = run_again(released, "stopped", output_dir="other", resume_from_checkpoint="stopped/checkpoint-2")
    assert len(updates) == 2
    expected = released["stopped"]["expected"]
    assert run.tables["probabilities"]["probability"].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_released_comparison_takes_another_seed(upgraded, released, updates, monkeypatch):
    if upgraded:
        upgrade_everything(monkeypatch)
    table = run_again(released, "comparison", seeds=[1, 2], dataloader_num_workers=0).tables["runs"]
    assert len(updates) == 4 and "seed_2" in table
    assert table["seed_1"].tolist() == released["comparison"]["expected"]


@pytest.mark.parametrize("name", ["stopped", "comparison"])
@pytest.mark.parametrize("change", ["setting", "data", "model"])
def test_a_released_run_is_not_taken_for_another(name, change, released, tmp_path):
    data = tmp_path / "copy" / released[name]["settings"]["data"] / "train.csv"
    if change == "data":
        data.write_text(data.read_text().replace("cats", "cows"))
    if change == "model":
        BertConfig.from_pretrained("encoder", hidden_act="relu").save_pretrained("encoder")
    message = {"setting": "--weight_decay 0.01, not 0.5", "data": "other data", "model": "another model"}[change]
    with pytest.raises(InputError, match=message if name == "stopped" else "already holds"):
        run_again(released, name, **{"weight_decay": 0.5} if change == "setting" else {})


@pytest.mark.slow
def test_a_released_checkpoint_runs_on_its_own_code(released, tmp_path):
    script = f"""
import json, sys
sys.modules["commonsense_lab"] = sys.modules["modeling"] = None
from transformers import pipeline
print(json.dumps(pipeline(model="standalone", trust_remote_code=True)({released["standalone"]["input"]}, top_k=None)))
"""
    expected = [each | {"score": pytest.approx(each["score"], abs=1e-5)} for each in released["standalone"]["output"]]
    assert lab.load_pipeline("standalone")(released["standalone"]["input"], top_k=None) == expected
    if hasattr(transformers.PreTrainedModel, "is_activation_checkpointing"):  # its code is for transformers 5.23 on
        assert json.loads(python("-c", script, cwd=tmp_path / "copy").stdout) == expected


def test_the_names_of_released_stages_have_not_changed(tmp_path):
    """The values are those that release 0.1.0 gives."""
    (tmp_path / "norms.csv").write_text("object,attribute\ndog,barks\n")
    prober = Prober.plan(
        McscriptArguments(probe_data=str(tmp_path / "norms.csv")), Stages(tmp_path, True), lab.run_probe
    )
    assert prober.inputs == "63da5abf8b00c7a41bb603539d65612fe98b8bd01471184c968e9f28a516e3eb"
    assert digest("text", 1) == "fbc0b4ce9d6f04b22827ffd41c6b5b81a1f10200dcea661834584e7848634101"


STOPPED = {"max_steps": 4, "save_steps": 2, "output_dir": "out"}


@pytest.mark.parametrize(
    "harmless",
    [
        {},
        {"adam_beta1": 0.9, "optim": "adamw_torch_fused", "learning_rate": 3e-5},  # the defaults, written out
        {"run_name": "second try", "dataloader_pin_memory": False, "eval_strategy": "epoch", "label_base": 0},
        {"use_cpu": True, "max_predict_samples": None, "per_device_eval_batch_size": 2},
        {"data": "saved again", "columns": {"label": "gold"}},
    ],
    ids=["nothing", "defaults", "no effect", "scoring", "same items"],
)
@pytest.mark.slow
def test_a_run_is_known_by_what_changes_its_result(harmless, released, updates, monkeypatch, tmp_path):
    for file in (tmp_path / "copy/pairs").iterdir():
        (tmp_path / "copy/saved again").mkdir(exist_ok=True)
        text = file.read_text().replace(",", ";").replace("label", "gold")
        (tmp_path / "copy/saved again" / file.name).write_text(text, "utf-16")
    given = {"data": "pairs", "model": "encoder", **STOPPED}
    lab.run_comve(**given | {"output_dir": "set", "seeds": [1]})
    updates.stop_at = len(updates) + 4
    with pytest.raises(KeyboardInterrupt):
        lab.run_comve(**given)
    upgrade_everything(monkeypatch)
    updates.clear()
    lab.run_comve(**given | harmless)
    assert len(updates) == 2
    lab.run_comve(**given | harmless | {"output_dir": "set", "seeds": [1, 2]})
    assert len(updates) == 2 + 4


def test_the_same_file_read_in_another_way_is_other_data(released, updates):
    updates.stop_at = 4
    with pytest.raises(KeyboardInterrupt):
        lab.run_comve("pairs", "encoder", **STOPPED)
    with pytest.raises(InputError, match="was made with other data"):
        lab.run_comve("pairs", "encoder", columns=["sent0=sent1", "sent1=sent0"], **STOPPED)


def test_where_the_best_checkpoint_is_kept_it_matters_when_checkpoints_are_saved(released):
    given = {
        "max_steps": 4,
        "eval_strategy": "steps",
        "load_best_model_at_end": True,
        "seeds": [1],
        "output_dir": "out",
    }
    lab.run_comve("pairs", "encoder", logging_steps=2, save_steps=2, **given)
    with pytest.raises(InputError, match="already holds"):
        lab.run_comve("pairs", "encoder", logging_steps=4, save_steps=4, **given)


def test_an_unfinished_run_of_a_newer_format_is_refused(released, tmp_path):
    (tmp_path / "copy/stopped/unfinished/run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        run_again(released, "stopped")
