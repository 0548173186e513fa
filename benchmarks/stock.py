"""What a careful engineer would write with transformers alone. `speed.py` times it.

Its batches are grouped by length and padded only to their longest row, and its optimiser is fused.
"""

from collections.abc import Iterator, Sequence

import torch
from datasets import Dataset
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BatchEncoding,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Trainer,
    TrainingArguments,
)

TUNED = {"optim": "adamw_torch_fused", "train_sampling_strategy": "group_by_length", "save_strategy": "no"}
SCORED_AT_ONCE = {"cpu": 64, "cuda": 512}  # rows


def train_on_pairs(name: str, items: Dataset, callbacks: list, **flags: object) -> None:
    """Bai and Zhou's joined pair."""
    tokenizer = AutoTokenizer.from_pretrained(name)

    def encode(item: dict) -> dict:
        tokens = tokenizer(*item["statements"], truncation=True, max_length=128)
        return {**tokens, "label": item["label"], "length": len(tokens["input_ids"])}

    Trainer(
        AutoModelForSequenceClassification.from_pretrained(name),
        TrainingArguments(**TUNED, **flags),
        processing_class=tokenizer,
        train_dataset=items.map(encode, remove_columns=items.column_names),
        callbacks=callbacks,
    ).train()


def train_on_questions(name: str, items: Dataset, callbacks: list, **flags: object) -> None:
    """Da and Kasai's layout: the passage again with each answer."""
    groups = [
        {"statements": [(f"{item['passage']} {item['question']}", answer) for answer in item["answers"]]}
        | {"label": item["label"]}
        for item in items
    ]
    train_on_groups(name, groups, callbacks, max_length=450, **flags)


def train_on_groups(name: str, items: list[dict], callbacks: list, max_length: int = 128, **flags: object) -> None:
    """Each candidate is a row, so groups of unlike sizes need no filling."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def encode(item: dict) -> dict:
        rows = tokenizer(item["statements"], truncation=True, max_length=max_length)
        return {**rows, "label": item["label"], "length": max(map(len, rows["input_ids"]))}

    def collate(groups: list[dict]) -> dict:
        names = [name for name in groups[0] if name not in ("label", "length")]
        rows = tokenizer.pad({name: [row for group in groups for row in group[name]] for name in names})
        sizes, labels = [len(group["input_ids"]) for group in groups], [group["label"] for group in groups]
        return {**rows.convert_to_tensors("pt"), "sizes": sizes, "labels": torch.tensor(labels)}

    _ChoiceTrainer(
        AutoModelForSequenceClassification.from_pretrained(
            name, num_labels=1, pad_token_id=tokenizer.pad_token_id, dtype=torch.float32
        ),
        TrainingArguments(**TUNED, remove_unused_columns=False, **flags),
        data_collator=collate,
        train_dataset=Dataset.from_list(list(map(encode, items))),
        callbacks=callbacks,
    ).train()


class _ChoiceTrainer(Trainer):
    def compute_loss(self, model: torch.nn.Module, inputs: dict, *_: object, **__: object) -> torch.Tensor:
        sizes, labels = inputs.pop("sizes"), inputs.pop("labels")
        scores = model(**inputs).logits[:, 0].float().split(sizes)
        return cross_entropy(pad_sequence(scores, batch_first=True, padding_value=-torch.inf), labels)


@torch.inference_mode()
def log_odds(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> torch.Tensor:
    rows, found = tokenizer(list(texts), truncation=True, max_length=128)["input_ids"], torch.zeros(len(texts))
    for numbers, batch in _sorted_batches(model, tokenizer, rows):
        found[numbers] = model(**batch).logits.float().diff()[:, 0].cpu()
    return found


@torch.inference_mode()
def likelihoods(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, sentences: Sequence) -> torch.Tensor:
    """The log-likelihood of each sentence's claim, without its full stop. A masked model reads a row for each token."""
    is_masked, rows, scored = not model.can_generate(), [], []
    encodings = tokenizer([each.text for each in sentences], add_special_tokens=is_masked).encodings
    for number, (sentence, encoding) in enumerate(zip(sentences, encodings, strict=True)):
        ids, claim, stop = encoding.ids, sentence.claim, len(sentence.text.removesuffix("."))
        places = [place for place, (start, end) in enumerate(encoding.offsets) if end > claim and start < stop]
        if is_masked:
            rows += [[*ids[:place], tokenizer.mask_token_id, *ids[place + 1 :]] for place in places]
            scored += [[(number, place, ids[place])] for place in places]
        else:
            rows.append([tokenizer.bos_token_id, *ids[: places[-1]]])
            scored.append([(number, place, ids[place]) for place in places])
    found = torch.zeros(len(sentences))
    for numbers, batch in _sorted_batches(model, tokenizer, rows):
        row, owner, place, token = torch.tensor([(at, *each) for at, n in enumerate(numbers) for each in scored[n]]).T
        log_probabilities = model(**batch).logits[row, place].float().log_softmax(dim=1)
        found.index_add_(0, owner, log_probabilities[range(len(token)), token].cpu())
    return found


def _sorted_batches(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, rows: list[list[int]]
) -> Iterator[tuple[list[int], BatchEncoding]]:
    order, size = sorted(range(len(rows)), key=lambda number: len(rows[number])), SCORED_AT_ONCE[model.device.type]
    for start in range(0, len(order), size):
        numbers = order[start : start + size]
        yield numbers, tokenizer.pad({"input_ids": [rows[n] for n in numbers]}, return_tensors="pt").to(model.device)
