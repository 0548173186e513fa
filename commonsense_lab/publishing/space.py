"""Write the live page out as a folder that the Hub runs as a Space."""

import shutil
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import SpaceCardData

from data_utils.errors import InputError
from data_utils.storage import atomic

from ..backbones.loading import location
from ..backbones.pipelines import open_explainer
from ..backbones.pretrained import Pretrained
from .card import requirements
from .provenance import check_graphs, public_name, stored_sources
from .push import model_files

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
    title = public_name(checkpoints["model"].name)
    with atomic(folder) as staged:
        (staged / "page").mkdir(parents=True)
        for name in ("examples.py", "live_page.py"):
            shutil.copyfile(Path(__file__).with_name(name), staged / "page" / name)
        calls = {name: _add_model(each, staged / name, with_triples) for name, each in checkpoints.items()}
        app = _APP.format(choose=calls["model"], explain=calls.get("explainer"), title=title)
        models = [location(each.name)[0] for each in checkpoints.values() if not Path(each.name).is_dir()] or None
        card = SpaceCardData(title=title, sdk="gradio", sdk_version=version("gradio"), app_file="app.py", models=models)
        readme = f"---\n{card.to_yaml()}\n---\n\nA live page for a checkpoint of commonsense-lab.\n"
        for name, text in {"app.py": app, "README.md": readme, "requirements.txt": requirements()}.items():
            (staged / name).write_text(text, encoding="utf-8")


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
        source = f'str(Path(__file__).parent / "{folder.name}")'
    return f"pipeline(model={source}, revision={revision!r}, trust_remote_code=True)"
