"""Measure what each part of teaching facts is worth, on training items, so that the dev sets stay unseen.

    COMMONSENSE_DATA=DIR python benchmarks/mend_recipe.py [--model NAME] [--variants NAME ...]

Each variant is set against the first, item by item. The stages are kept in --work, so a stopped search goes on.
"""

import argparse
import os
from pathlib import Path

import numpy as np

from commonsense_lab import run_mend
from commonsense_lab.reporting.statistics import mean_interval

TRAINING_FILES = {
    "commonsenseqa": "benchmarks/commonsenseqa/train_rand_split.jsonl.gz",
    "socialiqa": "benchmarks/socialiqa/train.jsonl.gz",
    "comve_a": "comve/Training  Data/subtaskA_data_all.csv",
}
PLAIN = {
    "knowledge": ["conceptnet=conceptnet", "atomic=atomic"],
    **{"fact_candidates": 1, "contrast_candidates": 1},
    **{"controls": "none", "attention_dropout": 0},
}
VARIANTS = {
    "sentences": {},
    "half-questions": {"question_share": 0.5},
    "questions": {"question_share": 1},
    "conceptnet": {"knowledge": ["conceptnet=conceptnet"]},
    "atomic": {"knowledge": ["atomic=atomic"]},
    "wrong-facts": {"fact_candidates": 2},
    "hard-contrasts": {"contrast_candidates": 2},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS)[:5])
    parser.add_argument("--max_facts", type=int, default=8000)
    parser.add_argument("--learning_rate", type=float, default=1e-4)
    parser.add_argument("--items", type=int, default=1000, help="of each task")
    parser.add_argument("--work", type=Path, default=Path("runs/mend-recipe"))
    flags = parser.parse_args()
    tasks = {name: Path(os.environ["COMMONSENSE_DATA"]) / file for name, file in TRAINING_FILES.items()}
    common = {"tasks": tasks, "max_eval_samples": flags.items, "stages_dir": flags.work}
    common |= {"max_facts": flags.max_facts, "learning_rate": flags.learning_rate}
    first = None
    for name in flags.variants:
        run = run_mend(model=flags.model, **PLAIN | common | VARIANTS[name])
        # All variants start from one model, so two of them differ on an item just as their gains on it do.
        gains = run.tables["changed_items"].set_index(["task", "id"])["change"].map({"now right": 1, "now wrong": -1})
        first = gains if first is None else first
        changed = gains.sub(first, fill_value=0).to_numpy()
        differences = np.pad(changed, (0, len(tasks) * flags.items - len(changed)))
        low, high = mean_interval(differences, seed=0)
        accuracies = (f"{task} {each['eval_accuracy']:.1%}" for task, each in run.results["after"]["tasks"].items())
        print(
            name,
            *accuracies,
            f"mean {100 * differences.mean():+.1f} ({100 * low:.1f} to {100 * high:.1f})",
            sep=", ",
            flush=True,
        )


if __name__ == "__main__":
    main()
