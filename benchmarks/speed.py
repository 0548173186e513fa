"""Time commonsense-lab against a stock Trainer script, and against sentence-transformers, in turns.

    pip install '.[benchmarks]'
    python benchmarks/speed.py [--only comve-training ...] [--turns 3] [--scale 1] [--model NAME] [--graph KIND=PATH]

Every turn is a new process. Use an idle machine. It runs on a GPU if there is one; give that a --scale of 30 or so.
"""

import argparse
import contextlib
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import contenders as run
import numpy as np
import torch

from commonsense_lab.devices import describe_device
from commonsense_lab.speedups.cpu import tuned_for_cpu
from commonsense_lab.speedups.cpu.products import onednn_is_faster

USUAL, BEST, OURS = "stock, as usual", "stock, at its best", "ours"


def contests(model: str, scale: int, graphs: list[str]) -> dict[str, dict[str, Callable[[], run.Turn]]]:
    """The padded script takes the same time for any item, so it is given fewer."""

    def turn(contender: Callable[..., run.Turn], count: int, **settings: object) -> Callable[[], run.Turn]:
        return partial(contender, model, count * scale, **settings)

    small_batches = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 8}
    large_batches = {"per_device_train_batch_size": 32, "gradient_accumulation_steps": 1}
    best_batches = small_batches if run.DEVICE.type == "cpu" else large_batches
    eight_bits = {"ours, int8": turn(run.comve_prediction, 320, int8=True)} if run.DEVICE.type == "cpu" else {}
    return {
        "comve-training": {
            USUAL: turn(run.stock_training, 16, task="comve", best=False),
            BEST: turn(run.stock_training, 96, task="comve", best=True),
            OURS: turn(run.comve_training, 96),
            "ours, bf16": turn(run.comve_training, 96, bf16=True),
        },
        "comve-prediction": {
            USUAL: turn(run.stock_prediction, 48, best=False),
            BEST: turn(run.stock_prediction, 320, best=True),
            OURS: turn(run.comve_prediction, 320),
            "ours, bf16": turn(run.comve_prediction, 320, bf16_full_eval=True),
            **eight_bits,
        },
        "mcscript-training": {
            USUAL: turn(run.stock_training, 1, task="mcscript", best=False),
            BEST: turn(run.stock_training, 3, task="mcscript", best=True, **best_batches),
            "ours, joint": turn(run.mcscript_training, 3, layout="joint", pooling="cls", **best_batches),
            "ours, shared": turn(run.mcscript_training, 3),
            "ours, shared, with knowledge": turn(run.mcscript_training, 3, knowledge=graphs),
            "ours, shared, bf16": turn(run.mcscript_training, 3, bf16=True),
        },
        "probe-encoding": {
            "sentence-transformers": turn(run.sentence_transformers_encoding, 2),
            OURS: turn(run.probe_encoding, 2),
            "ours, bf16": turn(run.probe_encoding, 2, bf16=True),
        },
    }


def product_rate(bf16: bool) -> float:
    """Operations a second in the quickest of many large products, by torch's own way or by ours."""
    dtype, rows = torch.bfloat16 if bf16 else torch.float32, 2048 if run.DEVICE.type == "cpu" else 16384
    layer = torch.nn.Linear(768, 3072, bias=False, device=run.DEVICE, dtype=dtype).requires_grad_(False)
    tokens, times = torch.randn(rows, 768, device=run.DEVICE, dtype=dtype), []
    layer.device = run.DEVICE
    for way in (contextlib.nullcontext(), tuned_for_cpu(layer)):
        with way:
            for _ in range(8):
                began = run.now()
                layer(tokens)
                times.append(run.now() - began)
    return 2 * rows * 768 * 3072 / min(times)


def measured(turn: Callable[[], run.Turn], bf16: bool) -> tuple[float, float, float, float]:
    """Seconds and operations for an item, the machine's product rate just afterwards, and the peak memory in GB."""
    with contextlib.redirect_stdout(sys.stderr):
        seconds, operations = turn()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if run.DEVICE.type != "cpu":
        peak = torch.accelerator.max_memory_allocated()
    return seconds, operations, operations and product_rate(bf16), peak / 1e9


def spread(values: np.ndarray, form: str = ".2f") -> str:
    return f"{np.median(values):{form}} ({values.min():{form}} to {values.max():{form}})"


def print_table(title: str, turns: dict[str, np.ndarray]) -> None:
    baselines = [name for name in turns if not name.startswith(OURS)]
    columns = [title, "Items a second", *(f"Against {name}" for name in baselines), "Of the product rate", "Peak GB"]
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for name, (seconds, operations, rates, peaks) in turns.items():
        ours = name not in baselines  # a stock script's arithmetic counts its padding too
        ratios = [spread(turns[baseline][0] / seconds) if ours else "" for baseline in baselines]
        rate = np.median(rates)  # one moment's rate is as noisy as a turn
        share = f"{spread(operations / seconds / rate, '.0%')} of {rate / 1e9:.0f} GFLOPS" if ours and rate else ""
        print(f"| {name} | {1 / np.median(seconds):.3g} | {' | '.join(ratios)} | {share} | {peaks.max():.1f} |")
    if (with_graphs := turns.get("ours, shared, with knowledge")) is not None:
        print(f"\nKnowledge adds {spread(with_graphs[0] / turns['ours, shared'][0] - 1, '.0%')} to a step.")


def help_seconds(script: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", script, "--help"], check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=contests("", 1, []))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--scale", type=int, default=1, help="Times as many items.")
    parser.add_argument("--model", default="google-bert/bert-base-cased")
    parser.add_argument("--graph", nargs="+", default=["conceptnet=conceptnet"])
    given = parser.parse_args()
    cpu = torch.cpu.get_capabilities().get("cpu_name")
    print(f"On {describe_device(run.DEVICE)}. The CPU is {cpu}; fp32 through oneDNN: {onednn_is_faster()}.")
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([f"commonsense_lab.{job}" for job in ("jobs.comve", "jobs.mcscript")])
    for title, contenders in contests(given.model, given.scale, given.graph).items():
        if given.only and title not in given.only:
            continue
        turns: dict[str, list[tuple[float, ...]]] = {name: [] for name in contenders}
        for _ in range(given.turns):
            for name, turn in contenders.items():
                with ProcessPoolExecutor(1, processes) as process:
                    turns[name].append(process.submit(measured, turn, "bf16" in name).result())
        print_table(title, {name: np.array(own).T for name, own in turns.items()})
        sys.stdout.flush()
    slowest = max(help_seconds(script) for script in ("run_probe", "run_comve", "run_mcscript") * 3)
    print(f"\n--help takes at most {slowest:.2f} s.")


if __name__ == "__main__":
    main()
