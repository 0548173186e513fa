"""Copy the publishers' files into the columns that the Hub has, for lm-evaluation-harness.

It uses none of commonsense-lab's readers, so that a fault in one of those shows as a disagreement.
"""

import gzip
import json
from pathlib import Path


def _lines(file: Path) -> list[str]:
    packed = file.with_name(file.name + ".gz")
    return (gzip.decompress(packed.read_bytes()) if packed.exists() else file.read_bytes()).decode().splitlines()


def _records(file: Path) -> list[dict]:
    return [{key: cell for key, cell in json.loads(line).items() if key != "qID"} for line in _lines(file)]


def _with_labels(file: Path, kind: type) -> list[dict]:
    labels = _lines(file.with_name(f"{file.stem}-labels.lst"))
    return [record | {"label": kind(label)} for record, label in zip(_records(file), labels, strict=True)]


def _lettered(file: Path, question: str = "question") -> list[dict]:
    return [
        {
            "id": record["id"],
            question: record["question"]["stem"],
            "choices": {key: [choice[key] for choice in record["question"]["choices"]] for key in ("text", "label")},
            "answerKey": record["answerKey"],
        }
        for record in _records(file)
    ]


def _hellaswag(folder: Path) -> list[dict]:
    """From the release, or from the copy with six lines an item: the context, the label and four endings."""
    if (folder / "hellaswag_val.jsonl").exists():
        return _records(folder / "hellaswag_val.jsonl")
    lines, records = _lines(folder / "hellaswag_val_full.txt"), []
    for first in range(0, len(lines), 6):
        context, label, *endings = lines[first : first + 6]
        activity, _, text = context.partition(": ")
        before, stop, after = text.rpartition(". ")
        parts = (
            {"ctx_a": before + ".", "ctx_b": after} if stop and after[:1].islower() else {"ctx_a": text, "ctx_b": ""}
        )
        records.append({"ind": len(records), "activity_label": activity, **parts, "endings": endings, "label": label})
    return records


def _splits(root: Path) -> dict[str, dict[str, list[dict]]]:
    def arc(name: str) -> dict[str, list[dict]]:
        parts = {"train": "Train", "validation": "Dev", "test": "Test"}
        return {split: _lettered(root / f"arc/{name}/{name}-{part}.jsonl") for split, part in parts.items()}

    def two(read, train: str, dev: str, *more) -> dict[str, list[dict]]:
        return {"train": read(root / train, *more), "validation": read(root / dev, *more)}

    main = "openbookqa/Data/Main"
    return {
        "piqa": two(_with_labels, "piqa/train.jsonl", "piqa/valid.jsonl", int),
        "arc_easy": arc("ARC-Easy"),
        "arc_challenge": arc("ARC-Challenge"),
        "openbookqa": two(_lettered, f"{main}/train.jsonl", f"{main}/dev.jsonl", "question_stem")
        | {"test": _lettered(root / main / "test.jsonl", "question_stem")},
        "socialiqa": two(_with_labels, "socialiqa/train.jsonl", "socialiqa/dev.jsonl", str),
        "commonsenseqa": two(_lettered, "commonsenseqa/train_rand_split.jsonl", "commonsenseqa/dev_rand_split.jsonl"),
        "winogrande": two(_records, "winogrande/train_xl.jsonl", "winogrande/dev.jsonl"),
        "copa": two(_records, "copa/superglue/train.jsonl", "copa/superglue/val.jsonl"),
        "hellaswag": {"validation": _hellaswag(root / "hellaswag")},
    }


def write_hub_copies(root: Path, target: Path) -> dict[str, dict[str, str]]:
    """Write `target/TASK/SPLIT.jsonl`, and return those paths by task and split."""
    paths: dict[str, dict[str, str]] = {}
    for task, splits in _splits(root).items():
        (target / task).mkdir(parents=True, exist_ok=True)
        for split, records in splits.items():
            file = target / task / f"{split}.jsonl"
            file.write_text("".join(json.dumps(record) + "\n" for record in records))
            paths.setdefault(task, {})[split] = str(file)
    return paths
