"""Write the live page out as a folder that the Hub runs as a Space."""

import shutil
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import SpaceCardData

from data_utils.errors import InputError
from data_utils.storage import atomic

from ..backbones.pretrained import Pretrained
from .card import requirements
from .provenance import check_graphs, public_name, stored_sources
from .push import model_files

_APP = '''"""Serves a checkpoint of commonsense-lab."""

from pathlib import Path

from transformers import pipeline

from page.live_page import build_page

choose = pipeline(model={model}, revision={revision!r}, trust_remote_code=True)
build_page(choose, {title!r}).launch()
'''


def write_space(model: str, folder: Path, with_triples: bool = False) -> None:
    """A Hub id is named in the app. A local model is copied into the folder."""
    checkpoint = Pretrained.open_finished(model)
    if folder.exists() and (folder.is_file() or any(folder.iterdir()) or folder.samefile(Path.cwd())):
        raise InputError(f"{folder} is in use. Give a new folder.")
    local, title = Path(checkpoint.name), public_name(checkpoint.name)
    repository, _, revision = checkpoint.name.partition("@")
    with atomic(folder) as staged:
        (staged / "page").mkdir(parents=True)
        for name in ("examples.py", "live_page.py"):
            shutil.copyfile(Path(__file__).with_name(name), staged / "page" / name)
        if local.is_dir():
            check_graphs(stored_sources(checkpoint.config), with_triples)
            (staged / "model").mkdir()
            for file in model_files(local):
                shutil.copyfile(file, staged / "model" / file.name)
            app = _APP.format(model='str(Path(__file__).parent / "model")', revision=None, title=title)
        else:
            app = _APP.format(model=repr(repository), revision=revision or None, title=title)
        models = None if local.is_dir() else [repository]
        card = SpaceCardData(title=title, sdk="gradio", sdk_version=version("gradio"), app_file="app.py", models=models)
        readme = f"---\n{card.to_yaml()}\n---\n\nA live page for a checkpoint of commonsense-lab.\n"
        for name, text in {"app.py": app, "README.md": readme, "requirements.txt": requirements()}.items():
            (staged / name).write_text(text, encoding="utf-8")
