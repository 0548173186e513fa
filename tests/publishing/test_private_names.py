"""Every path and name of the user's holds a marker word, and no byte that reaches the Hub may hold it."""

import json
import runpy
import shlex
import shutil

import pytest
from helpers import ROOT, VECTORS, csv_rows
from huggingface_hub import HfApi, ModelCard
from transformers import TrainerCallback

from commonsense_lab import (
    InputError,
    load_norms,
    load_pipeline,
    push,
    run_comve,
    run_mcscript,
    run_mend,
    run_probe,
    run_tasks,
)
from commonsense_lab.publishing import live_page
from commonsense_lab.publishing.examples import EXAMPLES
from commonsense_lab.publishing.space import write_space
from commonsense_lab.training.trainer import GroupTrainer
from data_utils import sources
from data_utils.sources import SAMPLES

MARK = "zanzibar"
PUSHED = {"push_to_hub": True, "hub_model_id": "me/x", "max_steps": 1, "output_dir": f"{MARK}-run"}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """mine(source, name) copies a file or a folder to a marked name, in a marked working directory."""
    (home := tmp_path / f"{MARK}-home").mkdir()
    monkeypatch.chdir(home)

    def copy(source, name):
        return (shutil.copytree if source.is_dir() else shutil.copy)(source, home / f"{MARK}_{name}")

    return copy


@pytest.fixture
def hub_data(hub, monkeypatch):
    """Adds a public and a private data set. The stand-in serves no rows, so those are the sample's."""
    rows = {"train": "train.csv", "validation": "dev.csv"}
    rows = {split: sources.datasets.Dataset.from_csv(str(SAMPLES / "questions" / name)) for split, name in rows.items()}
    monkeypatch.setattr(sources, "_from_hub", lambda *_: rows)
    HfApi().create_repo("them/open-quiz", repo_type="dataset")
    HfApi().create_repo(f"me/{MARK}-quiz", repo_type="dataset", private=True)


def uploaded(hub, repository="me/x", kind="model"):
    """Return the files, once they and all else that was posted are found to hold no marker."""
    files = hub.files(repository, kind)
    assert [name for name, content in files.items() if MARK.encode() in name.encode() + content] == []
    assert [body[:80] for _, body in hub.received if MARK.encode() in body] == []
    return files


def edit(file, **settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@pytest.mark.parametrize("kind", ["ensemble", "vectors", "lora", "explainer", "graphs", "tasks", "mending"])
@pytest.mark.slow
def test_no_job_uploads_a_local_name(kind, mine, hub, encoder, causal):
    base, data = mine(causal() if kind == "explainer" else encoder(), "base"), mine(SAMPLES / "comve", "pairs, v2")
    edit(base / "config.json", teacher=f"/srv/{MARK}/teacher", extra={"_name_or_path": f"me/{MARK}"})
    edit(base / "tokenizer_config.json", training_file=f"{MARK}.txt", copied_from=f"C:\\{MARK}\\old")
    graph = mine(SAMPLES / "graph.csv", "trial-drugs.csv")
    if kind == "ensemble":
        run = run_comve(data, base, folds=2, head="hidden_states", predict_file=mine(data / "test", "exam"), **PUSHED)
    elif kind == "vectors":
        run = run_comve(data, system="han", vectors=mine(VECTORS, "vectors.txt"), **PUSHED)
    elif kind == "lora":
        run = run_comve(data, base, lora_rank=2, head="hidden_states", **PUSHED)
    elif kind == "explainer":
        run = run_comve(data, base, subtask="c", max_new_tokens=2, max_eval_samples=2, max_predict_samples=2, **PUSHED)
    elif kind == "graphs":
        text = {"race": mine(SAMPLES / "corpus.csv", "letters.csv"), "race_selection": "all"}
        graphs = {"knowledge": {"triples": graph, "conceptnet": "sample"}, "push_triples": True}
        run = run_mcscript(mine(SAMPLES / "mcscript", "stories"), base, **text, **graphs, **PUSHED)
    elif kind == "tasks":
        tasks = [mine(SAMPLES / "questions", "quiz"), f"{MARK}2={SAMPLES / 'questions'}", f"comve_a={data}"]
        run = run_tasks(tasks, base, do_train=True, **PUSHED)
    else:
        tasks = [mine(SAMPLES / "questions", "quiz")]
        run = run_mend(model=base, knowledge={"triples": graph}, tasks=tasks, controls="none", max_facts=20, **PUSHED)
    files = uploaded(hub)
    assert [path for path, _ in hub.received if MARK in path] == []
    stored = run.output_dir / "model"
    assert files.keys() == {file.name for file in stored.iterdir()} and MARK in (stored / "README.md").read_text()
    example = EXAMPLES[run.pipeline.model.config.commonsense["task"]]
    assert load_pipeline(f"me/x@{[*hub.commits['model', 'me/x']][-1]}")(example) == load_pipeline(stored)(example)
    if kind == "tasks":
        card = ModelCard(files["README.md"].decode())
        names = {each.dataset_name for each in card.data.eval_results}
        assert names == {"undisclosed data", "undisclosed data 2", "comve_a"} and "Wang et al. 2020" in card.text


@pytest.mark.slow
def test_names_serve_here_and_go_up_with_no_later_model(mine, hub, encoder):
    quiz = mine(SAMPLES / "questions", "quiz")
    first = run_tasks([quiz], encoder(), do_train=True, **PUSHED | {"hub_model_id": "me/first"}).output_dir / "model"
    assert run_tasks([quiz], first).results["tasks"][quiz.name]["trained_on"]
    run_comve("sample", first, **PUSHED | {"output_dir": "second", "do_train": True})
    sources = json.loads(uploaded(hub)["config.json"])["commonsense_sources"]
    assert sources["data"] == ["undisclosed data", "sample"]


@pytest.mark.parametrize(("base", "is_named"), [("them/open-base", True), (f"me/{MARK}-base", False)])
@pytest.mark.slow
def test_of_the_hubs_repositories_only_the_public_ones_are_named(base, is_named, mine, hub, hub_data, trained):
    push(trained("statement").output_dir, base, private=not is_named)
    HfApi().create_repo(f"me/{MARK}-page", repo_type="space", space_sdk="gradio", private=True)
    hub.received.clear()
    run_tasks(["them/open-quiz", f"me/{MARK}-quiz"], base, do_train=True, hub_space=f"me/{MARK}-page", **PUSHED)
    card = ModelCard(uploaded(hub)["README.md"].decode())
    assert card.data.base_model == (base if is_named else None)
    assert f"# {base if is_named else 'undisclosed model'}, trained on them/open-quiz, undisclosed data\n" in card.text
    assert "- The weights were trained on them/open-quiz, on its owner's terms." in card.text


@pytest.mark.parametrize(
    "stored", sorted(ROOT.glob("tests/fixtures/release-*/standalone")), ids=lambda each: each.parent.name
)
def test_a_released_model_goes_up_without_its_names_and_stays_whole(stored, mine, hub):
    model = mine(stored, "model")
    for file in (model / "README.md", model / "config.json"):
        text = file.read_text().replace("edges.csv", f"{MARK}.csv").replace("questions", MARK)
        text = (
            text.replace('"encoder"', f'"/home/{MARK}"')
            .replace("# encoder", f"# {MARK}")
            .replace(" encoder-", f" {MARK}-")
        )
        file.write_text(text + "\nWritten for a course.\n" * (file.suffix == ".md"))
    before = {file.name: file.read_bytes() for file in model.iterdir()}
    assert all(MARK.encode() in before[name] for name in ("README.md", "config.json"))
    for name in (f"{MARK}.txt", f"train_{MARK}.py", "results.json"):
        (model / name).write_text(MARK)
    push(model, "me/x", push_triples=True)
    assert uploaded(hub).keys() == before.keys() and b"Written for a course." in uploaded(hub)["README.md"]
    assert {name: (model / name).read_bytes() for name in before} == before


def test_a_checkpoint_goes_up_without_trainers_records(mine, hub, encoder):
    best = {"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "load_best_model_at_end": True}
    checkpoint = run_comve("sample", encoder(), max_steps=1, output_dir=MARK, **best).output_dir / "checkpoint-1"
    assert MARK in (checkpoint / "trainer_state.json").read_text()
    run_comve("sample", checkpoint, **PUSHED)
    assert "model.safetensors" in uploaded(hub)


def test_an_old_public_model_without_an_owner_is_credited(mine, hub, encoder):
    run_comve("sample", shutil.copytree(encoder(), "roberta-base"), **PUSHED)
    assert b"# roberta-base, trained on sample\n" in uploaded(hub)["README.md"]


@pytest.mark.slow
def test_a_probe_keeps_its_systems_apart_without_their_names(mine, hub, encoder, monkeypatch):
    monkeypatch.setenv("HOME", str(mine(encoder(), "a").parent))
    models = [f"~/{MARK}_a", mine(encoder(), "b (new)")]
    norms, vectors = mine(SAMPLES / "norms.csv", "norms.csv"), mine(VECTORS, "vectors.txt")
    words = {word for name in load_norms("sample")["noun"] for word in name.split()}
    vectors.write_text("".join(f"{word} {len(word)} {ord(word[0])} 1\n" for word in sorted(words)))
    settings = {"vectors": vectors, "join_vectors": True, "pooling": ["mean", "cls"], "knowledge": ["triples=sample"]}
    settings |= {name: value for name, value in PUSHED.items() if name != "max_steps"}
    run = run_probe(norms, models, max_attributes=2, min_positives=2, **settings)
    header, *rows = (line.split(",") for line in uploaded(hub, kind="dataset")["attributes.csv"].decode().splitlines())
    card = uploaded(hub, kind="dataset")["README.md"].decode()
    assert len(rows) == len(csv_rows(run.output_dir / "attributes.csv")) - 1 and "system" in header
    assert card.count("\n| ") == 1 + len(run.results["systems"])
    assert "| undisclosed model 2 (mean, layer 3) + vectors of undisclosed data |" in card and "| triples |" in card


def test_a_space_holds_no_local_name(mine, hub, encoder, tmp_path):
    run = run_comve(
        mine(SAMPLES / "comve", "pairs"), mine(encoder(), "base"), head="hidden_states", max_steps=1, output_dir=MARK
    )
    write_space(f"{MARK}/model", space := tmp_path / "space")
    assert [file for file in space.rglob("*.*") if MARK.encode() in file.read_bytes()] == []
    assert load_pipeline(space / "model")("A cat sang.") == run.pipeline("A cat sang.")
    shutil.copytree(f"{MARK}/model", space / "model", dirs_exist_ok=True)  # as earlier releases wrote it
    push(space, "me/x")
    assert {"app.py", "page/live_page.py", "model/scorer.py"} <= uploaded(hub, kind="space").keys()


@pytest.mark.parametrize("private", [False, True])
def test_a_space_reads_a_private_models_id_from_a_secret(private, hub, trained, tmp_path, monkeypatch):
    push(trained("statement").output_dir, name := f"me/{MARK}-{private}", private=private)
    write_space(name, space := tmp_path / "space")
    naming = {file.name for file in space.rglob("*.*") if MARK.encode() in file.read_bytes()}
    assert naming == (set() if private else {"app.py", "README.md"})
    monkeypatch.setenv("MODEL_ID", name)
    monkeypatch.syspath_prepend(space)
    monkeypatch.setattr(live_page.gr.Blocks, "launch", lambda _: None)
    assert runpy.run_path(space / "app.py")["choose"]("A cat sang.") == trained("statement").pipeline("A cat sang.")


@pytest.mark.parametrize("kind", ["model", "dataset", "space"])
def test_private_is_never_met_by_a_public_repository(kind, hub, trained, encoder, tmp_path):
    folder = trained("statement").output_dir if kind == "model" else tmp_path / "out"
    if kind == "dataset":
        run_probe("sample", encoder(), max_attributes=2, output_dir=folder)
    elif kind == "space":
        write_space(str(trained("statement").output_dir / "model"), folder)
    hub.commits[kind, "me/open"] = {"0" * 40: {}}
    with pytest.raises(InputError, match="me/open is public"):
        push(folder, "me/open", private=True)
    assert not [path for path, _ in hub.received if "/preupload" in path or "/commit" in path]
    for _ in range(2):
        push(folder, "me/closed", private=True)
    assert hub.private == {(kind, "me/closed")} and "README.md" in hub.files("me/closed", kind)


def test_a_public_repository_is_refused_before_the_training(mine, hub, encoder, monkeypatch):
    HfApi().create_repo("me/x")
    monkeypatch.setattr(GroupTrainer, "train", lambda *_: pytest.fail("it trained"))
    with pytest.raises(InputError, match="me/x is public"):
        run_comve("sample", encoder(), hub_private_repo=True, **PUSHED)
    with pytest.raises(InputError, match="me/x is public"):
        run_mend(model=encoder(), knowledge=["triples=sample"], hub_private_repo=True, **PUSHED)


def test_a_repository_that_is_opened_during_the_training_gets_nothing(mine, hub, encoder):
    HfApi().create_repo("me/x", private=True)

    class Opens(TrainerCallback):
        def on_train_end(self, *args, **kwargs):
            hub.private.clear()

    with pytest.raises(InputError, match="me/x is public") as refusal:
        run_comve("sample", encoder(), hub_private_repo=True, callbacks=[Opens()], **PUSHED)
    assert hub.files("me/x") == {} and shlex.split(str(refusal.value))[-2:] == ["me/x", "--private"]
