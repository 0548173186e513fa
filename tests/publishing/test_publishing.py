"""The card, and uploads with the real client to a stand-in for the Hub."""

import json
import shlex
import shutil
import sys

import pytest
from helpers import KINDS, probabilities, python, sample_items
from hub_stand_in import READER, WRITER
from huggingface_hub import HfApi, ModelCard
from transformers import pipeline as stock_pipeline

from commonsense_lab import InputError, load_norms, load_pipeline, push, run_comve, run_mcscript, run_probe
from commonsense_lab.__main__ import main
from commonsense_lab.models.layers import last_layer
from commonsense_lab.publishing.examples import choices_of
from commonsense_lab.publishing.widgets import examples_for, right_widgets
from commonsense_lab.training.trainer import GroupTrainer
from data_utils.sources import SAMPLES
from modeling.task import TrainedTask


@pytest.fixture
def command(monkeypatch):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["commonsense-lab", *map(str, words)])
        main()

    return run


def contents(folder):
    """As they should stand in me/x."""
    files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
    card = files["README.md"].replace(b'source = "."', b'source = "me/x"').replace(b"name: bert-comve_a", b"name: x")
    return files | {"README.md": card}


def test_a_run_uploads_its_model_and_stores_no_token(hub, encoder, tmp_path, caplog, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    settings = {"push_to_hub": True, "hub_model_id": "me/sense", "hub_token": WRITER, "hub_space": "me/page"}
    run_comve("sample", encoder(), output_dir=tmp_path, max_steps=2, save_steps=1, **settings)
    assert hub.files("me/sense") == contents(tmp_path / "model")
    assert {"handler.py", "requirements.txt", "pipeline.py", "tokenizer.json"} <= hub.files("me/sense").keys()
    assert b"huggingface.co/spaces/me/page" in hub.files("me/sense")["README.md"]
    assert "The weights were trained on commonsense-lab's model-written sample" in caplog.text
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and WRITER.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    ("token", "exists", "message"),
    [
        ("", False, "needs a token"),
        ("hf_wrong", False, "does not accept the token"),
        (READER, False, "may not write"),
        (READER, True, "may not write"),
    ],
)
def test_the_right_to_write_is_checked_before_training(token, exists, message, hub, encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", token)
    monkeypatch.setattr(GroupTrainer, "train", lambda *_: pytest.fail("it trained"))
    hub.commits = {("model", "me/x"): {"0" * 40: {}}} if exists else {}
    with pytest.raises(InputError, match=message):
        run_comve("sample", encoder(), output_dir=tmp_path, push_to_hub=True, hub_model_id="me/x")


@pytest.mark.parametrize("fault", [429, 500, "drop"])
def test_a_passing_fault_is_outlasted(fault, hub, trained):
    hub.commit_faults = [fault]
    push(trained("pair").output_dir, "me/x")
    assert hub.files("me/x") == contents(trained("pair").output_dir / "model") and not hub.commit_faults


@pytest.mark.parametrize("fault", [401, 429, 500, "drop"])
def test_a_failed_upload_loses_nothing_and_its_command_retries_it(fault, hub, encoder, command, tmp_path):
    hub.commit_faults, folder = [fault] * 99, tmp_path / "my run"
    with pytest.raises(InputError, match="Nothing is lost") as failure:
        run_comve("sample", encoder(), output_dir=folder, max_steps=1, push_to_hub=True, hub_model_id="me/x")
    assert hub.files("me/x") == {} and (folder / "results.json").exists()
    hub.commit_faults = []
    command(*shlex.split(str(failure.value).partition("To try again: commonsense-lab ")[2]))
    assert hub.files("me/x") == contents(folder / "model")


def test_own_triples_go_up_only_with_the_flag_and_leave_with_their_model(hub, trained, encoder, tmp_path):
    with pytest.raises(InputError, match="add --push_triples"):
        push(trained("joint").output_dir, "me/x")
    settings = {"output_dir": tmp_path, "push_to_hub": True, "hub_model_id": "me/x"}
    with pytest.raises(InputError, match="add --push_triples"):
        run_mcscript("sample", encoder(), knowledge=["triples=sample"], **settings)
    assert not hub.commits
    run_mcscript("sample", trained("joint").output_dir / "model", push_triples=True, **settings)
    assert "graph-triples.safetensors" in hub.files("me/x")
    push(trained("pair").output_dir, "me/x")
    assert "graph-triples.safetensors" not in hub.files("me/x")


def test_a_graph_made_from_cslb_never_goes_up(hub, encoder, tmp_path):
    file = shutil.copy(SAMPLES / "graph.csv", tmp_path / "CSLB-triples.csv")
    run_mcscript("sample", encoder(), knowledge={"triples": file}, max_steps=1, output_dir=tmp_path / "a")
    run_mcscript("sample", tmp_path / "a/model", do_train=True, max_steps=1, output_dir=tmp_path / "b")
    run_mcscript(
        "sample", load_pipeline(tmp_path / "b/model").model, do_train=True, max_steps=1, output_dir=tmp_path / "c"
    )
    for run in "abc":
        with pytest.raises(InputError, match="may not be redistributed"):
            push(tmp_path / run, "me/x", push_triples=True)


def test_a_probe_goes_up_as_scores_that_name_no_object(hub, encoder, tmp_path):
    run = run_probe("sample", encoder(), output_dir=tmp_path, push_to_hub=True, hub_model_id="me/probe")
    files = hub.files("me/probe", "dataset")
    assert len(files["attributes.csv"].splitlines()) == 1 + len(run.tables["attributes"])
    uploaded = b" ".join(files.values()).decode()
    assert [name for name in set(load_norms("sample")["object"]) if len(name) > 5 and name in uploaded] == []
    assert str(encoder()) not in uploaded


PINNED = """
import json, sys
asked = json.load(open(sys.argv[1]))
if sys.argv[2] == "stranger":
    sys.modules.update(dict.fromkeys(["commonsense_lab", "data_utils", "modeling", "datasets"]))
    from transformers import AutoModelForSequenceClassification as Auto, pipeline
    def scores(revision, items):
        options = {"revision": revision, "trust_remote_code": True}
        choose = pipeline(model="me/all", **options)
        assert type(Auto.from_pretrained("me/all", **options)) is type(choose.model)
        ranked = choose(items, top_k=None)
        return [each["score"] for own in ranked for each in sorted(own, key=lambda each: each["label"])]
else:
    import commonsense_lab as lab
    def scores(revision, items):
        job = lab.run_mcscript if "answers" in items[0] else lab.run_comve
        return job("sample", f"me/all@{revision}").tables["probabilities"]["probability"].tolist()
print(json.dumps({kind: scores(*own) for kind, own in asked.items()}))
"""


@pytest.mark.parametrize("who", ["stranger", "script"])
@pytest.mark.slow
def test_every_kind_loads_from_a_hub_id_pinned_to_a_revision(who, hub, trained, tmp_path):
    """All stand in one repository, so that its main branch is another model."""
    kinds = ("statement", "hidden-pair", "shared", "recurrent", "ensemble", "joint")
    asked = {k: (push(trained(k).output_dir, "me/all", push_triples=True), sample_items(k).to_list()) for k in kinds}
    (tmp_path / "asked.json").write_text(json.dumps(asked))
    environment = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path), "HF_TOKEN": ""}
    printed = python("-c", PINNED, "asked.json", who, cwd=tmp_path, **environment).stdout
    for kind, scores in json.loads(printed.splitlines()[-1]).items():
        assert scores == pytest.approx(trained(kind).tables["probabilities"]["probability"].tolist(), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_cards_results_and_widgets_are_this_models(kind, trained):
    run = trained(kind)
    card = ModelCard.load(run.output_dir / "model/README.md").data
    [result] = [each for each in card.eval_results if (each.dataset_split, each.metric_type) == ("test", "accuracy")]
    stated = [result.metric_value, *result.metric_args["interval_95"]]
    assert stated == pytest.approx([run.results["test_accuracy"], *run.results["test_accuracy_interval"]], abs=1e-4)
    assert card.inference is (kind == "statement")
    right = {}
    for example, label in examples_for(TrainedTask.of(run.pipeline.model.config)):
        if (answer := run.pipeline(example))["label"] == label:
            right[answer["score"]] = label if isinstance(label, str) else f"{label + 1}. {choices_of(example)[label]}"
    assert [widget["output"][0] for widget in card.get("widget") or ()] == [
        {"label": label, "score": pytest.approx(score, abs=1e-4)} for score, label in list(right.items())[:4]
    ]


@pytest.mark.parametrize(("shift", "shown"), [(50, "nonsense"), (-50, "sense")])
def test_a_model_with_one_answer_to_everything_shows_only_the_examples_that_have_it(shift, shown, trained):
    pipeline = load_pipeline(trained("statement").output_dir / "model")
    last_layer(pipeline.model).bias.data[1] += shift
    widgets = right_widgets(pipeline, TrainedTask.of(pipeline.model.config))
    texts = {widget["text"] for widget in widgets}
    assert [widget["output"][0]["label"] for widget in widgets] == [shown] * 4
    assert ("A goldfish cannot swim." in texts) == (shown == "nonsense") == ("A kettle can boil water." not in texts)


def test_the_card_keeps_the_terms_of_earlier_training(encoder, tmp_path):
    corpus = shutil.copy(SAMPLES / "corpus.csv", tmp_path / "letters.csv")
    first = run_mcscript("sample", encoder(), race=corpus, race_selection="all", max_steps=1)
    run_comve(
        "sample",
        first.pipeline.model,
        tokenizer=first.pipeline.tokenizer,
        do_train=True,
        max_steps=1,
        output_dir=tmp_path / "out",
    )
    assert "pretrained further on letters.csv" in (tmp_path / "out/model/README.md").read_text()


def test_a_token_with_a_line_break_works_or_is_refused_unprinted(hub, trained):
    push(trained("pair").output_dir, "me/x", token=f"{WRITER}\n")
    with pytest.raises(InputError, match="Copy it again") as refusal:
        push(trained("pair").output_dir, "me/x", token=f"{WRITER}\nmore")
    assert WRITER not in str(refusal.value)


def test_a_refused_token_costs_the_old_run_nothing(hub, encoder, tmp_path):
    settings = {"output_dir": tmp_path, "max_steps": 1, "save_steps": 1}
    run_comve("sample", encoder(), **settings)
    with pytest.raises(InputError, match="may not write"):
        run_comve(
            "sample",
            encoder(),
            seed=5,
            overwrite=True,
            push_to_hub=True,
            hub_model_id="me/x",
            hub_token=READER,
            **settings,
        )
    with pytest.raises(InputError, match="already holds"):
        run_comve("sample", encoder(), seed=5, **settings)
    with pytest.raises(InputError, match="would replace it"):
        run_comve("sample", tmp_path / "checkpoint-1", do_train=True, overwrite=True, **settings)
    assert (tmp_path / "checkpoint-1").is_dir()


def test_a_name_stays_text_in_the_card(encoder, tmp_path):
    name = "a: [b](c) <i> | #d"
    run_comve(shutil.copytree(SAMPLES / "comve", tmp_path / name), encoder(), max_steps=1, output_dir=tmp_path / "out")
    card = ModelCard.load(tmp_path / "out/model/README.md")
    assert card.data.eval_results[0].dataset_name == name and "<i>" not in card.text and "[b](c)" not in card.text


@pytest.mark.parametrize(("folder", "given"), [("My Data (2)", "."), ("数据", "train/..")])
def test_any_folder_of_data_gives_a_card_that_the_hub_takes(folder, given, hub, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "comve", tmp_path / folder))
    run_comve(given, encoder(), max_steps=1, output_dir=tmp_path / "out", push_to_hub=True, hub_model_id="me/x")
    results = ModelCard(hub.files("me/x")["README.md"].decode()).data.eval_results
    assert {(each.dataset_name, each.dataset_type) for each in results} == {("undisclosed data", "undisclosed-data")}


def test_a_stored_card_with_a_nameless_data_set_goes_up(hub, trained, tmp_path):
    card = shutil.copytree(trained("pair").output_dir / "model", tmp_path / "model") / "README.md"
    card.write_text(card.read_text().replace(": sample\n", ": ''\n"))
    assert ModelCard.load(card).data.eval_results[0].dataset_type == ""
    push(card.parent, "me/x")
    assert ModelCard(hub.files("me/x")["README.md"].decode()).data.eval_results[0].dataset_type == "undisclosed-data"


def test_the_card_is_checked_before_training(hub, trained, tmp_path, monkeypatch):
    push(trained("pair").output_dir, "me/base")
    hub.refused_base_models = ["me/base"]
    monkeypatch.setattr(GroupTrainer, "train", lambda *_: pytest.fail("it trained"))
    with pytest.raises(InputError, match="would not accept this run's card"):
        run_comve("sample", "me/base", do_train=True, output_dir=tmp_path, push_to_hub=True, hub_model_id="me/x")


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_tagged_for_the_stock_pipeline_only_if_that_serves_it(kind, trained):
    folder, texts = trained(kind).output_dir / "model", ["A cat sang.", "I cut the bread."]
    is_served = kind in ("statement", "hidden-statement", "svm", "ensemble")
    tag = ModelCard.load(folder / "README.md").data.pipeline_tag
    assert tag == ("text-classification" if is_served else "multiple-choice")
    if is_served:
        stock, ours = stock_pipeline(tag, str(folder), trust_remote_code=True)(texts), trained(kind).pipeline(texts)
        assert stock == [{**each, "score": pytest.approx(each["score"], abs=1e-5)} for each in ours]


def test_one_command_tries_a_checkpoint(trained, command, capsys):
    run, texts = trained("shared"), ["Why?", "to eat", "to sleep"]
    capsys.readouterr()
    command("try", run.output_dir / "model", *texts, "--passage", "I was hungry.")
    first, _ = probabilities(run.pipeline, [{"passage": "I was hungry.", "question": "Why?", "answers": texts[1:]}])
    assert f"{first:.1%}  1. to eat" in capsys.readouterr().out
    answer = trained("statement").pipeline("A cat sang.")
    command("try", trained("statement").output_dir / "model", "A cat sang.")
    assert f"{answer['score']:.1%}  {answer['label']}" in capsys.readouterr().out


@pytest.mark.parametrize("exists", [False, True])
def test_a_run_that_fails_leaves_the_hub_as_it_was(exists, hub, encoder, tmp_path, monkeypatch):
    if exists:
        HfApi().create_repo("me/x")
    monkeypatch.setattr(GroupTrainer, "train", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_comve("sample", encoder(), output_dir=tmp_path, push_to_hub=True, hub_model_id="me/x")
    assert list(hub.commits) == [("model", "me/x")] * exists


def test_a_new_model_does_not_inherit_the_tokenizer_files_of_an_earlier_one(hub, trained, tmp_path):
    model = trained("pair").output_dir / "model"
    earlier = shutil.copytree(model, tmp_path / "earlier")
    (earlier / "special_tokens_map.json").write_text(json.dumps({"pad_token": "[MASK]"}))
    (earlier / "chat_template.jinja").write_text("{{ messages }}")
    (earlier / "LICENSE").write_text("Mine.")
    push(earlier, "me/x")
    push(model, "me/x")
    assert hub.files("me/x") == contents(model) | {"LICENSE": b"Mine."}
