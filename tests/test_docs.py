"""The docs' commands run, in their order, on the samples and with a tiny encoder. Their links lead somewhere."""

import importlib
import json
import re
import shlex
import shutil
import socket
import sys
from pathlib import Path

import pytest
from helpers import ROOT, python
from transformers import AutoTokenizer

from commonsense_lab import load_norms
from commonsense_lab.tasks import TASKS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = ("make ", "source ", "export ")  # CI itself runs under make; the token is the stand-in's
# What a command must print, by the first of these words in it, unless that is a score.
# Only a mending of beliefs has --teach_known.
PRINTED = {
    "run_audit.py": r"\d+ facts?\b",
    "--teach_known": "that it knew became wrong",
    "run_mend.py": "percent|facts",
    "ask": "after:",
    "compare": "best, with|has lost",
}


@pytest.fixture
def chat_model(causal, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(folder := shutil.copytree(causal(), tmp_path / "chat"))
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}\n{% endfor %}assistant:"
    tokenizer.save_pretrained(folder)
    return folder


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if not line.startswith(NOT_RUN)]


def write_vectors():
    nouns = sorted(set(load_norms("sample")["noun"]))
    Path("vectors.txt").write_text("".join(f"{noun} {len(noun)} {number}\n" for number, noun in enumerate(nouns)))
    return "vectors.txt"


def small(words, encoder, language_model, another_model, folder):
    """Later flags override earlier ones."""
    words = [re.sub(r"^(google-bert|sentence-transformers|FacebookAI)/.*", str(encoder), word) for word in words]
    words = [re.sub(r"^(HuggingFaceTB|google)/.*", str(language_model), word) for word in words]
    words = [re.sub(r"^conceptnet=.*", "conceptnet=sample", word) for word in words]
    if "run_audit.py" in words:
        words = [str(another_model) if word == "openai-community/gpt2" else word for word in words]
        facts = ["--knowledge", "statements=sample", "--max_facts", "4"] * ("--knowledge" not in words)
        return [*words, *facts, *["--model_name_or_path", language_model] * ("--model_name_or_path" not in words)]
    if "run_tasks.py" in words:
        trains = "--config" in words or "--do_train" in words
        model = encoder if trains else next((word for word in words if word.endswith("/model")), language_model)
        kept = [word for word in words if word not in (*TASKS, "--tasks")]
        training = ["--train_tasks", "sample", "--max_steps", "1", "--frozen_layers", "0", "--mixture", "0"] * trains
        return [*kept, "--tasks", "sample", "--model_name_or_path", model, "--max_seq_length", "200", *training]
    if "run_mend.py" in words and str(language_model) in words:
        kept = [word for word in words if word not in (*TASKS, "--tasks")]
        return [*kept, "--tasks", "sample", "--teach_known", "--max_steps", "1", "--controls", "none"]
    if "run_mend.py" in words:
        words = ["sample" if word == "race" else word for word in words]  # the corpus, and not the task
        kept = [word for word in words if word not in (*TASKS, "--tasks", "atomic=atomic")]
        small_job = ["--data", "sample", "--tasks", "sample", "--max_attributes", "2", "--controls", "none"]
        small_job += ["--knowledge", "triples=sample"] * ("--config" in words)
        return [*kept, *small_job, "--model_name_or_path", encoder, "--max_steps", "1"]
    added = ["--data", "sample"] + ["--model_name_or_path", encoder] * ("--model_name_or_path" not in words)
    added += ["--vectors", write_vectors()] * ("--vectors" in words) + ["--output_dir", f"run-{folder}"] * (
        "--output_dir" not in words
    )
    if "run_probe.py" in words:
        return [*words, *added, "--max_attributes", "2"]
    return [*words, *added, "--max_steps", "1", "--frozen_layers", "0"]


@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "results.md" and commands(p)], ids=lambda p: p.name)
@pytest.mark.slow
def test_the_commands_run(page, encoder, causal, chat_model, hub, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("statements.txt").write_text("Fish live in water.\n")
    Path("labelled.csv").write_text("statement,label\nFish read.,false\n" + "Fish live in water.,true\n" * 9)
    Path("facts.csv").write_text("head,relation,tail\naspirin,treats,pain\ninsulin,treats,diabetes\n")
    for number, (program, *words) in enumerate(commands(page)):
        if program == "accelerate":
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            words = [
                ROOT / word if (ROOT / word).is_file() else word
                for word in small(words, encoder(), chat_model, causal("llama"), number)[1:]
            ]
            printed = python(
                "-m", "accelerate.commands.launch", "--main_process_port", port, *words, cwd=tmp_path
            ).stdout
        else:
            words = (
                small(words, encoder(), chat_model, causal("llama"), number)
                if program == "python"
                else ["commonsense_lab.__main__", *words]
            )
            monkeypatch.setattr(sys, "argv", list(map(str, words)))
            importlib.import_module(words[0].removesuffix(".py")).main()
            printed = capsys.readouterr().out
        expected = next((PRINTED[word] for word in PRINTED if word in words), "%|F1|probability|piqa")
        assert re.search(expected, printed) or Path(words[-1]).is_file() or hub.files(words[-1])


@pytest.mark.slow
def test_the_notebook_runs(chat_model):
    cells = json.loads((ROOT / "docs/loop.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    code = code.replace("HuggingFaceTB/SmolLM2-135M-Instruct", str(chat_model))
    exec(code.replace("teach_known=True", "teach_known=True, max_steps=1"), names := {})
    assert names["audit"].results["facts"] == names["mended"].results["after"]["proof"]["taught"] == 3


def test_no_command_is_refused_the_folder_of_an_earlier_one():
    folders = [
        words[words.index("--output_dir") + 1] if "--output_dir" in words else f"runs/{script[4:-3]}"
        for page in PAGES
        for words in commands(page)
        for script in words
        if re.fullmatch(r"run_\w+\.py", script)
    ]
    assert len(folders) == len(set(folders)) > 10


def test_the_python_examples_run(encoder, causal, trained, capsys):
    replaced = {
        "sentence-transformers/all-MiniLM-L6-v2": encoder(),
        "distilbert/distilgpt2": causal(),
        "runs/first/model": trained("statement").output_dir / "model",
    }
    for page in PAGES:
        for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
            exec(re.sub("|".join(replaced), lambda found: str(replaced[found[0]]), code), {})
    assert "'label'" in capsys.readouterr().out


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    targets = [(page.parent / path if path else page, anchor) for page, path, anchor in links]
    assert (
        targets
        and [(f, anchor) for f, anchor in targets if not f.exists() or (anchor and anchor not in anchors(f))] == []
    )
