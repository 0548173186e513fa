"""Write the live page out as a folder that the Hub runs as a Space."""

import logging
import shutil
import sys
from pathlib import Path

from huggingface_hub import SpaceCardData

import modeling
from data_utils.errors import InputError
from data_utils.storage import atomic

from ..models.loading import location
from ..models.pipelines import open_explainer
from ..models.pretrained import Pretrained
from ..models.provenance import check_graphs, is_hub_id, stored_sources
from ..runs.folder import stored_results
from ..scorers.judges import is_exported
from .hub import is_private
from .live_page import UNNAMED
from .model_upload import public_files
from .releases import installed

logger = logging.getLogger(__name__)

_PAGE_FILES = ("examples.py", "live_page.py", "live_input.py", "live_language.py", "live_answer.py")
_REQUIREMENTS = ("torch", "transformers", "lemminflect", "lingua-language-detector")
_APP = '''"""Serves a checkpoint of commonsense-lab."""

import os
from pathlib import Path

from transformers import pipeline

from page.live_page import Chooser, build_page

choose = {choose}
explain = {explain}
build_page(Chooser.of(choose), {title!r}, explain).launch()
'''


def write_space(model: str, folder: Path, with_triples: bool = False, explainer: str | None = None) -> None:
    """A public Hub id is named in the app, and a private one is read from a secret. A local model is copied."""
    if is_exported(model) or (stored_results(Path(model)) or {}).get("settings", {}).get("method") == "beliefs":
        raise InputError(f"A Space takes neither an export nor a mending. Try: commonsense-lab serve {model}")
    checkpoints = {"model": open_for_page(model)}
    if explainer:
        checkpoints["explainer"] = open_explainer(explainer, checkpoints["model"])
    if folder.exists() and (folder.is_file() or any(folder.iterdir()) or folder.samefile(Path.cwd())):
        raise InputError(f"{folder} is in use. Give a new folder.")
    places = {name: location(each.name)[0] for name, each in checkpoints.items()}
    public = {
        name: place for name, place in places.items() if not Path(place).is_dir() and not _is_private(place, "model")
    }
    title = title_of(checkpoints["model"].name if "model" in public else "")
    with atomic(folder) as staged:
        (staged / "page").mkdir(parents=True)
        for name in _PAGE_FILES:
            shutil.copyfile(Path(__file__).with_name(name), staged / "page" / name)
        calls = {
            name: _add_model(each, staged / name, with_triples, name in public) for name, each in checkpoints.items()
        }
        app = _APP.format(choose=calls["model"], explain=calls.get("explainer"), title=title)
        card = SpaceCardData(
            title=title,
            sdk="gradio",
            sdk_version=installed("gradio"),
            python_version=f"{sys.version_info.major}.{sys.version_info.minor}",  # The Hub's default is too old.
            app_file="app.py",
            models=list(public.values()) or None,
        )
        # The Hub rebuilds a Space at times, so pin the releases that are known to run the model.
        requirements = "".join(f"{name}=={installed(name)}\n" for name in _REQUIREMENTS)
        readme = f"---\n{card.to_yaml()}\n---\n\nA live page for a checkpoint of commonsense-lab.\n"
        for name, text in {"app.py": app, "README.md": readme, "requirements.txt": requirements}.items():
            (staged / name).write_text(text, encoding="utf-8")


def title_of(model: str) -> str:
    """Name the model only by a Hub id, so that a visitor learns nothing about the server's folders."""
    return model if is_hub_id(model) else UNNAMED


def open_for_page(model: str) -> Pretrained:
    checkpoint = Pretrained.open_finished(model)
    if checkpoint.is_explainer:
        raise InputError(
            f"{checkpoint.name} writes reasons, and judges nothing. Give it as --explainer, beside a scorer."
        )
    return checkpoint


def _is_private(repository: str, kind: str) -> bool:
    """Count a repository as private unless the Hub shows it to be public, so that this also works offline."""
    try:
        return is_private(repository, kind) is not False
    except Exception:  # The client's errors share no base class.
        logger.warning("The Hub could not be asked whether %s is public, so the Space does not name it.", repository)
        return True


def _add_model(checkpoint: Pretrained, folder: Path, with_triples: bool, is_public: bool) -> str:
    """Copy the model into the Space if it is local. Return the call by which the app opens it."""
    if checkpoint.adapter:
        raise InputError(f"{checkpoint.name} is an adapter, and a Space needs a whole model. Give the run's model/.")
    place, revision = location(checkpoint.name)
    source = repr(place)
    if Path(place).is_dir():
        check_graphs(stored_sources(checkpoint.config), with_triples)
        folder.mkdir()
        for name, content in public_files(Path(place), ".", _is_private)[0].items():
            if isinstance(content, Path):
                shutil.copyfile(content, folder / name)
            else:
                (folder / name).write_bytes(content)
        # Copy today's code, since that of an older checkpoint does not report what it cut off.
        for file in Path(modeling.__file__).parent.glob("[!_]*.py"):
            shutil.copyfile(file, folder / file.name)
        source = f'str(Path(__file__).parent / "{folder.name}")'
    elif not is_public:
        secret = f"{folder.name.upper()}_ID"
        logger.warning("Give the Space two secrets: %s, set to %s, and an HF_TOKEN that may read it.", secret, place)
        source = f'os.environ["{secret}"]'
    return f"pipeline(model={source}, revision={revision!r}, trust_remote_code=True)"
