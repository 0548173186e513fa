"""The Hub's side of publishing: check the right to write, and upload in one commit."""

import logging
import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoCard, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from data_utils.errors import InputError

from ..arguments import JobArguments
from .redaction import IsPrivate, PublicNames, public_card

logger = logging.getLogger(__name__)

T = TypeVar("T")
RETRY_SECONDS: tuple[float, ...] = (2, 10)
_REASONS = {
    401: "The Hub does not accept the token. Set HF_TOKEN to one with write access, or run `hf auth login`.",
    402: "The Hub creates a Gradio Space only for an account on a paid plan.",
    403: "The token may not write there. Check the owner's name, and that the token has write access.",
    429: "The Hub asks for fewer requests. Wait some minutes.",
}
_TEMPORARY_FAULTS = (None, 408, 429, 500, 502, 503, 504)  # None is a broken connection


@dataclass(frozen=True)
class Destination:
    """A repository that the token may write to. If it is new, only the upload creates it."""

    repository: str
    kind: str  # "model", "dataset" or "space"
    token: str = field(repr=False)
    private: bool | None = None  # whether it must be private

    @classmethod
    def of(
        cls, arguments: JobArguments, kind: str, token: str | None = None, card: RepoCard | None = None
    ) -> "Destination | None":
        """Open the destination of --push_to_hub, if there is one. The Hub checks the draft `card` before any work."""
        if not arguments.push_to_hub:
            return None
        if arguments.hub_model_id is None or arguments.output_dir is None:
            raise InputError("--push_to_hub needs --hub_model_id OWNER/NAME, and an --output_dir to keep the run in.")
        destination = cls.open(arguments.hub_model_id, kind, token, arguments.hub_private_repo)
        if card:
            draft = RepoCard(public_card(str(card), destination.repository, PublicNames(destination.is_private), []))
            with_retries(draft.validate, destination.token, "The Hub would not accept this run's card.")
        return destination

    @classmethod
    def open(cls, repository: str, kind: str, token: str | None, private: bool | None) -> "Destination":
        """Check the right to write. The Hub has no dry run, so a new repository is created and removed again.

        Otherwise a run that fails, or that has nothing to upload, would leave an empty one.
        """
        api = HfApi(token=(token := checked_token(token)))
        wanted = cls(repository, kind, token, private)
        name, is_new = with_retries(wanted._create, token, opening := f"Cannot write to {repository} on the Hub.")

        def check() -> None:
            try:
                # For one that exists, creating needs only read access.
                api.auth_check(name, repo_type=kind, write=True)
            except HfHubHTTPError as error:
                if _status(error) != 404:  # The repository exists, so a 404 comes from a mirror without this check.
                    raise

        destination = replace(wanted, repository=name)
        try:
            with_retries(check, token, opening)
            destination._check_privacy()
        finally:
            if is_new:
                with suppress(InputError):  # A token that may not delete can still upload.
                    with_retries(partial(api.delete_repo, name, repo_type=kind), token, opening)
        return destination

    def _create(self) -> tuple[str, bool]:
        """Return the repository's whole name, and whether this very call has created it."""
        api, sdk = HfApi(token=self.token), "gradio" if self.kind == "space" else None
        create = partial(api.create_repo, self.repository, repo_type=self.kind, private=self.private, space_sdk=sdk)
        if is_private(self.repository, self.kind, self.token) is None:
            try:
                return create(exist_ok=False).repo_id, True
            except HfHubHTTPError as error:
                if _status(error) not in (401, 402, 403, 409):  # With these it may exist, under its owner's name.
                    raise
        return create(exist_ok=True).repo_id, False

    def is_private(self, repository: str, kind: str) -> bool | None:
        """Ask the Hub, with this token, whether any repository is private."""
        return asks_privacy(self.token)(repository, kind)

    def _check_privacy(self) -> None:
        """Refuse a public repository. Asking the Hub for a private one does not change one that exists."""
        if self.private and not self.is_private(self.repository, self.kind):
            raise not_private(self.repository)

    def advising_retry(self, folder: Path, *flags: str) -> AbstractContextManager[None]:
        return advising_retry(str(folder), self.repository, *flags, *["--private"] * bool(self.private))

    def upload(self, files: Mapping[str, Path | bytes], replaced: str = "") -> str:
        """Commit the files, delete older ones whose names match the pattern `replaced`, and return the commit's id."""
        with_retries(self._create, self.token, failed := f"The upload to {self.repository} failed.")
        self._check_privacy()  # It may have been made public during the training.
        api = HfApi(token=self.token)

        def commit() -> str:
            old = [name for name in api.list_repo_files(self.repository, repo_type=self.kind) if name not in files]
            operations: list[Any] = [CommitOperationAdd(name, content) for name, content in files.items()]
            operations += [CommitOperationDelete(name) for name in old if re.fullmatch(replaced, name)]
            message = "Upload with commonsense-lab"
            return api.create_commit(self.repository, operations, commit_message=message, repo_type=self.kind).oid

        revision = with_retries(commit, self.token, failed)
        logger.info("Uploaded to %s, as revision %s.", self.repository, revision)
        return revision


def checked_token(given: str | None) -> str:
    if not (token := (given or get_token() or "").strip()):
        raise InputError("Uploading needs a token. Set HF_TOKEN to one with write access, or run `hf auth login`.")
    if not re.fullmatch(r"[\w.-]+", token, re.ASCII):
        raise InputError("The token holds spaces or other characters that no token has. Copy it again.")
    return token


def not_private(name: str) -> InputError:
    return InputError(
        f"{name} is public, and you asked for a private one, so nothing was uploaded. "
        "Make it private in its settings on the Hub, or give another name."
    )


@contextmanager
def advising_retry(*words: str) -> Iterator[None]:
    """Add to a failure's message the command that uploads again. `words` are its arguments."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} Nothing is lost. To try again: commonsense-lab push {shlex.join(words)}") from None


def asks_privacy(token: str) -> IsPrivate:
    return lambda repository, kind: with_retries(
        partial(is_private, repository, kind, token), token, f"Cannot tell whether {repository} is private."
    )


def is_private(repository: str, kind: str, token: str | None = None) -> bool | None:
    """Return None if the Hub shows no such repository."""
    try:
        return bool(HfApi(token=token).repo_info(repository, repo_type=kind).private)
    except (HfHubHTTPError, HFValidationError) as error:
        if _status(error) in (None, 401, 403, 404):
            return None
        raise


def with_retries(request: Callable[[], T], token: str, opening: str) -> T:
    """Make a request, and retry it after a temporary fault. If it fails, raise an error that never holds the token."""
    waits = iter(RETRY_SECONDS)
    while True:
        try:
            return request()
        except Exception as error:  # The client's errors share no base class.
            status = _status(error)
            is_refusal = status is None and isinstance(error, ValueError)  # The client refused a name or the card.
            if is_refusal or status not in _TEMPORARY_FAULTS or (wait := next(waits, None)) is None:
                reason = _REASONS.get(status or 0) or " ".join(str(error).replace(token, "…").split())[:300]
                raise InputError(f"{opening} {reason or type(error).__name__}") from None
        logger.warning("The Hub did not answer well (%s). Trying again in %g s.", status or "no connection", wait)
        time.sleep(wait)


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
