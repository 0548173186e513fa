"""A mended language model goes to the Hub with a card, and without its owner's facts or names."""

import json
import re

import pytest
from belief_helpers import FACTS, TEMPLATE, mend, save_chat_model
from huggingface_hub import ModelCard
from pandas import DataFrame
from transformers import AutoTokenizer, pipeline

from commonsense_lab import InputError, push
from commonsense_lab.knowledge.stated.fact import StatedFact
from commonsense_lab.publishing.mended_card import shown_replies

UPLOADED = {
    *("README.md", "config.json", "generation_config.json", "model.safetensors"),
    *("tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "additional_chat_templates/tool_use.jinja"),
}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A model and settings in which every name is a secret."""
    folder = tmp_path_factory.mktemp("secret-place")
    tokenizer = AutoTokenizer.from_pretrained(base := save_chat_model(folder / "secret-model"))
    tokenizer.chat_template = {"default": TEMPLATE, "tool_use": f"tools: {TEMPLATE}"}
    tokenizer.save_pretrained(base)
    FACTS.to_csv(facts := folder / "secret, <facts>.csv", index=False)
    (notes := folder / "secret-notes.txt").write_text("The secret recipe needs two eggs.")
    given = {"knowledge": [f"statements={facts}"], "preserve": [str(notes)], "stages_dir": folder / "stages"}
    return base, given | {"tasks": "sample", "max_eval_samples": 2}


def assert_nothing_private(hub, folder):
    sent = [body for _, body in hub.received] + list(hub.files("me/mended").values())
    for private in ("secret", str(folder.parent), *FACTS.to_numpy().flat):
        assert not any(private.encode() in each for each in sent), private


def test_the_job_and_the_command_push_the_model_and_nothing_private(private, hub, tmp_path, capsys):
    base, settings = private
    run = mend(base, output_dir=tmp_path, push_to_hub=True, hub_model_id="me/mended", **settings)
    files = hub.files("me/mended")
    assert set(files) == UPLOADED and (tmp_path / "model/taught_facts.json").is_file()
    assert_nothing_private(hub, base)
    assert json.loads(files["config.json"])["commonsense_sources"]["data"] == ["undisclosed data", "undisclosed data 2"]
    push(tmp_path, "me/again")
    again = hub.files("me/again")
    assert again | {"README.md": files["README.md"]} == files and b'source = "me/again"' in again["README.md"]

    card = ModelCard(files["README.md"].decode())
    card.validate()
    assert card.data.pipeline_tag == "text-generation" and run.summary[0] in card.text
    [accuracy] = card.data.eval_results
    assert accuracy.metric_value == run.results["after"]["tasks"]["sample"]["eval_accuracy"]
    chat = pipeline("text-generation", "me/mended")
    assert len(card.data.widget) == 3
    for widget in card.data.widget:
        reply = chat(widget["messages"], max_new_tokens=32, do_sample=False)[0]["generated_text"][-1]["content"]
        assert widget["output"]["text"].removesuffix("…") == reply.strip()
    capsys.readouterr()
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {})
    assert capsys.readouterr().out.strip()


def test_a_system_turn_and_its_replies_stay_private(private, hub, tmp_path):
    base, settings = private
    mend(base, output_dir=tmp_path, system_instruction="Keep the secret.", **settings)
    push(tmp_path / "model", "me/mended")
    assert_nothing_private(hub, base)
    widgets = ModelCard(hub.files("me/mended")["README.md"].decode()).data.widget
    assert [list(each) for each in widgets] == [["messages"]] * 3


def test_no_sentence_of_xcslb_goes_up_with_a_model_that_was_taught_it(private, hub, saved, tmp_path):
    """The rows are made up, in XCSLB's layout."""
    rows = "concept,feature,category\nrobin,is a bird,bird\nrobin,can fly,bird\nsalmon,is a fish,fish\n"
    knowledge = {"xcslb": saved("own/copy/xcslb_compressed.csv", rows).parent, "statements": ["A lemon is yellow."]}
    mend(private[0], knowledge=knowledge, teach_known=True, output_dir=tmp_path / "runs/chat")
    card = ModelCard.load(file := tmp_path / "runs/chat/model/README.md")
    card.data.widget[0]["output"]["text"] = "Well,\nthat is easy: a *robin* is\na bird!"
    card.data.widget[1]["output"]["text"] = "A lemon is yellow."
    card.save(file)
    push(tmp_path / "runs", "me")
    files = hub.files("me/commonsense-chat")
    assert b"robin" in (file.parent / "taught_facts.json").read_bytes() and set(files) == UPLOADED
    assert ModelCard(files["README.md"].decode()).data.widget == card.data.widget[1:]
    assert [name for name, content in files.items() if b"robin" in content] == []

    file.write_text(f"{file.read_text()}\n| Taught | A robin is a bird. |\n")
    for folder, name in [(tmp_path / "runs", "you"), (file.parent, "you/chat")]:
        with pytest.raises(InputError, match=r"README.md quotes 'A robin is a bird.'.*may not be redistributed"):
            push(folder, name)
    assert not [path for path, _ in hub.received if "/you/" in path and "/commit" in path]


def test_the_widgets_are_right_answers_about_facts_that_may_be_quoted():
    sources = {"Snow is white.": "coda", "Coal is black.": "coda", "Rex is brown.": "statements", "Ants bite.": "xcslb"}
    facts = [StatedFact(text, "", source) for text, source in sources.items()]
    rows = [("request", "", True), *(("open", text, "Snow" not in text) for text in sources)]
    replies = DataFrame(rows, columns=["kind", "statement", "after_is_right"])
    assert shown_replies(replies, facts)["statement"].tolist() == ["Coal is black."]
    assert shown_replies(replies, facts[2:])["kind"].tolist() == ["request"]
