"""The Gradio page in Chromium: as `serve` starts it, and as a Space runs it."""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from helpers import ROOT, python, sample_items
from huggingface_hub import SpaceCard
from pandas import DataFrame
from playwright.sync_api import expect

from commonsense_lab import run_comve
from commonsense_lab.publishing.live_page import build_page

HOSTILE = "<img src=x onerror=alert(1)>"
ALONE = "import runpy, sys; sys.modules.update(commonsense_lab=None, modeling=None); runpy.run_path('app.py')"

pytestmark = pytest.mark.slow


def score(page, **texts):
    for label, text in texts.items():
        page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("button", name="Score").click()


def expect_best(page, answer, choices):
    label = (
        answer["label"] if isinstance(answer["label"], str) else f"{answer['label'] + 1}. {choices[answer['label']]}"
    )
    expect(page.locator("#probabilities")).to_contain_text(re.compile(rf"{re.escape(label)}\s*{answer['score']:.0%}"))


@contextmanager
def served(pipeline):
    app = build_page(pipeline, "a model")
    yield app.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)[1]
    app.close(verbose=False)


@contextmanager
def started(*arguments, cwd=ROOT):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {**os.environ, "GRADIO_SERVER_PORT": str(port), "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stdout if "Running on" in line).split()[-1]
        finally:
            process.kill()


def test_serve_listens_on_loopback_and_scores_one_statement_and_a_pair(trained, page):
    run, texts = trained("ensemble"), [HOSTILE, "I cut the bread."]
    with started("-m", "commonsense_lab", "serve", run.output_dir / "model") as url:
        assert url.startswith("http://127.0.0.1:")
        page.goto(url)
        score(page, statements=texts[1])
        expect_best(page, run.pipeline(texts[1]), None)
        score(page, statements="\n".join(texts))
        expect_best(page, run.pipeline({"statements": texts}), texts)
        assert page.locator("img[src=x]").count() == 0


def test_reasons_and_a_refusal(trained, page):
    pipeline, reasons = trained("reasons").pipeline, ["Cats purr.", "Cats have no hands."]
    with served(pipeline) as url:
        page.goto(url)
        score(page, statement="A cat cut the bread.", reasons="\n".join(reasons))
        expect_best(page, pipeline({"statement": "A cat cut the bread.", "reasons": reasons}), reasons)
        score(page, reasons=HOSTILE)
        expect(page.get_by_text(f"There is nothing to choose: '{HOSTILE}'")).to_be_visible()


def test_a_space_runs_without_this_package_and_shows_the_matched_edges(trained, page, tmp_path):
    run, folder = trained("joint"), tmp_path / "space"
    writing = ("-m", "commonsense_lab", "space", run.output_dir / "model", folder)
    python(*writing, "--push_triples")
    assert SpaceCard.load(folder / "README.md").data.sdk == "gradio"
    item = next(item for item in sample_items("joint") if run.pipeline.matched_edges(item))
    with started("-c", ALONE, cwd=folder) as url:
        page.goto(url)
        score(page, passage=item["passage"], question=item["question"], answers="\n".join([*item["answers"], HOSTILE]))
        asked = {**item, "answers": [*item["answers"], HOSTILE]}
        expect_best(page, run.pipeline(asked), asked["answers"])
        expect(page.locator("#edges")).to_contain_text(run.pipeline.matched_edges(item)[0]["relation"])
        assert page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize("command", ["serve", "space"])
def test_nonsense_gets_a_reason_and_sense_gets_none(command, trained, causal, page, tmp_path):
    scorer = trained("statement")
    texts = [text for pair in sample_items("statement")["statements"] for text in pair]
    by_verdict = {answer["label"]: text for text, answer in zip(texts, scorer.pipeline(texts), strict=True)}
    table = DataFrame({"statement": [by_verdict["nonsense"]], "reason": ["<b>It</b> cannot be."]})
    run_comve({"train": table}, causal(), subtask="c", max_steps=100, learning_rate=1e-2, output_dir=tmp_path / "why")
    words = ["-m", "commonsense_lab", command, scorer.output_dir / "model", "--explainer", tmp_path / "why/model"]
    if command == "space":
        python(*words, tmp_path / "space")
    with started(*words) if command == "serve" else started("-c", ALONE, cwd=tmp_path / "space") as url:
        page.goto(url)
        reason = page.get_by_role("textbox", name="Why it makes no sense")
        score(page, statements=by_verdict["nonsense"])
        expect(reason).to_have_value("<b>It</b> cannot be.")
        score(page, statements=by_verdict["sense"])
        expect(reason).to_have_value("")
