"""Write the live page out as a folder that the Hub runs as a Space."""

import shutil
import sys
from pathlib import Path

from huggingface_hub import SpaceCardData

import modeling
from data_utils.errors import InputError
from data_utils.storage import atomic

from ..backbones.loading import location
from ..backbones.pipelines import open_explainer
from ..backbones.pretrained import Pretrained
from .provenance import check_graphs, is_hub_id, stored_sources
from .push import model_files
from .releases import installed

_APP = '''"""Serves a checkpoint of commonsense-lab."""

from pathlib import Path

from transformers import pipeline

from page.live_page import build_page

choose = {choose}
explain = {explain}
build_page(choose, {title!r}, explain).launch()
'''


def write_space(model: str, folder: Path, with_triples: bool = False, explainer: str | None = None) -> None:
    """A Hub id is named in the app. A local model is copied into the folder."""
    checkpoints = {"model": open_for_page(model)}
    if explainer:
        checkpoints["explainer"] = open_explainer(explainer, checkpoints["model"])
    if folder.exists() and (folder.is_file() or any(folder.iterdir()) or folder.samefile(Path.cwd())):
        raise InputError(f"{folder} is in use. Give a new folder.")
    title = title_of(checkpoints["model"].name)
    with atomic(folder) as staged:
        (staged / "page").mkdir(parents=True)
        for name in ("examples.py", "live_page.py", "live_input.py", "live_answer.py"):
            shutil.copyfile(Path(__file__).with_name(name), staged / "page" / name)
        calls = {name: _add_model(each, staged / name, with_triples) for name, each in checkpoints.items()}
        app = _APP.format(choose=calls["model"], explain=calls.get("explainer"), title=title)
        models = [location(each.name)[0] for each in checkpoints.values() if not Path(each.name).is_dir()] or None
        card = SpaceCardData(
            title=title,
            sdk="gradio",
            sdk_version=installed("gradio"),
            python_version=f"{sys.version_info.major}.{sys.version_info.minor}",  # the default is too old
            app_file="app.py",
            models=models,
        )
        # A Space is built again at times, and these are the releases that are known to run the model.
        requirements = "".join(f"{name}=={installed(name)}\n" for name in ("torch", "transformers"))
        readme = f"---\n{card.to_yaml()}\n---\n\nA live page for a checkpoint of commonsense-lab.\n"
        for name, text in {"app.py": app, "README.md": readme, "requirements.txt": requirements}.items():
            (staged / name).write_text(text, encoding="utf-8")


def title_of(model: str) -> str:
    """A visitor is told a Hub id, and nothing of the server's folders."""
    return model if is_hub_id(model) else "A commonsense-lab model"


def open_for_page(model: str) -> Pretrained:
    checkpoint = Pretrained.open_finished(model)
    if checkpoint.is_explainer:
        raise InputError(
            f"{checkpoint.name} writes reasons, and judges nothing. Give it as --explainer, beside a scorer."
        )
    return checkpoint


def _add_model(checkpoint: Pretrained, folder: Path, with_triples: bool) -> str:
    """Return the call by which the app opens it."""
    if checkpoint.adapter:
        raise InputError(f"{checkpoint.name} is an adapter, and a Space needs a whole model. Give the run's model/.")
    place, revision = location(checkpoint.name)
    source = repr(place)
    if Path(place).is_dir():
        check_graphs(stored_sources(checkpoint.config), with_triples)
        folder.mkdir()
        for file in model_files(Path(place)):
            shutil.copyfile(file, folder / file.name)
        for file in Path(modeling.__file__).parent.glob("[!_]*.py"):  # older code does not say what it left unread
            shutil.copyfile(file, folder / file.name)
        source = f'str(Path(__file__).parent / "{folder.name}")'
    return f"pipeline(model={source}, revision={revision!r}, trust_remote_code=True)"
