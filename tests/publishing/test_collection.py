"""A folder of runs goes to the stand-in Hub as a collection."""

import shlex
import shutil
import sys

import pytest
from hub_stand_in import READER
from huggingface_hub import HfApi

from commonsense_lab import InputError, push
from commonsense_lab.__main__ import main

KINDS = {"judge": "statement", "pairs": "pair"}
NAMES = ["me/commonsense-judge", "me/commonsense-pairs"]


@pytest.fixture
def runs(trained, tmp_path):
    for name, kind in KINDS.items():
        shutil.copytree(trained(kind).output_dir, tmp_path / "my runs" / name)
    (tmp_path / "my runs/build.log").write_text("A file beside the runs is none of them.")
    return tmp_path / "my runs"


def assert_all_went_up_once(hub, runs):
    [slug] = hub.collections
    assert [item.item_id for item in HfApi().get_collection(slug).items] == NAMES
    assert {name: len(commits) - 1 for (_, name), commits in hub.commits.items()} == dict.fromkeys(NAMES, 1)
    for run, name in zip(KINDS, NAMES, strict=True):
        files = hub.files(name)
        assert files["model.safetensors"] == (runs / run / "model/model.safetensors").read_bytes()
        assert f'source = "{name}"'.encode() in files["README.md"] and "results.json" not in files


@pytest.mark.parametrize("private", [None, True])
def test_each_run_goes_up_under_its_name_and_a_second_push_adds_nothing(private, runs, hub):
    addresses = {push(runs, "me", private=private) for _ in range(2)}
    assert_all_went_up_once(hub, runs)
    [(slug, collection)] = hub.collections.items()
    assert addresses == {f"{hub.url}/collections/{slug}"} and collection["private"] is bool(private)
    assert hub.private == {("model", name) for name in NAMES if private}


@pytest.mark.parametrize("faults", ["commit_faults", "item_faults"])
def test_the_command_in_a_failures_message_finishes_the_work(faults, runs, hub, monkeypatch):
    setattr(hub, faults, [None, 500, 500, 500])
    with pytest.raises(InputError, match="Nothing is lost") as failure:
        push(runs, "me", private=True)
    assert [len(each["items"]) for each in hub.collections.values()] == [1]
    monkeypatch.setattr(sys, "argv", shlex.split(str(failure.value).partition("To try again: ")[2]))
    main()
    assert_all_went_up_once(hub, runs)
    assert sys.argv[-1] == "--private"


def test_every_run_that_cannot_go_up_is_named_before_the_hub_is_asked(runs, hub, trained):
    (runs / "stopped/unfinished").mkdir(parents=True)
    shutil.copytree(trained("joint").output_dir, runs / "triples")
    shutil.copytree(runs / "judge", runs / "two words")
    (weights := runs / "pairs/model/model.safetensors").write_bytes(weights.read_bytes()[:-8])
    with pytest.raises(InputError, match="Nothing was uploaded") as refusal:
        push(runs, "me")
    causes = ["pairs: Cannot load", "stopped: It is no finished run", "add --push_triples", "two words: Repo id"]
    lines = str(refusal.value).splitlines()[1:]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True)) and not hub.received


def test_a_card_that_the_hub_refuses_stops_all_before_anything_is_created(runs, hub):
    card, hub.refused_base_models = runs / "pairs/model/README.md", ["roberta-base"]
    card.write_text(card.read_text().replace("---\n", "---\nbase_model: roberta-base\n", 1))
    with pytest.raises(InputError, match="would not accept the card of me/commonsense-pairs"):
        push(runs, "me")
    assert not hub.commits and not hub.collections


def test_private_is_met_neither_by_a_public_repository_nor_by_a_public_collection(runs, hub):
    push(runs / "pairs", NAMES[1])
    with pytest.raises(InputError, match="me/commonsense-pairs is public"):
        push(runs, "me", private=True)
    assert len(hub.commits) == 1 and not hub.collections
    push(runs, "me")
    hub.commits.clear()
    with pytest.raises(InputError, match=r"The collection \S+ is public"):
        push(runs, "me", private=True)
    assert not hub.commits


@pytest.mark.parametrize(
    ("owner", "token", "message"), [("me/all", None, "Give only the owner"), ("me", READER, "may not write")]
)
def test_a_repository_in_place_of_the_owner_or_a_token_that_only_reads_is_refused(owner, token, message, runs, hub):
    with pytest.raises(InputError, match=message):
        push(runs, owner, token=token)
    assert not hub.commits and not hub.collections
