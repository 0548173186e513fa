"""What each format version stored must open, and give the same outputs, in every later release."""

import json
import shutil

import pytest
from helpers import ROOT, csv_rows

from commonsense_lab import InputError, load_pipeline, run_comve
from commonsense_lab.mending.selected_text.probes import Probe
from commonsense_lab.runs import stored_results

VERSIONS = sorted(ROOT.glob("tests/fixtures/format-*"))
CHECKPOINTS = [
    pytest.param(folder / kind / ("model" if kind == "plain" else ""), expected, id=f"{folder.name}-{kind}")
    for folder in VERSIONS
    for kind, expected in json.loads((folder / "expected.json").read_text()).items()
]


@pytest.mark.parametrize(("folder", "expected"), CHECKPOINTS)
def test_a_stored_checkpoint_gives_its_stored_outputs(folder, expected):
    ranked = load_pipeline(folder)(expected["input"], top_k=None)
    assert ranked == [{**each, "score": pytest.approx(each["score"], abs=1e-5)} for each in expected["output"]]


@pytest.mark.parametrize(("folder", "expected"), CHECKPOINTS)
def test_a_newer_checkpoint_is_refused(folder, expected, tmp_path):
    file = shutil.copytree(folder, tmp_path / "model") / "config.json"
    config = json.loads(file.read_text())
    file.write_text(json.dumps(config | {"model_type": "not-yet-known", "commonsense": {"format_version": 999}}))
    with pytest.raises(InputError, match=r"format version 999.*Upgrade"):
        load_pipeline(file.parent)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_stored_run_folders_open(folder):
    stored = stored_results(folder / "plain")
    run = run_comve("sample", folder / "plain/model", do_predict=True, max_predict_samples=3)
    assert run.results["test_loss"] == pytest.approx(stored["test_loss"], abs=1e-5)
    assert run.tables["predictions"].values.tolist() == csv_rows(folder / "plain/predictions.csv")
    assert Probe.read(folder / "probe").scores["f1"].median() == pytest.approx(
        stored_results(folder / "probe")["median_f1"]
    )
