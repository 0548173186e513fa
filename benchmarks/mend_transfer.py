"""Measure what mending is worth after fine-tuning on ComVE A, on 200 items and on all of them, over three seeds.

    python benchmarks/mend_transfer.py MENDED [--model NAME]

MENDED is the `model/` of a mending of --model. Each size is a comparison of `run_comve.py` with a report in --work,
so a stopped run goes on.
"""

import argparse
from pathlib import Path

import yaml

from commonsense_lab import run_comve

SIZES = {
    "200": {"max_train_samples": 200, "num_train_epochs": 8, "per_device_train_batch_size": 16},
    "all": {"num_train_epochs": 1},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mended")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--learning_rate", type=float, default=1e-4)
    parser.add_argument("--work", type=Path, default=Path("runs/mend-transfer"))
    flags = parser.parse_args()
    flags.work.mkdir(parents=True, exist_ok=True)
    configs = {flags.work / "unmended.yaml": flags.model, flags.work / "mended.yaml": flags.mended}
    for file, model in configs.items():
        file.write_text(yaml.safe_dump({"model_name_or_path": model}))
    common = {"compare": list(map(str, configs)), "seeds": [1, 2, 3], "learning_rate": flags.learning_rate}
    common |= {"do_train": True, "do_eval": True, "do_predict": True, "attention_dropout": 0}
    for name, settings in SIZES.items():
        print(run_comve("comve", output_dir=flags.work / name, **common, **settings), flush=True)


if __name__ == "__main__":
    main()
