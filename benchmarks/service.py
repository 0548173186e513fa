"""Load the HTTP service: is any request lost, how long does one take, and does its batch change its answer?

    python benchmarks/service.py MODEL [--requests 1000] [--at_once 50] [--statements 1]

It starts `commonsense-lab serve MODEL`. Each caller sends its next request when it has its answer. The statements are
those of the bundled ComVE sample. The callers share the machine with the server, and so slow it a little.

It exits with status 1 if a request is lost, or if a probability differs from that of the statement alone.
"""

import argparse
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice

import numpy as np

from data_utils.comve import load_comve

TOLERANCE = 1e-5
_OWN = threading.local()


def call(address, route, body=None):
    """Each thread keeps its connection open. Return the answer, or None if it was lost, and the seconds taken."""
    connection = vars(_OWN).setdefault("connection", HTTPConnection(address, timeout=120))
    began = time.perf_counter()
    try:
        method, headers = ("POST", {"Content-Type": "application/json"}) if body else ("GET", {})
        connection.request(method, route, body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        content = response.read()
        answer = json.loads(content) if response.status == 200 else None
    except (OSError, HTTPException):
        connection.close()
        answer = None
    return answer, time.perf_counter() - began


def measure(address, options):
    texts = [text for pair in load_comve("sample")["train"]["statements"] for text in pair]
    stream = cycle(texts)
    requests = [list(islice(stream, options.statements)) for _ in range(options.requests)]
    if not call(address, "/health")[0]["scores_statements"]:
        sys.exit(f"{options.model} cannot score single statements.")
    asked = dict.fromkeys(text for request in requests for text in request)
    alone = {text: call(address, "/v1/score", {"statements": [text]}) for text in asked}
    waits = [seconds for _, seconds in alone.values()]
    print(f"1 at a time: {len(waits):,} requests of one statement, {in_words(waits)}")

    before, began = call(address, "/health")[0], time.perf_counter()
    with ThreadPoolExecutor(options.at_once) as callers:
        answers = list(callers.map(lambda own: call(address, "/v1/score", {"statements": own}), requests))
    seconds = time.perf_counter() - began
    _OWN.connection.close()  # The server may have closed it, since it was idle.
    after = call(address, "/health")[0]

    lost = sum(answer is None for answer, _ in answers)
    gaps = [
        abs(probability - alone[text][0]["probabilities"][0])
        for request, (answer, _) in zip(requests, answers, strict=True)
        if answer
        for text, probability in zip(request, answer["probabilities"], strict=True)
    ]
    batch = (after["requests"] - before["requests"]) / max(after["batches"] - before["batches"], 1)
    print(
        f"{options.at_once} at a time: {len(requests):,} requests, {lost} lost, "
        f"{in_words([seconds for _, seconds in answers])}\n"
        f"  {len(requests) / seconds:,.0f} requests a second, and {batch:.1f} in a batch\n"
        f"  The largest difference from a statement's probability alone is {max(gaps, default=0):.1e}."
    )
    return not lost and max(gaps) <= TOLERANCE


def in_words(seconds):
    median, slow = 1000 * np.percentile(seconds, [50, 99])
    return f"median {median:.1f} ms, 99th percentile {slow:.1f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a judge, or a folder that export wrote")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--at_once", type=int, default=50)
    parser.add_argument("--statements", type=int, default=1, help="in each request")
    options = parser.parse_args()
    command = [sys.executable, "-m", "commonsense_lab", "serve", options.model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            started = next((line for line in server.stdout if line.startswith("Running on")), None)
            sys.exit(0 if started and measure(started.strip().partition("//")[2], options) else 1)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
