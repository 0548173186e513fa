"""Tiny real models, built once, and an environment that can reach neither the network nor the user's files."""

import gc
import json
import os
import shutil
import socket
import sys
import tempfile
import threading

_HOME = tempfile.TemporaryDirectory()
os.environ.update(
    HF_HUB_OFFLINE="1",
    HF_DEACTIVATE_ASYNC_LOAD="1",  # Starting threads takes longer than reading a tiny model's weights.
    HF_HOME=f"{_HOME.name}/huggingface",
    COMMONSENSE_CACHE=f"{_HOME.name}/cache",
    GLOO_SOCKET_IFNAME="lo0" if os.uname().sysname == "Darwin" else "lo",
    GRADIO_ANALYTICS_ENABLED="False",
    OMP_NUM_THREADS="1",  # the models are tiny, and each worker has one core
    no_proxy="127.0.0.1",
)
os.environ.pop("COMMONSENSE_DATA", None)
if not (WITH_GPU := os.environ.get("COMMONSENSE_TEST_GPU")):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

import pytest  # noqa: E402
import torch  # noqa: E402
from helpers import KINDS, save_tiny_causal_model, save_tiny_encoder, save_tiny_encoder_decoder  # noqa: E402
from hub_stand_in import WRITER, Hub  # noqa: E402
from huggingface_hub import constants  # noqa: E402
from hypothesis import settings  # noqa: E402
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer  # noqa: E402

import commonsense_lab  # noqa: E402
from commonsense_lab.__main__ import main  # noqa: E402
from commonsense_lab.publishing import hub as client  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """encoder(family) is the folder of a tiny encoder without dropout."""
    root = tmp_path_factory.mktemp("encoders")

    def folder(family="bert"):
        if not (root / family).exists():
            save_tiny_encoder(family, root / family)
        return root / family

    return folder


@pytest.fixture(scope="session")
def causal(tmp_path_factory, encoder):
    """causal(family) is the folder of a tiny language model: a decoder, or for `t5` and `bart` an encoder-decoder."""
    root = tmp_path_factory.mktemp("causal")

    def folder(family="gpt2"):
        if family in ("t5", "bart") and not (root / family).exists():
            save_tiny_encoder_decoder(family, encoder("roberta"), root / family)
        if not (root / family).exists():
            save_tiny_causal_model(family, encoder("gpt2"), root / family)
        return root / family

    return folder


@pytest.fixture(scope="session")
def masked(tmp_path_factory, encoder):
    """The folder of a tiny masked language model."""
    folder = tmp_path_factory.mktemp("masked")
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(AutoConfig.from_pretrained(encoder())).save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder()).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    """trained(kind) is a finished run of that kind on the sample."""
    root, runs = tmp_path_factory.mktemp("runs"), {}

    def run(kind):
        if kind not in runs:
            job, settings = KINDS[kind]
            runs[kind] = getattr(commonsense_lab, job)(
                "sample",
                encoder(),
                output_dir=root / kind,
                max_steps=4,
                learning_rate=1e-3,
                logging_steps=1,
                **settings,
            )
        return runs[kind]

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # The check of a GPU runs without it.

    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    chromium = os.environ.get("CHROMIUM") or next(filter(None, found), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH or in $CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It can reach only loopback. Gradio asks the web for fonts."""
    page = browser.new_page()
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    yield page
    page.close()


@pytest.fixture
def hub(monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        # The client made its template for files' addresses from the endpoint when it was imported.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # which keeps the endpoint of its first use
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(client, "RETRY_SECONDS", (0, 0))
        monkeypatch.setenv("HF_TOKEN", WRITER)
        yield server
        server.shutdown()


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """command(*words) runs commonsense-lab in this process, and returns its output, or its error if it `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["commonsense-lab", *map(str, words)])
        capsys.readouterr()
        if not fails:
            main()
            return capsys.readouterr().out
        with pytest.raises(SystemExit, match="2"):
            main()
        return capsys.readouterr().err

    return run


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not WITH_GPU:
        pytest.skip("needs COMMONSENSE_TEST_GPU=1")


@pytest.hookimpl(tryfirst=True)  # before -m chooses among them
def pytest_collection_modifyitems(items):
    seen = set()
    for item in filter(lambda item: item.get_closest_marker("grid"), items):
        if item.function in seen:
            item.add_marker("slow")
        seen.add(item.function)


def pytest_collection_finish():
    # Trainer collects garbage before each training. Walking the libraries' objects then takes longer than a tiny run.
    gc.freeze()
    gc.set_threshold(20_000)  # By default the collector also runs whenever there are 700 more objects.


def pytest_runtest_logfinish():
    # Libraries import and cache much more on first use, so whatever outlives a test is frozen too.
    gc.collect()
    gc.freeze()


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            content = "\n".join(map(json.dumps, content)) if name.endswith(".jsonl") else json.dumps(content)
        file.write_text(content, encoding=encoding)
        return file

    return save
