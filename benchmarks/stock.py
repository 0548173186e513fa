"""What one would write with transformers alone: a stock model in a stock Trainer. `speed.py` times it."""

from datasets import Dataset
from transformers import (
    AutoModelForMultipleChoice,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorForMultipleChoice,
    Trainer,
    TrainingArguments,
)

AS_USUAL = {"optim": "adamw_torch"}
AT_ITS_BEST = {"optim": "adamw_torch_fused", "train_sampling_strategy": "group_by_length"}


def comve(name: str, items: Dataset, best: bool, **flags: object) -> Trainer:
    """Bai and Zhou's joined pair. Their updates are 4 batches of 4."""
    tokenizer = AutoTokenizer.from_pretrained(name)

    def encode(item: dict) -> dict:
        tokens = tokenizer(*item["statements"], truncation=True, max_length=128, padding=not best and "max_length")
        return {**tokens, "label": item["label"], "length": len(tokens["input_ids"])}

    rows = items.map(encode, remove_columns=items.column_names)
    batches = {"per_device_train_batch_size": 16 if best else 4, "gradient_accumulation_steps": 1 if best else 4}
    return Trainer(
        AutoModelForSequenceClassification.from_pretrained(name),
        _arguments(best, **batches, per_device_eval_batch_size=32 if best else 8, **flags),
        processing_class=tokenizer,
        train_dataset=rows,
        eval_dataset=rows.sort("length") if best else rows,
    )


def mcscript(name: str, items: Dataset, best: bool, **flags: object) -> Trainer:
    """Da and Kasai's layout: the passage again with each answer. Their updates are 8 batches of 4.

    On two cores a larger batch than theirs is slower, since it no longer fits the processor's cache.
    """
    tokenizer = AutoTokenizer.from_pretrained(name)

    def encode(item: dict) -> dict:
        firsts = [f"{item['passage']} {item['question']}"] * len(item["answers"])
        padding = not best and "max_length"
        tokens = tokenizer(firsts, item["answers"], truncation="only_first", max_length=450, padding=padding)
        return {**tokens, "label": item["label"], "length": max(map(len, tokens["input_ids"]))}

    collate = DataCollatorForMultipleChoice(tokenizer)
    flags = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 8, **flags}
    return Trainer(
        AutoModelForMultipleChoice.from_pretrained(name),
        _arguments(best, remove_unused_columns=False, **flags),  # or else the sampler would not see the lengths
        data_collator=lambda rows: collate([{n: row[n] for n in row if n != "length"} for row in rows]),
        train_dataset=items.map(encode, remove_columns=items.column_names),
    )


def _arguments(best: bool, **flags: object) -> TrainingArguments:
    return TrainingArguments(save_strategy="no", **(AT_ITS_BEST if best else AS_USUAL), **flags)
