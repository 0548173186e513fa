"""Send requests to a server that speaks OpenAI's protocol: several at a time, none twice, and with the key safe."""

import json
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openai
from accelerate.utils import broadcast_object_list
from tqdm.auto import tqdm

from data_utils.errors import InputError

from ..arguments import PlaceArguments
from ..runs.kept_replies import KeptReplies
from .devices import joined_processes

Job = TypeVar("Job", bound=Hashable)
Done = TypeVar("Done")
Reader = Callable[[Any], Any]  # takes from a reply what is needed, as JSON can hold it. It raises if that is not there.

_KEY = "OPENAI_API_KEY"
_OPENAIS_MARK = "T3BlbkFJ"  # Every key that OpenAI issues holds its name in base64.
_SHORTEST_SECRET = 12  # A shorter key is a placeholder such as "none", which a model may well write as a word.
_HEADERS = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")
_TOKENS = ("prompt_tokens", "completion_tokens")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


class ServerError(InputError):
    """A request failed, and may succeed another time."""


class Unreachable(ServerError):
    pass


class Refused(ServerError):
    """The server will not do what a request asks, however often it is sent."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said  # in its own words


class Client:
    def __init__(self, model: str, arguments: PlaceArguments, folder: Path | None) -> None:
        self.model, self.arguments, self.is_main = model, arguments, joined_processes().is_main_process
        self._key = os.environ.get(_KEY, "").strip()
        if not re.fullmatch("[ -~]*", self._key):
            raise InputError(f"{_KEY} holds a line break, or a character that is not ASCII. Set it to the key alone.")
        self.address = _address(arguments.base_url or "", self._key)
        self._withholds_key = _is_for_another_server(self._key, self.address)
        self.kept = KeptReplies(folder if self.is_main else None, self.address, model)
        self.usage = Counter(dict.fromkeys(("requests", "reused", *_TOKENS), 0))
        self._counted, self._counting = set[int](), threading.Lock()  # A request that is needed twice counts once.
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=self.address.startswith("https:"),  # A proxy could read the key in a request by plain HTTP.
            event_hooks={"request": [self._set_headers]},
        )
        timeout = openai.Timeout(arguments.request_timeout, connect=min(arguments.request_timeout, 20))
        self._openai = openai.OpenAI(api_key="unused", base_url=self.address, timeout=timeout, http_client=http)

    def each(self, work: Callable[[Job], Done], jobs: Iterable[Job], title: str | None = None) -> list[Done]:
        """Do `work`, which sends requests, for several jobs at a time. Without a `title`, no progress is shown.

        Under `accelerate launch` only the main process asks. The others get its results, or its error.
        """
        outcome: Any = None
        if self.is_main:
            try:
                outcome = self._in_threads(work, list(jobs), title)
            except InputError as error:
                outcome = error
        [(outcome, self.usage)] = broadcast_object_list([(outcome, self.usage)])
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def ask(self, path: str, request: Mapping[str, Any], read: Reader) -> Any:
        """Return what `read` takes from the reply, which is kept. A request that fails raises, and is not kept."""
        request = {"model": self.model, **request}
        was_kept = self.kept.get([path, request])
        reply = was_kept or self._send(path, request, read, self.arguments.max_retries)
        if not was_kept:
            self.kept.put([path, request], reply)
        with self._counting:
            if (mark := hash(repr((path, request)))) not in self._counted:
                self._counted.add(mark)
                self.usage.update(reply["usage"], requests=1, reused=int(bool(was_kept)))
        return reply["read"]

    def try_out(self, path: str, request: Mapping[str, Any] | None, read: Reader) -> Any:
        """Ask as a trial of the server as it is now, so keep nothing. A server that is down is reported at once."""
        request = request and {"model": self.model, **request}
        try:
            reply = self._send(path, request, read, retries=0)
        except ServerError as error:
            if isinstance(error, Refused | Unreachable) or not self.arguments.max_retries:
                raise
            reply = self._send(path, request, read, self.arguments.max_retries - 1)
        self.usage.update(reply["usage"], requests=int(bool(request)))
        return reply["read"]

    def without_key(self, reply: str) -> str:
        return reply.replace(self._key, f"[{_KEY}]") if len(self._key) >= _SHORTEST_SECRET else reply

    def quoted(self, said: str) -> str:
        """Make the server's own words fit for a message. Some servers repeat a request's headers in an error."""
        if self._key:
            said = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", f"[{_KEY}]", self.without_key(said))
        return " ".join("".join(each if each.isprintable() else " " for each in said).split())[:400]

    def _in_threads(self, work: Callable[[Job], Done], jobs: list[Job], title: str | None) -> list[Done]:
        distinct, done, errors, stopped = dict.fromkeys(jobs), dict[Job, Done](), list[InputError](), threading.Event()

        def do(job: Job) -> None:
            try:
                if not stopped.is_set():
                    done[job] = work(job)
            except InputError as error:  # The requests in flight are paid for, so they are awaited and kept.
                errors.append(error)
                stopped.set()

        bar = tqdm(desc=title, total=len(distinct), unit=" prompts", delay=1, leave=None, disable=not title)
        # This pool's threads are daemons, so Ctrl-C does not wait for a server that hangs.
        with bar, ThreadPool(min(self.arguments.num_concurrent, len(distinct)) or 1) as pool:
            try:
                for _ in pool.imap_unordered(do, distinct):
                    bar.update(len(done) - bar.n)
            finally:
                stopped.set()
        if errors and title and self.kept.file:
            raise ServerError(f"{errors[0]} The replies so far are kept, and the same command asks only for the rest.")
        if errors:
            raise errors[0]
        return [done[job] for job in jobs]

    def _send(self, path: str, request: Mapping[str, Any] | None, read: Reader, retries: int) -> dict[str, Any]:
        """`openai` repeats a request that fails. This loop repeats one that seems to succeed, but is malformed."""
        options: Any = {"max_retries": retries}
        for attempt in range(retries + 1):
            time.sleep(attempt and min(2**attempt / 4, 8))
            try:
                if request:
                    text = self._openai.post(path, cast_to=str, body=request, options=options)
                else:
                    text = self._openai.get(path, cast_to=str, options=options)
            except openai.APIError as error:
                raise self._explained(error) from None  # The library's own error may quote the key.
            try:
                reply = json.loads(text)
                usage = (request and reply.get("usage")) or {}
                return {"read": read(reply), "usage": {name: int(usage.get(name) or 0) for name in _TOKENS}}
            except _MALFORMED:
                continue
        raise ServerError(
            f"{self.address}/{path} sent a reply that is empty or malformed: {self.quoted(str(text))!r:.200}. "
            "See the server's log, and check that --base_url is its address for OpenAI's protocol."
        )

    def _explained(self, error: openai.APIError) -> InputError:
        server = f"The server at {self.address}"
        if isinstance(error, openai.APITimeoutError):
            return ServerError(
                f"{server} did not answer within {self.arguments.request_timeout:g} seconds. "
                "Raise --request_timeout, or lower --num_concurrent."
            )
        if not isinstance(error, openai.APIStatusError):
            cause = self.quoted(str(error.__cause__))
            return Unreachable(f"{server} cannot be reached ({cause}). Start it, or correct --base_url.")
        status, body = error.status_code, error.body
        words = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
        said = f"{status}: {self.quoted(str(words or 'no reason'))}"
        if status in (401, 403) and self._withholds_key:
            return InputError(
                f"{server} needs a key, and was not sent the one in {_KEY}, which is OpenAI's own. Set {_KEY} to a key "
                "of that server. If you trust it with this one, set OPENAI_BASE_URL to its address."
            )
        if status == 401:  # Its words are left out, since they often show a part of the key.
            fault = f"refused the key in {_KEY}" if self._key else "needs a key"
            return InputError(f"{server} {fault}. Set {_KEY} to a key of that server.")
        if status < 400:
            target = self.quoted(error.response.headers.get("location", "another address"))
            return InputError(
                f"{server} redirects to {target}. Requests go only to the address that you name, so if you trust that "
                "one, give it as --base_url."
            )
        if status == 403:
            return Refused(f"{server} forbids the request ({said}). Set {_KEY} to a key that may use the model.", said)
        if status in (408, 409, 429):
            cure = "Lower --num_concurrent, raise --max_retries, or check your quota."
            return ServerError(f"{server} is too busy ({said}). {cure}")
        # llama.cpp and llama-cpp-python report a setting that they lack as a fault of their own.
        if status < 500 or status == 501 or re.search(r"\b(echo|logprobs)\b.* supported", said):
            cure = "If the prompt is too long, lower --num_fewshot or --max_new_tokens, or serve a longer context."
            return Refused(f"{server} refused a request ({said}). {cure}", said)
        return ServerError(f"{server} failed ({said}). See its log, or raise --max_retries.")

    def _set_headers(self, request: Any) -> None:
        """Send the key and nothing else of the user's. `openai` adds headers from other OPENAI_* variables."""
        for name in [name for name in request.headers if name not in _HEADERS]:
            del request.headers[name]
        if self._key and not self._withholds_key:
            request.headers["authorization"] = f"Bearer {self._key}"


def _is_for_another_server(key: str, address: str) -> bool:
    """Many shells hold a key to an account at OpenAI, which the owner of any other server could spend."""
    parts = urlsplit(address)
    is_openai = parts.scheme == "https" and str(parts.hostname).endswith(".openai.com")
    is_trusted = address == os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
    return _OPENAIS_MARK in key and not (is_openai or is_trusted)


def _address(base_url: str, key: str) -> str:
    """Check the address. No message repeats a faulty one, since it may hold a secret."""
    if re.search("[@?#]", base_url) or (len(key) >= _SHORTEST_SECRET and key in base_url):
        raise InputError(
            "--base_url holds a password, a key or a query, and the address is shown in reports. "
            f"Give it without that, and put the key into {_KEY}."
        )
    try:
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable():
            return parts.geturl().strip().rstrip("/")
    except ValueError:
        pass
    raise InputError("--base_url must be a whole address, such as http://127.0.0.1:8000/v1.")
