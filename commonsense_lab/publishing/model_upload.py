"""Check a finished model, choose and redact its files, and upload them."""

import logging
import re
from pathlib import Path

from safetensors import safe_open

from data_utils.errors import InputError
from modeling.configuration import WordModelConfig
from modeling.families import member_config

from ..models.loading import loading
from ..models.pretrained import Pretrained
from ..models.provenance import check_graphs, derived_from_data, stored_sources
from ..runs.folder import MODEL_FOLDER, TAUGHT_FACTS
from .card import entry_files
from .hub import Destination
from .redaction import IsPrivate, PublicNames, public_card, public_config
from .restricted_rows import RestrictedRows

logger = logging.getLogger(__name__)

_LOADED_FILES = (  # those that transformers reads wherever they are present
    r"(generation_|tokenizer_)?config\.json|(model(-\d+-of-\d+)?|graph-\w+)\.safetensors(\.index\.json)?|"
    r"(tokenizer|special_tokens_map|added_tokens|vocab|merges|spiece|spm|sentencepiece\.bpe)\.(json|txt|model)|"
    r"((video_)?pre)?processor_config\.json|chat_template\.jinja"
)
_MODEL_FILES = re.compile(rf"{_LOADED_FILES}|README\.md|LICENSE(\.md|\.txt)?|requirements\.txt|handler\.py")
_MORE_TEMPLATES = "additional_chat_templates"  # where a tokenizer stores those with a name, such as tool_use
# An earlier model's tokenizer, template or settings would be loaded with the new weights.
_OF_AN_EARLIER_MODEL = rf"{_LOADED_FILES}|{_MORE_TEMPLATES}/[^/]+\.jinja"


def checked_model(folder: Path, with_triples: bool) -> Path:
    """Return the model of a run, or `folder` if that is one. Refuse one that is damaged or may not be uploaded."""
    model = folder / MODEL_FOLDER if (folder / MODEL_FOLDER).is_dir() else folder
    weights = sorted(model.glob("model*.safetensors"))
    if not (weights and (model / "README.md").is_file() and (model / "config.json").is_file()):
        raise InputError(f"{folder} holds no finished model and no probe. Give a run's --output_dir, or its model/.")
    for file in weights:
        with loading(str(model)), safe_open(file, "pt"):  # Opening reads only the header, and checks the file's length.
            pass
    if not Pretrained.open(model).is_mended:
        check_graphs(stored_sources(Pretrained.open_finished(model).config), with_triples)
    return model


def public_files(model: Path, repository: str, is_private: IsPrivate) -> tuple[dict[str, Path | bytes], list[str]]:
    """Return a checkpoint's files as they may be published, and the sentences that say what derives from data."""
    config = Pretrained.open(model).config
    sources = stored_sources(config)
    names = PublicNames(is_private, sources.get("hub_ids", {}))
    derived = derived_from_data(names.sources(sources), isinstance(member_config(config), WordModelConfig))
    restricted = RestrictedRows.of(model, sources)
    files: dict[str, Path | bytes] = {}
    for file in _checkpoint_files(model):
        if file.name == "README.md":
            card = public_card(file.read_text(encoding="utf-8-sig"), repository, names, derived)
            files[file.name] = restricted.without_their_widgets(card).encode()
        else:
            files[file.name] = public_config(file, names) if file.name.endswith("config.json") else file
    files |= {f"{_MORE_TEMPLATES}/{file.name}": file for file in sorted(model.glob(f"{_MORE_TEMPLATES}/*.jinja"))}
    restricted.check(files, model)
    return files, derived


def _checkpoint_files(model: Path) -> list[Path]:
    """List the files that belong to the model. Any other file is the user's or Trainer's, and may hold paths."""
    present = [file for file in sorted(model.glob("[!.]*")) if file.is_file()]
    imports = (re.findall(rb"from \.(\w+) import", file.read_bytes()) for file in present if file.suffix == ".py")
    code = entry_files(model) | {f"{name.decode()}.py" for names in imports for name in names}
    kept = [file for file in present if file.name in code or _MODEL_FILES.fullmatch(file.name)]
    if others := [file.name for file in present if file not in kept and file.name != TAUGHT_FACTS]:
        logger.warning("These are no part of the model, and stay here: %s.", ", ".join(others))
    return kept


def push_model(model: Path, destination: Destination, with_triples: bool) -> str:
    with destination.advising_retry(model, *["--push_triples"] * with_triples):
        return upload_model(*public_files(model, destination.repository, destination.is_private), destination)


def upload_model(files: dict[str, Path | bytes], derived: list[str], destination: Destination) -> str:
    announce(list(files), derived)
    return destination.upload(files, _OF_AN_EARLIER_MODEL)


def announce(names: list[str], derived: list[str]) -> None:
    logger.warning("Uploading %s.\nWhat derives from data:\n%s", ", ".join(names), "\n".join(f"- {x}" for x in derived))
