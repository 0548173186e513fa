"""A finished model/ stands alone."""

import json
import re
import shutil

import pandas as pd
import pytest
from helpers import KINDS, by_hand, csv_rows, fresh_pipeline, probabilities, python, sample_items
from transformers import pipeline as stock_pipeline

import commonsense_lab
from commonsense_lab import InputError, load_pipeline, run_comve, run_mcscript
from commonsense_lab.knowledge.graphs import compile_graph
from modeling.scorer import CommonsenseModel

# Runs where none of this project's packages can be imported, nor what only they depend on.
STRANGER = """
import json, os, runpy, sys
sys.modules.update(dict.fromkeys(["commonsense_lab", "data_utils", "modeling", "datasets", "lemminflect", "evaluate"]))
from transformers import AutoModel, AutoModelForSequenceClassification, pipeline

results, home = {}, os.getcwd()
for kind, (folder, items, snippet, copy) in json.load(open(sys.argv[1])).items():
    pipeline(model=folder, trust_remote_code=True).save_pretrained(copy)
    scores = [pipeline(model=f, trust_remote_code=True)(items, top_k=None, batch_size=3) for f in (folder, copy)]
    autos = (AutoModel, AutoModelForSequenceClassification)
    classes = [type(auto.from_pretrained(folder, trust_remote_code=True)).__name__ for auto in autos]
    printed = []
    os.chdir(folder)
    exec(snippet, {"print": printed.append})
    handled = runpy.run_path("handler.py")["EndpointHandler"](folder)({"inputs": items})
    os.chdir(home)
    scores.append(handled)
    results[kind] = {"scores": scores, "classes": classes, "printed": printed}
json.dump(results, open(sys.argv[2], "w"))
"""


@pytest.fixture(scope="module")
def elsewhere(trained, tmp_path_factory):
    root, requests = tmp_path_factory.mktemp("elsewhere"), {}
    for kind in KINDS:
        folder = shutil.copytree(trained(kind).output_dir / "model", root / kind / "model")
        [snippet] = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
        requests[kind] = (str(folder), sample_items(kind).to_list(), snippet, str(root / kind / "copy"))
    (root / "requests.json").write_text(json.dumps(requests))
    python("-c", STRANGER, "requests.json", "results.json", cwd=root, COMMONSENSE_CACHE=str(root / "empty"))
    return json.loads((root / "results.json").read_text())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_a_new_process_with_only_transformers_gets_the_trainers_probabilities(kind, trained, elsewhere):
    before_saving = trained(kind).tables["probabilities"]["probability"].tolist()
    for ranked in elsewhere[kind]["scores"]:  # as it was stored, saved again by the pipeline, and through the handler
        scores = [choice["score"] for choices in ranked for choice in sorted(choices, key=lambda c: c["label"])]
        assert scores == pytest.approx(before_saving, abs=1e-5)
    stock = kind in ("statement", "pair", "reasons")
    own = "EnsembleModel" if "ensemble" in kind else "WordModel" if kind in ("svm", "recurrent") else "CommonsenseModel"
    expected = ["BertModel", "BertForSequenceClassification"] if stock else [own] * 2
    assert elsewhere[kind]["classes"] == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_the_card_is_ours_and_its_snippet_runs(kind, trained, elsewhere):
    run = trained(kind)
    card = (run.output_dir / "model/README.md").read_text()
    assert f"{by_hand(run.results['test_accuracy'])} (95% interval" in card
    assert str(run.output_dir.parent.parent) not in card
    assert [set(answer) for answer in elsewhere[kind]["printed"]] == [{"label", "score"}]


@pytest.mark.grid
@pytest.mark.parametrize("kind", KINDS)
def test_a_checkpoint_needs_no_flags_to_predict_again(kind, trained, tmp_path):
    first = trained(kind).output_dir
    getattr(commonsense_lab, KINDS[kind][0])("sample", first / "model", output_dir=tmp_path)
    for name in ("predictions.csv", "probabilities.csv"):
        assert csv_rows(tmp_path / name) == csv_rows(first / name)
    # The first run calibrated its scores on dev, and did not compute them again.
    again, before = (csv_rows(folder / "eval_probabilities.csv")[1:] for folder in (tmp_path, first))
    assert [row[:-1] for row in again] == [row[:-1] for row in before]
    assert [float(row[-1]) for row in again] == pytest.approx([float(row[-1]) for row in before], abs=1e-6)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("kind", ["statement", "shared"])
def test_a_run_folder_holds_versioned_files_and_nothing_pickled(kind, trained):
    folder = trained(kind).output_dir
    assert {path.name for path in folder.iterdir()} == {
        *("model", "results.json", "report.html"),
        *(f"{prefix}{name}.csv" for prefix in ("", "eval_") for name in ("predictions", "probabilities", "choices")),
    }
    assert {path.suffix for path in (folder / "model").iterdir()} == {".json", ".md", ".py", ".safetensors", ".txt"}
    assert json.loads((folder / "model/config.json").read_text())["commonsense"]["format_version"] == 1
    assert json.loads((folder / "results.json").read_text()) == trained(kind).results
    assert trained(kind).results["format_version"] == 1


@pytest.mark.parametrize("kind", ["statement", "shared"])
def test_a_newer_format_is_refused(kind, trained, tmp_path):
    config = shutil.copytree(trained(kind).output_dir / "model", tmp_path / "model") / "config.json"
    config.write_text(config.read_text().replace('"format_version": 1', '"format_version": 3'))
    with pytest.raises(InputError, match=r"format version 3.*Upgrade"):
        load_pipeline(config.parent)


def test_a_graph_comes_from_the_revision_that_the_weights_come_from(trained, tmp_path):
    """A Hub cache that holds two commits, where `main` has moved on to another graph."""
    repository, old, new = tmp_path / "models--someone--scorer", "a" * 40, "b" * 40
    for commit in (old, new):
        shutil.copytree(trained("joint").output_dir / "model", repository / "snapshots" / commit)
    later = compile_graph("triples", [("cat", "likes", "milk")])
    later.save(repository / "snapshots" / new / "graph-triples.safetensors")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(new)
    pinned = CommonsenseModel.from_pretrained("someone/scorer", revision=old, cache_dir=tmp_path)
    assert pinned.graphs == trained("joint").pipeline.model.graphs
    assert CommonsenseModel.from_pretrained("someone/scorer", cache_dir=tmp_path).graphs == [later]


@pytest.mark.parametrize("lost", ["graph-triples.safetensors", "model.safetensors", "tokenizer.json"])
def test_a_checkpoint_that_lost_a_file_is_refused(lost, trained, tmp_path):
    folder = shutil.copytree(trained("joint").output_dir / "model", tmp_path / "model")
    (folder / lost).unlink()
    with pytest.raises(InputError, match=lost.split(".")[0]):
        load_pipeline(folder)


def test_training_goes_on_from_a_checkpoints_head_or_says_that_it_cannot(trained, caplog):
    settings = {"do_train": True, "do_predict": True, "max_steps": 1, "learning_rate": 0}
    first = trained("shared")
    again = run_mcscript("sample", first.output_dir / "model", **settings)
    assert again.tables["probabilities"].equals(first.tables["probabilities"])
    assert "another design" not in caplog.text
    other = run_comve("sample", first.output_dir / "model", **settings).pipeline.model
    assert other.bert.embeddings.word_embeddings.weight.equal(first.pipeline.model.get_input_embeddings().weight)
    assert "another design" in caplog.text


def test_one_statement_gets_what_the_stock_pipeline_gives(trained):
    folder = trained("statement").output_dir / "model"
    texts = ["The bread ate the dog.", "I cut the bread."]
    ours, stock = load_pipeline(folder)(texts, batch_size=2), stock_pipeline("text-classification", str(folder))(texts)
    assert [answer["label"] for answer in ours] == [answer["label"] for answer in stock]
    assert [answer["score"] for answer in ours] == pytest.approx([answer["score"] for answer in stock], abs=1e-5)
    assert ours[0]["label"] in ("sense", "nonsense")


def test_two_statements_are_scored_apart_and_never_joined(trained):
    pipeline, texts = trained("statement").pipeline, ["The bread ate the dog.", "I cut the bread.", "A cat sang."]
    alone = [{c["label"]: c["score"] for c in choices} for choices in pipeline(texts, top_k=None)]
    odds = [scores["nonsense"] / scores["sense"] for scores in alone]
    assert probabilities(pipeline, [{"statements": texts}]) == pytest.approx([o / sum(odds) for o in odds], abs=1e-5)
    with pytest.raises(ValueError, match="This model takes"):
        pipeline({"text": texts[0], "text_pair": texts[1]})
    assert pipeline([]) == []


@pytest.mark.parametrize(
    ("kind", "example", "message"),
    [
        ("pair", "One statement.", "joined pairs takes exactly two"),
        ("reasons", "One statement.", '"reasons"'),
        ("shared", {"statements": ["a", "b"]}, '"answers"'),
        ("shared", {"answers": ["a", "b"]}, '"question"'),
        ("statement", {"statements": "ab"}, '"statements"'),
        ("shared", {"context": "A story.", "question": "Why?", "answers": ["a", "b"]}, '"passage"'),
        ("statement", " ", "no text empty"),
    ],
)
def test_the_pipeline_says_what_it_takes(kind, example, message, trained):
    with pytest.raises(ValueError, match=message):
        trained(kind).pipeline(example)


def test_the_pipeline_takes_a_data_frame_whatever_its_labels(trained):
    pipeline, items = trained("statement").pipeline, sample_items("statement").take(3)
    frame = pd.DataFrame(items.to_list()).assign(label=["A", None, "B"])
    assert pipeline(frame) == pipeline(items)


def words(count, word="cat"):
    """The tiny vocabulary has a token for each of these words."""
    return " ".join([word] * count)


@pytest.mark.parametrize(
    ("design", "example", "unread"),
    [
        (("comve_a", "statement"), f"{words(18)} ate bread", {"statements": ["ate bread"]}),
        (("comve_a", "statement"), {"statements": ["A dog.", words(19)]}, {"statements": ["", "cat"]}),
        (("comve_a", "statement"), words(9000), {"statements": [words(8982)]}),
        (("comve_a", "statement"), words(18), None),
        (("comve_a", "pair"), {"statements": [words(17), words(2, "dog")]}, {"statements": [words(2), ""]}),
        (("comve_b", "statement"), {"statement": words(17), "reasons": ["dog", "a dog"]}, {"statement": words(2)}),
        (("comve_b", "statement"), {"statement": "dog", "reasons": ["dog", words(17)]}, {"reasons": ["", "cat"]}),
        (("mcscript", "shared"), {"passage": f"{words(8)} ate bread"}, {"passage": "ate bread"}),
        (("mcscript", "joint"), {"passage": f"{words(14)} ate bread"}, {"passage": "ate bread"}),
        (("mcscript", "joint"), {"passage": words(14)}, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_pipeline_says_what_it_did_not_read(design, example, unread, encoder):
    is_question = design[0] == "mcscript"
    pipeline = fresh_pipeline(encoder(), *design, summary="answer" if is_question else None, max_length=20)
    example = {**example, "question": "why", "answers": ["dog", "a dog"]} if is_question else example
    assert [each.get("unread") for each in (pipeline(example), *pipeline(example, top_k=None))] == [unread] * 3
