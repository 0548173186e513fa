"""The Gradio page in Chromium: as `serve` starts it, and as a Space runs it."""

import os
import platform
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from gradio_client import Client
from helpers import ROOT, fresh_pipeline, probabilities, python, sample_items
from huggingface_hub import SpaceCard
from pandas import DataFrame
from playwright.sync_api import expect

from commonsense_lab import run_comve
from commonsense_lab.knowledge.graphs import compile_graph
from commonsense_lab.publishing.live_page import Chooser, build_page

HOSTILE = "<img src=x onerror=alert(1)>"
ALONE = "import runpy, sys; sys.modules.update(commonsense_lab=None, modeling=None); runpy.run_path('app.py')"

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)  # A page's first foreign text loads the models of the languages.


def score(page, **texts):
    for label, text in texts.items():
        page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("button", name="Score").click()


def expect_shown(page, texts, scores):
    lines = [f"{text} {probability:.0%}" for text, probability in zip(texts, scores, strict=True)]
    expect(page.locator("#probabilities li")).to_have_text(lines)


def chances_of_sense(pipeline, texts):
    return [each["score"] for ranked in pipeline(texts, top_k=None) for each in ranked if each["label"] == "sense"]


@contextmanager
def served(pipeline):
    app = build_page(Chooser.of(pipeline), "a model")
    yield app.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)[1]
    app.close(verbose=False)


@contextmanager
def started(*arguments, cwd=ROOT, program=sys.executable):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {**os.environ, "GRADIO_SERVER_PORT": str(port), "PYTHONUNBUFFERED": "1"}
    command = [program, *map(str, arguments), *["--port", str(port)] * ("serve" in arguments)]
    with subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stdout if "Running on" in line).split()[-1]
        finally:
            process.kill()


def test_serve_introduces_itself_on_loopback_and_gives_each_statement_its_own_probability(trained, page):
    run, texts = trained("ensemble"), [HOSTILE, "I cut the bread."]
    with started("-m", "commonsense_lab", "serve", run.output_dir / "model") as url:
        assert url.startswith("http://127.0.0.1:")
        page.goto(url)
        expect(page.get_by_role("heading", name="Does it make sense?")).to_be_visible()
        expect(page.get_by_text("It reads only English")).to_be_visible()
        assert run.output_dir.parent.name not in page.content() + page.request.get(f"{url}/config").text()
        for asked in (texts[1:], texts):
            score(page, statements="\n".join(asked))
            expect_shown(page, asked, chances_of_sense(run.pipeline, asked))
        assert page.locator("img[src=x]").count() == 0


def test_reasons_a_tie_and_refusals_that_name_the_box(trained, page):
    pipeline, reasons = trained("reasons").pipeline, ["Cats purr.", "Cats have no hands."]
    example = {"statement": "A cat cut the bread.", "reasons": reasons}
    with served(pipeline) as url:
        page.goto(url)
        score(page, statement=example["statement"], reasons="\n".join(reasons))
        expect_shown(page, reasons, probabilities(pipeline, [example]))
        score(page, reasons="Cats purr.\nCats purr.")
        expect(page.locator("#verdict")).to_have_text("It is a tie.")
        for boxes, message in [
            ({"reasons": HOSTILE}, "at least two lines in the box “Reasons”"),
            ({"reasons": "\n".join(reasons), "statement": " "}, "write something in the box “Statement”"),
            ({"statement": "猫切面包"}, "“猫切面包” in the box “Statement” does not look like English"),
        ]:
            score(page, **boxes)
            expect(page.locator("#refusal")).to_contain_text(message)
            expect(page.locator("#verdict")).to_have_count(0)


def test_a_pair_model_only_compares_and_spanish_gets_no_verdict(encoder, page):
    pipeline, sensible = fresh_pipeline(encoder(), "comve_a", "pair", "cls"), ["I cut the bread.", "She drank tea."]
    with served(pipeline) as url:
        page.goto(url)
        expect(page.get_by_role("heading", name="Which is less plausible?")).to_be_visible()
        score(page, statements="\n".join(sensible))
        less = sensible[pipeline({"statements": sensible})["label"]]
        expect(page.locator("#verdict")).to_have_text(f"The model finds that “{less}” is the less plausible.")
        assert not re.search("common sense|no sense|nonsense", page.locator("body").inner_text())
        score(page, statements="I cut the bread.\nLos peces viven en el agua.")
        expect(page.locator("#refusal")).to_contain_text("“Los peces viven en el agua.” in the box “Statements”")
        score(page, statements="I cut the bread.\nHace calor.")
        expect(page.locator("#verdict")).to_contain_text("may not be English")
        expect(page.locator("#probabilities li")).to_have_count(2)


def test_programs_keep_their_route(trained):
    pipeline, item = trained("joint").pipeline, sample_items("joint")[0]
    with served(pipeline) as url:
        texts = item["passage"], item["question"], "\n".join(item["answers"])
        scores, edges = Client(url, verbose=False).predict(*texts, api_name="/score")
    best = pipeline(item)
    assert scores["label"] == f"{best['label'] + 1}. {item['answers'][best['label']]}"
    assert scores["confidences"][0]["confidence"] == pytest.approx(best["score"])
    assert len(edges["data"]) == len(pipeline.matched_edges(item))


def test_a_story_on_a_phone_with_its_unread_end_and_the_chosen_answers_edges_first(encoder, page):
    graph = compile_graph(
        "triples", [("cat", "likes", "milk"), ("cat", "chases", "dog"), ("cat", "sits_in", "kitchen")]
    )
    pipeline, answers = fresh_pipeline(encoder(), graphs=[graph]), ["milk", "a dog"]
    story = "The cat was in the kitchen. " * 30 + "It was the last day."
    best = pipeline({"passage": story, "question": "What?", "answers": answers})["label"]
    page.set_viewport_size({"width": 360, "height": 700})
    with served(pipeline) as url:
        page.goto(url)
        score(page, passage=story, question="What?", answers="\n".join(answers))
        expect(page.locator(".warning")).to_contain_text(re.compile("“Passage” is too long.*It was the last day.”"))
        edges = ["cat likes milk (triples)", "cat chases dog (triples)"]
        expect(page.locator("#edges li:visible")).to_have_text([edges[best]])
        expect(page.locator("#edges li")).to_have_text([edges[best], edges[1 - best], "cat sits_in kitchen (triples)"])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        score(page, question="Why? " * 200)
        expect(page.locator("#refusal")).to_have_text(re.compile("^[^-]*shorten the text in the box “Question”[^-]*$"))


def test_a_space_builds_in_a_clean_environment_and_scores_a_statement(trained, page, tmp_path):
    """As the Hub builds one: with its card's Python and Gradio, and then its requirements."""
    run, folder, text = trained("hidden-statement"), tmp_path / "space", "I cut the bread."
    python("-m", "commonsense_lab", "space", run.output_dir / "model", folder)
    card = SpaceCard.load(folder / "README.md").data
    assert card.python_version == platform.python_version().rpartition(".")[0] and card.sdk == "gradio"
    python("-m", "venv", "--without-pip", tmp_path / "clean")
    clean, packages = tmp_path / "clean/bin/python", [f"gradio=={card.sdk_version}", "-r", folder / "requirements.txt"]
    python("-m", "pip", "--python", clean, "install", "--no-compile", *packages)
    with started(card.app_file, cwd=folder, program=clean) as url:
        page.goto(url)
        score(page, statements=text)
        expect_shown(page, [text], chances_of_sense(run.pipeline, [text]))
    shutil.rmtree(tmp_path / "clean")


def test_a_space_for_a_released_checkpoint_says_what_it_did_not_read(page, tmp_path):
    released = ROOT / "tests/fixtures/release-0.1.0/standalone"
    python("-m", "commonsense_lab", "space", released, tmp_path / "space", "--push_triples")
    with started("-c", ALONE, cwd=tmp_path / "space") as url:
        page.goto(url)
        score(page, passage="A cat sat. " * 200, question="Who?", answers=f"a cat\n{HOSTILE}")
        expect(page.locator(".warning")).to_contain_text("did not read")
        expect(page.locator("#edges")).to_contain_text(HOSTILE)
        assert page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize("command", ["serve", "space"])
def test_nonsense_gets_a_reason_and_sense_gets_none(command, encoder, causal, page, tmp_path):
    # It is trained for long enough to take sides, and not calibrated, since its scores on dev are only noise.
    settings = {"max_steps": 60, "learning_rate": 3e-3, "calibrate": False}
    scorer = run_comve("sample", encoder(), output_dir=tmp_path / "scorer", **settings)
    texts = [text for pair in sample_items("statement")["statements"] for text in pair]
    ranked = sorted(zip(chances_of_sense(scorer.pipeline, texts), texts, strict=True))
    by_verdict = {"nonsense": ranked[0][1], "sense": ranked[-1][1]}
    table = DataFrame({"statement": [by_verdict["nonsense"]], "reason": ["<b>It</b> cannot be."]})
    run_comve({"train": table}, causal(), subtask="c", max_steps=100, learning_rate=1e-2, output_dir=tmp_path / "why")
    words = ["-m", "commonsense_lab", command, scorer.output_dir / "model", "--explainer", tmp_path / "why/model"]
    if command == "space":
        python(*words, tmp_path / "space")
    with started(*words) if command == "serve" else started("-c", ALONE, cwd=tmp_path / "space") as url:
        page.goto(url)
        reason = page.locator("#reason")
        score(page, statements=by_verdict["nonsense"])
        expect(reason).to_have_text("<b>It</b> cannot be.")
        score(page, statements=by_verdict["sense"])
        expect(reason).to_have_count(0)
