"""Time and peak memory of the probe, up to CSLB's size: 600 objects by 775 attributes, or 465,000 sentences.

    python benchmarks/probe_scale.py [flags for run_probe.py]

The norms are generated, with labels drawn at random. Each size is a new process with an empty cache. Use an idle
machine that has about 1 GB of disk free.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path

import numpy as np

from commonsense_lab import load_norms

OBJECTS, SIZES = 600, (97, 194, 775)
FLAGS = ["--model_name_or_path", "sentence-transformers/all-MiniLM-L6-v2", "--random_control", "false"]
KINDS = ("old", "new", "small", "big", "red", "green", "wet", "plain", "cheap")
LINKS = ("has a", "is like a", "is near a", "is under a", "does need a", "does hold a", "does move a", "is part of a")


def write_norms(path: Path) -> None:
    nouns = sorted(set(load_norms("sample")["noun"]))
    objects = [" ".join(words) for words in islice(product(KINDS, nouns), OBJECTS)]
    things = [*nouns, *(f"toy {noun}" for noun in nouns)]
    random = np.random.default_rng(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["object", "attribute"])
        for thing, link in islice(product(things, LINKS), max(SIZES)):
            positives = min(4 + int(random.lognormal(1.8, 1.1)) + 1, OBJECTS // 2)
            writer.writerows([name, f"{link} {thing}"] for name in random.choice(objects, positives, replace=False))


def measure(norms: Path, attributes: int) -> tuple[float, float]:
    """Seconds, and the peak resident memory in GB."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "run_probe", "--data", str(norms), "--output_dir", f"{scratch}/run"]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--max_attributes", str(attributes), *FLAGS, *sys.argv[1:]],
            env={**os.environ, "COMMONSENSE_CACHE": f"{scratch}/cache"},
            stdout=sys.stderr,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The probe failed.")
        return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    print("| Attributes | Sentences | Seconds | For each attribute | Peak memory, GB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        write_norms(norms := Path(scratch) / "norms.csv")
        for size in SIZES:
            seconds, memory = measure(norms, size)
            print(f"| {size} | {size * OBJECTS:,} | {seconds:.0f} | {seconds / size:.2f} | {memory:.2f} |", flush=True)


if __name__ == "__main__":
    main()
