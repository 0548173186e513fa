"""An export gives the probabilities of the stock classes, without torch, and never harms what is there."""

import json
import re
import shutil

import onnx
import pytest
import torch
from helpers import ROOT, VECTORS, fresh_pipeline, python
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import commonsense_lab as lab
from commonsense_lab.publishing import onnx_folder
from commonsense_lab.scorers.judges import open_judge

TEXTS = ["Fish live in water, and read text, too.", "Cats bark", " A [SEP] is </s> text. ", "long " * 200, "Ice flies"]
# Torch can still be found, so a library that imports it wherever it is installed fails too.
WITHOUT_TORCH = """
import sys

class Refusing:
    def find_spec(self, name, *_):
        if name.startswith(("torch.", "transformers.")):
            raise ImportError(name)

sys.meta_path.insert(0, Refusing())
"""


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    """A RoBERTa whose probabilities are far apart, with the labels of ComVE A, of which the first is the true one."""
    pipeline = fresh_pipeline(encoder("roberta"), "comve_a", "statement", None, max_length=64)
    pipeline.save_pretrained(folder := tmp_path_factory.mktemp("scorer"))
    return folder


@pytest.fixture(scope="module")
def exported(model, tmp_path_factory):
    """exported(int8) is the folder of an export."""
    root = tmp_path_factory.mktemp("exports")

    def folder(int8):
        if not (root / str(int8)).exists():
            lab.export(model, root / str(int8), int8=int8)
        return root / str(int8)

    return folder


@torch.no_grad()
def stock(model, texts):
    tokenizer, classifier = (
        AutoTokenizer.from_pretrained(model),
        AutoModelForSequenceClassification.from_pretrained(model),
    )
    options = {"truncation": True, "max_length": 64, "split_special_tokens": True, "return_tensors": "pt"}
    return [classifier(**tokenizer(text.strip(), **options)).logits.softmax(1)[0, 0].item() for text in texts]


@pytest.mark.slow
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-5), (True, 0.03)])
def test_it_gives_the_models_probabilities_whatever_the_batch(int8, tolerance, model, exported):
    texts = [*TEXTS, *(text for pair in lab.load_comve("sample")["test"]["statements"] for text in pair)]
    rows = list(lab.score(exported(int8), texts))
    found, expected = [row["probability"] for row in rows], stock(model, texts)
    assert found == pytest.approx(expected, abs=tolerance) and max(expected) - min(expected) > 0.15
    assert [row["cut"] for row in rows[:5]] == [False, False, False, True, False]
    judge = open_judge(exported(int8))
    assert found == pytest.approx([judge.probabilities([text])[0] for text in texts], abs=1e-6)
    onnx.checker.check_model(exported(int8) / "model.onnx", full_check=True)
    assert str(ROOT).encode() not in (exported(int8) / "model.onnx").read_bytes()
    for bad in (" ", "Owls \ud83e"):
        with pytest.raises(lab.InputError, match=r"no text empty|half a character"):
            judge.probabilities(["Cats bark", bad])


@pytest.mark.slow
def test_score_runs_where_torch_cannot_be_imported(model, exported, saved):
    assert "ImportError" in python("-c", WITHOUT_TORCH + "import torch", check=False).stderr
    file = saved("in.jsonl", [{"statement": text, "label": n > 0} for n, text in enumerate([*TEXTS, "Owls fly"])])
    words = ["score", exported(False), file, "--format", "jsonl", "--sentences", "--precision", 0.5, "--labelled", file]
    printed = python("-c", WITHOUT_TORCH + "from commonsense_lab.__main__ import main; main()", *words).stdout
    found = {row["statement"]: row["probability"] for row in map(json.loads, printed.splitlines())}
    assert len(found) >= 5 and list(found.values()) == pytest.approx(stock(model, found), abs=1e-5)


@pytest.mark.slow
def test_the_docs_example_needs_neither_torch_nor_this_package(model, exported, tmp_path):
    [code] = re.findall(r"```py\n(.*?)```", (ROOT / "docs/filter.md").read_text(), re.DOTALL)
    shutil.copytree(exported(False), tmp_path / "runs/fast")
    printed = python("-c", WITHOUT_TORCH + "sys.modules['commonsense_lab'] = None\n" + code, cwd=tmp_path).stdout
    assert float(printed) == pytest.approx(stock(model, ["Fish live in water."])[0], abs=1e-5)


@pytest.mark.slow
def test_the_command_reports_the_check_and_replaces_only_when_asked(command, model, exported, saved, tmp_path):
    folder, file = shutil.copytree(exported(False), tmp_path / "out"), saved("in.txt", "\n".join(TEXTS))
    assert "add --overwrite" in command("export", model, folder, fails=True)
    assert "on 5 statements" in command("export", model, folder, "--overwrite", "--int8", "--statements", file)
    found = (row["probability"] for row in lab.score(folder, TEXTS))
    largest = max(abs(ours - theirs) for ours, theirs in zip(found, stock(model, TEXTS), strict=True))
    record = json.loads((folder / "export.json").read_text())
    assert record["bits"] == 8 and record["check"]["largest_difference"] == pytest.approx(largest, abs=1e-5)
    assert (folder / "model.onnx").stat().st_size < 0.7 * (exported(False) / "model.onnx").stat().st_size
    saved("out/notes.md", "Mine.")
    assert "also notes.md" in command("export", model, folder, "--overwrite", fails=True)
    assert "an export already" in command("export", folder, "other", fails=True)
    assert "Leave out --dtype" in command("score", folder, file, "--dtype", "bfloat16", fails=True)
    assert "is an export" in command("try", folder, "Cats bark", fails=True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ensemble", "hidden-statement", "decoder"])
def test_other_kinds_of_scorer_are_exported_and_large_weights_lie_beside(kind, trained, causal, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_folder, "_MOST_BYTES_IN_A_GRAPH", 0)
    is_new = kind == "decoder"
    pipeline = fresh_pipeline(causal("llama"), "statements", "statement", None) if is_new else trained(kind).pipeline
    if is_new:
        pipeline.tokenizer.truncation_side = "left"
        pipeline = lab.load_pipeline(pipeline.model, pipeline.tokenizer)
    lab.export(pipeline.model, tmp_path, tokenizer=pipeline.tokenizer)
    texts = [*TEXTS, "Cats bark. " * 200 + "Ice is cold."]
    expected = [
        each["score"] for row in pipeline(texts, top_k=None) for each in row if each["label"] in ("true", "sense")
    ]
    assert open_judge(tmp_path).probabilities(texts) == pytest.approx(expected, abs=1e-5)
    assert (tmp_path / "model.onnx.data").exists()


@pytest.mark.slow
def test_what_cannot_be_exported_leaves_an_earlier_export_as_it_was(exported, tmp_path):
    folder = shutil.copytree(exported(False), tmp_path / "out")
    recurrent = lab.run_comve("sample", system="han", vectors=VECTORS, max_steps=1).pipeline
    with pytest.raises(lab.InputError, match="cannot be exported"):
        lab.export(recurrent.model, folder, tokenizer=recurrent.tokenizer, overwrite=True)
    assert list(tmp_path.iterdir()) == [folder]
    assert (folder / "model.onnx").read_bytes() == (exported(False) / "model.onnx").read_bytes()


@pytest.mark.slow
def test_a_graph_that_differs_from_its_model_is_refused(model, tmp_path):
    pipeline = lab.load_pipeline(model)
    pipeline.model.classifier.register_forward_hook(
        lambda *given: given[2].flip(1) if torch.onnx.is_in_onnx_export() else None
    )
    with pytest.raises(lab.InputError, match="cannot be exported faithfully"):
        lab.export(pipeline.model, tmp_path / "out", tokenizer=pipeline.tokenizer)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_8_bits_are_refused_where_they_change_many_verdicts(model, tmp_path):
    pipeline = lab.load_pipeline(model)
    texts = [text for pair in lab.load_comve("sample")["test"]["statements"] for text in pair]
    layer = pipeline.model.roberta.encoder.layer[-1]
    with torch.no_grad():  # One huge channel that nothing reads leaves the model sound, and drowns all the others.
        layer.intermediate.dense.weight[0], layer.output.dense.weight[:, 0] = 1e7 * torch.eye(32)[0], 0
        layer.intermediate.dense.bias[0] = 1e8
        layer.output.dense.weight *= 10
        usual = [row["probability"] for row in lab.score(pipeline.model, texts, tokenizer=pipeline.tokenizer)]
        pipeline.model.classifier.out_proj.bias[1] += torch.tensor(usual).median().logit()  # so that verdicts differ
    with pytest.raises(lab.InputError, match="8 bits change"):
        lab.export(pipeline.model, tmp_path / "out", tokenizer=pipeline.tokenizer, int8=True, statements=texts)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "export.json"])
def test_a_damaged_export_gets_a_message(name, exported, tmp_path):
    file = shutil.copytree(exported(False), tmp_path / "out") / name
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(lab.InputError, match="export it again"):
        open_judge(tmp_path / "out")


def test_a_later_format_is_refused(saved):
    with pytest.raises(lab.InputError, match="Upgrade"):
        open_judge(saved("out/export.json", {"format_version": 2}).parent)


def test_a_folder_that_is_not_an_export_is_never_replaced(command, model, saved):
    for target in (model, saved("notes.txt", "Mine."), saved("theirs/export.json", {"rows": []}).parent):
        assert "is not an export" in command("export", model, target, "--overwrite", fails=True)


def test_only_a_scorer_of_statements_is_exported(command, trained, encoder, tmp_path):
    assert "cannot score one alone" in command("export", trained("pair").output_dir / "model", "out", fails=True)
    assert "was not trained by" in command("export", encoder(), "out", fails=True)
    assert not list(tmp_path.iterdir())
