"""What goes up to the Hub: a finished model/, or a probe's scores."""

import logging
import os
import re
from pathlib import Path

import pandas as pd
from huggingface_hub import DatasetCardData

from data_utils.errors import InputError
from modeling.configuration import WordModelConfig
from modeling.families import member_config

from ..backbones.pretrained import Pretrained
from ..runs import MODEL_FOLDER, stored_results
from .card import card_for, render
from .hub import Destination
from .provenance import check_graphs, credit, derived_from_data, public_name, stored_sources

logger = logging.getLogger(__name__)

_MODEL_SUFFIXES = (".safetensors", ".json", ".py", ".md", ".txt", ".model", ".jinja")
_EARLIER_WEIGHTS = ("graph-*.safetensors", "model*.safetensors*")
# The other columns name objects, and so repeat the norms' rows.
_SCORE_COLUMNS = r"system|attribute|phrase|category|positives|.*f1|average_precision"


def push(
    folder: str | os.PathLike[str],
    repository: str,
    *,
    private: bool | None = None,
    push_triples: bool = False,
    token: str | None = None,
) -> str:
    """Upload a finished run: a trainer's `model/`, or a probe's scores as a data set. Return the revision.

    Args:
        folder: A finished run's `output_dir`, or its `model/`.
        repository: Where to upload, as `OWNER/NAME`. It is created if need be.
        private: Whether a new repository is private. By default, as the owner's account has it.
        push_triples: Allow the upload of a model that holds an index of your own triples.
        token: A token with write access. By default, that of `HF_TOKEN` or of `hf auth login`.
    """
    folder = Path(folder).expanduser()
    if (stored_results(folder) or {}).get("job") == "probe":
        return push_probe(folder, Destination.open(repository, "dataset", token, private))
    model = folder / MODEL_FOLDER if (folder / MODEL_FOLDER).is_dir() else folder
    if not (model / "README.md").is_file() or not (model / "config.json").is_file():
        raise InputError(f"{folder} holds no finished model and no probe. Give a run's --output_dir, or its model/.")
    check_graphs(stored_sources(Pretrained.open_finished(model).config), push_triples)
    return push_model(model, Destination.open(repository, "model", token, private), push_triples)


def model_files(model: Path) -> list[Path]:
    """Nothing hidden, and nothing pickled."""
    return [file for file in sorted(model.glob("[!.]*")) if file.is_file() and file.suffix in _MODEL_SUFFIXES]


def push_model(model: Path, destination: Destination, with_triples: bool) -> str:
    files: dict[str, Path | bytes] = {file.name: file for file in model_files(model)}
    if "README.md" in files:
        files["README.md"] = card_for(destination.repository, model)
    config = Pretrained.open(model).config
    _announce(
        list(files), derived_from_data(stored_sources(config), isinstance(member_config(config), WordModelConfig))
    )
    return destination.upload(files, _EARLIER_WEIGHTS, model, "--push_triples" * with_triples)


def push_probe(folder: Path, destination: Destination) -> str:
    """Scores only. No row of the norms goes up, whatever their terms."""
    results = stored_results(folder)
    assert results is not None
    table = pd.read_csv(folder / "attributes.csv", dtype=str, keep_default_na=False)
    table = table[[column for column in table if re.fullmatch(_SCORE_COLUMNS, column)]]
    named = results["settings"]["model_name_or_path"]
    for model in [named] if isinstance(named, str) else named:
        table["system"] = table["system"].str.replace(model, public_name(model), regex=False)
    norms = credit(public_name(results["settings"]["data"]))
    configs = [{"config_name": "default", "data_files": "attributes.csv"}]
    metadata = DatasetCardData(language="en", pretty_name="Attribute probe", tags=["commonsense-lab"], configs=configs)
    medians = table.astype({"f1": float}).groupby("system", sort=False)["f1"].median()
    card = render("probe_card.md.jinja", metadata=metadata.to_yaml(), norms=norms, results=results, medians=medians)
    files = {"attributes.csv": table.to_csv(index=False, lineterminator="\n"), "README.md": card}
    _announce(list(files), [f"attributes.csv has the attributes' names and counts from {norms}. It names no object."])
    return destination.upload({name: text.encode() for name, text in files.items()}, (), folder)


def _announce(names: list[str], derived: list[str]) -> None:
    logger.warning("Uploading %s.\nWhat derives from data:\n%s", ", ".join(names), "\n".join(f"- {x}" for x in derived))
