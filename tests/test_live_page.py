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
from playwright.sync_api import expect

from commonsense_lab.publishing.live_page import build_page

HOSTILE = "<img src=x onerror=alert(1)>"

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
    alone = "import runpy, sys; sys.modules.update(commonsense_lab=None, modeling=None); runpy.run_path('app.py')"
    with started("-c", alone, cwd=folder) as url:
        page.goto(url)
        score(page, passage=item["passage"], question=item["question"], answers="\n".join([*item["answers"], HOSTILE]))
        asked = {**item, "answers": [*item["answers"], HOSTILE]}
        expect_best(page, run.pipeline(asked), asked["answers"])
        expect(page.locator("#edges")).to_contain_text(run.pipeline.matched_edges(item)[0]["relation"])
        assert page.locator("img[src=x]").count() == 0
