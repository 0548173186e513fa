"""Time an epoch of MCScript 1.0 in the shared layout and in the joint one, in turns.

    python benchmarks/layouts.py [--questions 320] [--turns 3] [--model NAME]

Both have the same questions, updates, pooling and precision. Use an idle machine.
"""

import argparse
from statistics import median

import commonsense_lab as lab


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--questions", type=int, default=320)
    parser.add_argument("--turns", type=int, default=3)
    given = parser.parse_args()
    settings = {"config": "minilm", "do_train": True, "max_train_samples": given.questions, "disable_tqdm": True}
    # Each layout at its best: the joint one is faster in micro-batches that fit the processor's cache.
    batches = {"shared": (32, 1), "joint": (8, 4)}
    seconds: dict[str, list[float]] = {layout: [] for layout in batches}
    for _ in range(given.turns):
        for layout, (size, steps) in batches.items():
            own = {"layout": layout, "per_device_train_batch_size": size, "gradient_accumulation_steps": steps}
            seconds[layout].append(
                lab.run_mcscript("mcscript1", given.model, **settings, **own).results["train_runtime"]
            )
    ratios = [joint / shared for shared, joint in zip(seconds["shared"], seconds["joint"], strict=True)]
    print("| Shared, s | Joint, s | Times faster |\n|---|---|---|")
    times = " | ".join(f"{median(own):.1f}" for own in seconds.values())
    print(f"| {times} | {median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f}) |")


if __name__ == "__main__":
    main()
