"""Upload a folder of finished runs under one owner, and gather their models in a collection on the Hub."""

import logging
import re
from functools import partial
from pathlib import Path

from huggingface_hub import Collection, HfApi, RepoCard
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from data_utils.errors import InputError

from ..runs.folder import MODEL_FOLDER, UNFINISHED, stored_results
from .hub import Destination, advising_retry, asks_privacy, checked_token, not_private, with_retries
from .model_upload import checked_model, public_files, upload_model

logger = logging.getLogger(__name__)

PREFIX, TITLE = "commonsense-", "Commonsense checkpoints"
_DESCRIPTION = "Models that judge, choose or were mended in everyday knowledge, trained with commonsense-lab."


def holds_runs(folder: Path) -> bool:
    """Whether it is a folder of runs. A run may hold runs too, as a sweep does, and is not one."""
    is_run = stored_results(folder) or (folder / UNFINISHED).exists() or (folder / MODEL_FOLDER).exists()
    return not is_run and any(stored_results(each) or (each / UNFINISHED).is_dir() for each in _folders_in(folder))


def push_collection(folder: Path, owner: str, private: bool | None, with_triples: bool, token: str | None) -> str:
    """Return the collection's address. A step that is done already changes nothing, so this can be run again."""
    models, token = _checked_models(folder, owner, with_triples), checked_token(token)
    api, is_private = HfApi(token=token), asks_privacy(token)
    flags = ["--push_triples"] * with_triples + ["--private"] * bool(private)
    with advising_retry(str(folder), owner, *flags):
        # These checks only read, so a refusal leaves nothing on the Hub.
        uploads = {name: public_files(model, name, is_private) for name, model in models.items()}
        for name, (files, _) in uploads.items():
            if private and is_private(name, "model") is False:
                raise not_private(name)
            card = files["README.md"]
            assert isinstance(card, bytes)
            with_retries(RepoCard(card.decode()).validate, token, f"The Hub would not accept the card of {name}.")

        collection = _open_collection(api, token, owner, bool(private))
        destinations = [Destination.open(name, "model", token, private) for name in models]
        for destination, upload in zip(destinations, uploads.values(), strict=True):
            upload_model(*upload, destination)
            add = partial(api.add_collection_item, collection.slug, destination.repository, "model", exists_ok=True)
            with_retries(add, token, f"Cannot add {destination.repository} to the collection.")
    logger.info("The %s collection is at %s", "private" if collection.private else "public", collection.url)
    return collection.url


def _folders_in(folder: Path) -> list[Path]:
    return [each for each in sorted(folder.glob("[!.]*")) if each.is_dir()]


def _checked_models(folder: Path, owner: str, with_triples: bool) -> dict[str, Path]:
    """Map each repository to its model. The error names every run that cannot go up, so that one repair is enough."""
    if not re.fullmatch(r"\w[\w.-]*", owner, re.ASCII):
        raise InputError(
            f"{folder} holds several runs, which go up as OWNER/{PREFIX}NAME. Give only the owner in place of "
            f"{owner!r}, or give the folder of one run."
        )
    models, faults = {}, []
    for run in _folders_in(folder):
        try:
            validate_repo_id(name := f"{owner}/{PREFIX}{run.name}")
            if not stored_results(run) or not (run / MODEL_FOLDER).is_dir():
                raise InputError("It is no finished run with a model. Finish it, or move it elsewhere.")
            models[name] = checked_model(run, with_triples)
        except (InputError, HFValidationError) as error:
            faults.append(f"\n- {run}: {error}")
    if faults:
        raise InputError(f"Nothing was uploaded, since not every run can be:{''.join(faults)}")
    return models


def _open_collection(api: HfApi, token: str, owner: str, private: bool) -> Collection:
    settings = {"namespace": owner, "description": _DESCRIPTION}
    create = partial(api.create_collection, TITLE, private=private, exists_ok=True, **settings)
    collection = with_retries(create, token, f"Cannot create a collection for {owner} on the Hub.")
    if private and not collection.private:
        raise not_private(f"The collection {collection.url}")
    return collection
