"""Time commonsense-lab against a tuned stock script, with both in the machine's faster precision.

    pip install '.[benchmarks]'
    python benchmarks/speed.py [--only comve ...] [--generated] [--compile]

It runs on a GPU if there is one. Use an idle machine. docs/speed.md describes the method.
"""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import contenders as run
import numpy as np
import stock
import torch
from transformers.utils import is_torch_tf32_available
from turns import DEVICE, ON_CPU, Clock, Record, in_turns, now
from workloads import Generated, Real

from commonsense_lab.models.devices import bf16_is_faster, describe_device
from commonsense_lab.models.speedups import tuned_for_device

TURNS = 3  # of scoring, and of epochs on a GPU
_ROUNDS_BETWEEN_PRODUCTS = 3
_SCORED_FROM = 3000  # items


@dataclass(frozen=True)
class Contest:
    title: str
    items: int  # in all timed turns
    stock: Callable[[Clock], None]
    ours: Callable[[Clock], None]
    in_fp32: Callable[[Clock], None] | None = None  # gives the choices to compare with, if neither side is in fp32


@dataclass(frozen=True)
class Contests:
    work: Real
    given: argparse.Namespace
    dtype: torch.dtype

    def training(self, title: str, kind: str, items_of: Callable, cpu_batch: int, script: Callable, job: Callable):
        batch = self.given.batch_size or (cpu_batch if ON_CPU else 32)
        model, items, epochs = self.work.model(kind), items_of(batch * self.given.updates), 1 if ON_CPU else TURNS
        flags = {"per_device_train_batch_size": batch, "num_train_epochs": 1 + epochs}
        flags |= {"bf16": self.dtype == torch.bfloat16, "tf32": not ON_CPU and is_torch_tf32_available()}
        ours = flags | {"dtype": "float32"} | ({"torch_compile_mode": "reduce-overhead"} if self.given.compile else {})
        return Contest(
            f"{title}, {batch} in an update",
            epochs * len(items),
            partial(run.stock_training, script, model, items, flags),
            partial(run.our_training, job, model, items, ours),
        )

    def scoring(self, kind: str) -> Contest:
        """A turn has short, middling or long items, so that sorting leaves as little padding as in a large file."""
        size, model = self.given.scored, self.work.scorer(kind)
        items = self.work.mixture(max(_SCORED_FROM, size * TURNS))
        items.sort(key=lambda item: max(map(len, item["statements"])))
        starts = [len(items) * (2 * turn + 1) // (2 * TURNS) - size // 2 for turn in range(TURNS)]
        parts = _with_warm_up([items[start : start + size] for start in starts])
        sides = self._sides(run.stock_scoring, run.our_scoring, model, parts)
        return Contest(f"`score` on the mixture's statements, {kind}", size * TURNS, *sides)

    def attributes(self, title: str, kind: str, *sides: Callable) -> Contest:
        size, model = self.given.attributes, self.work.model(kind)
        attributes = self.work.attributes(size * TURNS)
        parts = _with_warm_up([attributes[turn::TURNS] for turn in range(TURNS)])
        sentences = sum(len(of_attribute) for part in parts[1:] for of_attribute in part)
        return Contest(f"{title}, {kind}", sentences, *self._sides(*sides, model, parts))

    def _sides(self, theirs: Callable, ours: Callable, model: str, parts: list) -> list[Callable[[Clock], None]]:
        in_fp32 = [] if self.dtype == torch.float32 else [partial(ours, model, parts, torch.float32)]
        return [partial(theirs, model, parts, self.dtype), partial(ours, model, parts, self.dtype), *in_fp32]


def _with_warm_up(parts: list[Sequence]) -> list[Sequence]:
    """A GPU warms up on all items, since it chooses its kernels by their shapes."""
    return [parts[0][: 1 + len(parts[0]) // 8] if ON_CPU else [item for part in parts for item in part], *parts]


_PAIRS, _QUESTIONS = (stock.train_on_pairs, run.on_pairs), (stock.train_on_questions, run.on_questions)
_GROUPS, _ASKING = (stock.train_on_groups, run.on_groups), (run.stock_asking, run.our_asking)
_READING = (run.sentence_transformers_reading, run.our_reading)
CONTESTS: dict[str, Callable[[Contests], Contest]] = {
    "comve": lambda on: on.training("Training on ComVE, encoder", "encoder", on.work.pairs, 32, *_PAIRS),
    "mcscript": lambda on: on.training("Training on MCScript, encoder", "encoder", on.work.questions, 8, *_QUESTIONS),
    "facts": lambda on: on.training("Training on facts, encoder", "encoder", on.work.facts, 16, *_GROUPS),
    "mixture": lambda on: on.training("Training on a mixture, encoder", "encoder", on.work.mixture, 16, *_GROUPS),
    "decoder": lambda on: on.training("Training on a mixture, decoder", "decoder", on.work.mixture, 16, *_GROUPS),
    "score": lambda on: on.scoring("encoder"),
    "score-decoder": lambda on: on.scoring("decoder"),
    "ask": lambda on: on.attributes("Asking about attributes", "encoder", *_ASKING),
    "ask-decoder": lambda on: on.attributes("Asking about attributes", "decoder", *_ASKING),
    "read": lambda on: on.attributes("The probe's vectors, against sentence-transformers", "encoder", *_READING),
}


def product_rate(dtype: torch.dtype) -> float:
    """Operations a second in the quickest of some large products, by torch's own way or by ours."""
    rows = 2048 if ON_CPU else 16384
    layer = torch.nn.Linear(768, 3072, bias=False, device=DEVICE, dtype=dtype).requires_grad_(False)
    tokens, times = torch.randn(rows, 768, device=DEVICE, dtype=dtype), []
    layer.device = DEVICE
    for way in (contextlib.nullcontext(), tuned_for_device(layer)):
        with way:
            for _ in range(4):
                began = now()
                layer(tokens)
                times.append(now() - began)
    return 2 * rows * 768 * 3072 / min(times)


def table_row(contest: Contest, dtype: torch.dtype) -> str:
    rates, rounds = [], 0

    def sample_rate() -> None:
        nonlocal rounds
        if rounds % _ROUNDS_BETWEEN_PRODUCTS == 0:
            rates.append(product_rate(dtype))
        rounds += 1

    theirs, ours = in_turns([contest.stock, contest.ours], sample_rate)
    thirds, seconds, rate = _thirds(theirs) / _thirds(ours), sum(ours.seconds), np.median(rates)
    # The two sides order their batches differently, so only whole epochs can be set against each other.
    spread = "" if ON_CPU and ours.operations else f" ({thirds.min():.2f} to {thirds.max():.2f})"
    [exact] = in_turns([contest.in_fp32], lambda: None) if ours.choices and contest.in_fp32 else [theirs]
    cells = [
        contest.title,
        f"{contest.items / seconds:,.1f}",
        f"**{sum(theirs.seconds) / seconds:.2f}**{spread}",
        f"{ours.operations / seconds / rate:.0%} of {rate / 1e9:,.0f} GFLOPS" if ours.operations else "",
        f"{np.equal(exact.choices, ours.choices).mean():.1%}" if ours.choices else "",
        f"{ours.peak_bytes / 1e9:.1f}, {theirs.peak_bytes / 1e9:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def _thirds(record: Record) -> np.ndarray:
    return np.array([part.sum() for part in np.array_split(record.seconds, 3)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--updates", type=int, default=30 if ON_CPU else 60, help="In an epoch. At least 3.")
    parser.add_argument("--batch_size", type=int, help="By default 32, and on a CPU fewer of the longer items.")
    parser.add_argument("--scored", type=int, default=100 if ON_CPU else 3000, help="Items in a turn of scoring.")
    parser.add_argument("--attributes", type=int, default=4 if ON_CPU else 32, help="Attributes in a turn.")
    parser.add_argument("--generated", action="store_true", help="Random weights and words, with no download.")
    parser.add_argument("--tiny", action="store_true", help="The same with tiny models, to see that all of it runs.")
    parser.add_argument("--compile", action="store_true", help="Our side trains with CUDA graphs.")
    given = parser.parse_args()
    os.environ["USE_HUB_KERNELS"] = "0"  # On a GPU, the stock side would download them.
    dtype = torch.bfloat16 if not given.tiny and bf16_is_faster(768, ON_CPU) else torch.float32
    cpu = torch.cpu.get_capabilities().get("cpu_name")
    print(f"On {describe_device(DEVICE)}, in {dtype}. The CPU is {cpu}.\n")
    print("| Work | Items a second | Speed-up | Share of the product rate | fp32's choices | Peak GB: ours, stock |")
    print("|---" * 6 + "|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Generated(Path(folder), given.tiny) if given.generated or given.tiny else Real(Path(folder))
        for name in given.only:
            print(table_row(CONTESTS[name](Contests(work, given, dtype)), dtype), flush=True)


if __name__ == "__main__":
    main()
