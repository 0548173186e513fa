"""Measure an export against the stock pipeline, the threshold on rows that did not choose it, and the filter's memory.

    COMMONSENSE_DATA=DIR OMP_NUM_THREADS=1 python benchmarks/export.py speed MODEL [--timed 1000]
    OMP_NUM_THREADS=1 python benchmarks/export.py memory

Speeds are in this process's CPU time on one thread, so the machine need not be idle. The contenders take turns.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import commonsense_lab as lab

BATCH_SIZES = (4, 8, 16, 32, 64)
TURNS = 4
LINES = (50_000, 1_000_000)


def seconds_by_turn(contenders, parts):
    seconds = defaultdict(list)
    for score in contenders.values():
        score(parts[0][:8])
    for turn, texts in enumerate(parts):
        for name, score in list(contenders.items())[:: -1 if turn % 2 else 1]:
            began = time.process_time()
            score(texts)
            seconds[name].append(time.process_time() - began)
    return {name: np.array(each) for name, each in seconds.items()}


def speed(model, timed, work):
    from transformers import pipeline

    from commonsense_lab.scorers.judges import open_judge

    pairs = lab.load_comve("comve")["test"]
    texts = [text for pair in pairs["statements"] for text in pair]
    truths = np.array([place != label for label in pairs["label"] for place in (0, 1)])
    lab.export(model, work / "32", statements=texts[:50])
    print("8 bits against the model:", lab.export(model, work / "8", int8=True, statements=texts))
    print("MB:", {bits: round((work / bits / "model.onnx").stat().st_size / 1e6) for bits in ("32", "8")})

    stock = pipeline("text-classification", model, device="cpu")
    trial = seconds_by_turn(
        {size: partial(stock, batch_size=size) for size in BATCH_SIZES}, [texts[-128:], texts[-256:-128]]
    )
    best = min(trial, key=lambda size: trial[size].sum())
    print(
        "The pipeline's statements a second, by batch size:", {size: round(256 / s.sum()) for size, s in trial.items()}
    )
    rounded = open_judge(work / "8")
    contenders = {
        f"Stock pipeline, batches of {best}": partial(stock, batch_size=best),
        "Stock pipeline, sorted by length": lambda some: stock(sorted(some, key=len), batch_size=best),
        "The checkpoint": open_judge(model).probabilities,
        "Export": open_judge(work / "32").probabilities,
        "Export in 8 bits": rounded.probabilities,
    }
    seconds = seconds_by_turn(contenders, [part.tolist() for part in np.array_split(texts[:timed], TURNS)])
    baseline = next(iter(seconds.values()))
    for name, own in seconds.items():
        ratios = f"{baseline.sum() / own.sum():.2f} ({min(baseline / own):.2f} to {max(baseline / own):.2f})"
        print(f"| {name} | {timed / own.sum():.0f} | {ratios} |")

    probabilities = np.array(rounded.probabilities(texts))
    alone = [rounded.probabilities([text])[0] for text in texts[:100]]
    print(f"Alone, a probability in 8 bits differs by {np.abs(probabilities[:100] - alone).max():.1g} at most.")
    print(f"Accuracy in 8 bits: {np.mean((probabilities >= 0.5) == truths):.1%}")
    threshold_on_new_rows(probabilities, truths)


def threshold_on_new_rows(probabilities, truths, wanted=0.85):
    from commonsense_lab.evaluation.threshold import choose_threshold

    random = np.random.default_rng(0)
    for size in (30, 100, 300):
        found = []
        for _ in range(500):
            labelled, new = np.split(random.permutation(len(truths)), [size])
            with suppress(lab.InputError):
                chosen = choose_threshold(probabilities[labelled], truths[labelled], wanted)
                precision = truths[new][probabilities[new] >= chosen.value].mean()
                found.append((precision, chosen.precision_interval[0] <= precision <= chosen.precision_interval[1]))
        precisions, covered = np.transpose(found)
        low, middle, high = np.quantile(precisions, [0.1, 0.5, 0.9])
        print(
            f"{size} labelled rows, {wanted:.0%} wanted: {500 - len(found)} of 500 draws refused. On the other rows "
            f"{middle:.1%} ({low:.1%} to {high:.1%} in 8 of 10 draws), within the interval in {covered.mean():.0%}."
        )


def memory(work):
    """The model is an SVM, whose export is so small that the reading and writing are what is measured."""
    # A child's peak starts at its parent's size, so this process must not load torch.
    script = "from commonsense_lab import *; run_comve('sample', system='svm', output_dir='r'); export('r/model', 'm')"
    subprocess.run([sys.executable, "-c", script], cwd=work, check=True)
    for lines in LINES:
        with (work / "in.tsv").open("w") as file:
            file.write("id\tstatement\n")
            file.writelines(f"{n}\tHe put {n} apples into the fridge.\n" for n in range(lines))
        for source in ("in.tsv", "-"):
            words = [sys.executable, "-m", "commonsense_lab", "score", "m", source, "--threshold", "0"]
            with (work / "in.tsv").open() as given:
                child = subprocess.Popen(words, cwd=work, stdin=given, stdout=subprocess.DEVNULL)
                _, status, used = os.wait4(child.pid, 0)
            assert status == 0
            print(f"{lines:,} rows from {source}: {used.ru_maxrss >> 10} MiB, {used.ru_utime + used.ru_stime:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("model", nargs="?")
    parser.add_argument("--timed", type=int, default=1000, help="how many of ComVE's 2,000 test statements are timed")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        speed(given.model, given.timed, Path(folder)) if given.measure == "speed" else memory(Path(folder))
