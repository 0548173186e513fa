"""Upload a finished model, a folder of runs, a probe's scores or a Space to the Hub."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from huggingface_hub import DatasetCardData, SpaceCard

from data_utils.edges import READERS
from data_utils.errors import InputError

from ..models.provenance import attribution, short_name
from ..runs.folder import stored_results
from ..runs.spreadsheets import unguarded
from .card import render
from .collection import holds_runs, push_collection
from .hub import Destination
from .model_upload import announce, checked_model, public_files, push_model
from .redaction import PublicNames

_SPACE_MODELS = ("model", "explainer")  # the folders of a Space that hold checkpoints
# Only these columns of a probe are uploaded. The others name objects, and so would repeat the norms' rows.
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

    Given a folder of finished runs and an owner, upload each run NAME as `OWNER/commonsense-NAME`, gather them in a
    collection, and return its address.

    No local path goes up, and no name of your own files or private repositories.

    Args:
        folder: A run's `output_dir`, its `model/`, a folder of runs, or one that `commonsense-lab space` wrote.
        repository: Where to upload, as `OWNER/NAME`, or `OWNER` for a folder of runs. It is created if need be.
        private: Create it as private, and refuse one that is public. By default, as the owner's account has it.
        push_triples: Allow the upload of a model that holds an index of your own triples.
        token: A token with write access. By default, that of `HF_TOKEN` or of `hf auth login`.
    """
    folder = Path(folder).expanduser()
    if (stored_results(folder) or {}).get("job") == "probe":
        return push_probe(folder, Destination.open(repository, "dataset", token, private))
    if (folder / "app.py").is_file() and (folder / "page/live_page.py").is_file():
        return _push_space(folder, Destination.open(repository, "space", token, private))
    if holds_runs(folder):
        return push_collection(folder, repository, private, push_triples, token)
    model = checked_model(folder, push_triples)
    return push_model(model, Destination.open(repository, "model", token, private), push_triples)


def _push_space(folder: Path, destination: Destination) -> str:
    """Upload a Space. Its models are redacted again, since an earlier release may have written the folder."""
    for model in SpaceCard.load(folder / "README.md").data.models or ():
        if destination.is_private(model, "model") is not False:
            raise InputError(f"{folder} names {model}, which is not public. Write it again with commonsense-lab space.")
    own = [folder / "app.py", folder / "README.md", folder / "requirements.txt", *folder.glob("page/*.py")]
    files: dict[str, Path | bytes] = {file.relative_to(folder).as_posix(): file for file in own}
    derived = []
    for name in (name for name in _SPACE_MODELS if (folder / name).is_dir()):
        of_model, lines = public_files(folder / name, ".", destination.is_private)
        files |= {f"{name}/{file}": content for file, content in of_model.items()}
        derived += lines
    announce(list(files), derived)
    with destination.advising_retry(folder):
        return destination.upload(files, f"({'|'.join(_SPACE_MODELS)})/.*")


def push_probe(folder: Path, destination: Destination) -> str:
    """Upload only the scores. No row of the norms is uploaded, whatever their licence."""
    results = stored_results(folder)
    assert results is not None
    table = pd.read_csv(folder / "attributes.csv", dtype=str, keep_default_na=False)
    table = table[[column for column in table if re.fullmatch(_SCORE_COLUMNS, column)]]
    names = PublicNames(destination.is_private)
    with destination.advising_retry(folder):
        table["system"] = table["system"].map(partial(_public_system, results=results, names=names))
        norms = attribution(names.data(short_name(results["settings"]["data"])))
    configs = [{"config_name": "default", "data_files": "attributes.csv"}]
    metadata = DatasetCardData(language="en", pretty_name="Attribute probe", tags=["commonsense-lab"], configs=configs)
    medians = table.astype({"f1": float}).groupby("system", sort=False)["f1"].median()
    card = render("probe_card.md.jinja", metadata=metadata.to_yaml(), norms=norms, results=results, medians=medians)
    files = {"attributes.csv": table.to_csv(index=False, lineterminator="\n"), "README.md": card}
    announce(list(files), [f"attributes.csv has the attributes' names and counts from {norms}. It names no object."])
    with destination.advising_retry(folder):
        return destination.upload({name: text.encode() for name, text in files.items()})


def _public_system(system: str, results: Mapping[str, Any], names: PublicNames) -> str:
    """Redact each part of a system's name: a model, perhaps with its layer, a file of vectors or a graph."""
    parts = []
    for part in unguarded(system).split(" + "):
        name = re.sub(r"( #\d+)?( \((asked|\w+, layer \d+)\))?$", "", part)
        if part.removesuffix(" vectors") in results["data_checksums"] and name not in results["precision"]:
            parts.append(f"vectors of {names.data(short_name(results['settings']['vectors']))}")
        else:
            parts.append(part if part in (*READERS, "its answers") else names.model(name) + part.removeprefix(name))
    return " + ".join(parts)
