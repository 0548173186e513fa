"""Take a port, and run the service on it."""

import errno
import logging
import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from data_utils.errors import InputError

logger = logging.getLogger(__name__)

_USUAL_PORTS = range(7860, 7960)
MAX_CONNECTIONS = 1000  # Beyond these, a request gets the status 503. This bounds the memory of those that wait.
_SECONDS_TO_FINISH = 5  # after Ctrl-C. An open page keeps its connection for ever.


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port, take the first free one. A caller that connects before `run` waits, and is not refused."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for each in _USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host.strip("[]"), each), family=family, backlog=MAX_CONNECTIONS)
        except (OSError, OverflowError) as error:
            if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
                continue
            raise InputError(f"Cannot listen on {host}, port {each}: {error}. Give another --host or --port.") from None
        # asyncio sets this only on its own sockets. Without it, each answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    raise InputError(f"The ports from {_USUAL_PORTS[0]} to {_USUAL_PORTS[-1]} are all in use. Give a --port.")


def server_of(app: FastAPI) -> uvicorn.Server:
    settings = uvicorn.Config(
        app, log_level="warning", limit_concurrency=MAX_CONNECTIONS, timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    return uvicorn.Server(settings)


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until the process is told to stop."""
    host, port = listener.getsockname()[:2]
    if not ip_address(host).is_loopback:
        logger.warning("Anyone who can reach this machine can use the model. The service asks for no password.")
    print(f"Running on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    with suppress(KeyboardInterrupt):
        server_of(app).run([listener])
