"""The one format in which the items of all tasks stand, each with its statements and its prompt."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from datasets import Dataset, Features, List, Value

from data_utils.benchmarks import Item
from data_utils.forms import WITH_BLANK
from data_utils.spool import BATCH_ROWS, recorded_checksums, to_dataset

from ..arguments import TasksArguments
from .items import ItemFormat
from .prompting import solved_text
from .shots import Shots
from .splits import DATA_SPLITS, labelled_items
from .suite_readers import TaskReader
from .task import VERDICTS, Task, joined

logger = logging.getLogger(__name__)

_TEXT, _TEXTS = Value("string"), List(Value("string"))
FEATURES = Features(
    **dict.fromkeys(("task", "id", "passage", "question", "asked", "category"), _TEXT),
    **dict.fromkeys(("answers", "statements", "contexts", "continuations"), _TEXTS),
    label=Value("int32"),
    also_right=List(Value("int32")),
    users_prompt=_TEXT,
    # `contexts` begin with these as plain text. A chat, and a list of choices, word them in other ways.
    shots=List(
        dict.fromkeys(("passage", "asked", "context", "continuation", "users_prompt"), _TEXT)
        | {"answers": _TEXTS, "label": Value("int32")}
    ),
)
CALIBRATION = "calibration"  # among `Splits.others`: the labelled dev items of the tasks that are trained on


Part = tuple[TaskReader, Dataset]  # one task's items of one split


def task_ranges(items: Dataset) -> dict[str, range]:
    """Return where each task's items stand in a split."""
    ranges, first = {}, 0
    for name, alike in groupby(items["task"][:]):
        ranges[name] = range(first, first := first + len(list(alike)))
    return ranges


def joined_items(split: str, parts: list[Part], arguments: TasksArguments) -> Dataset:
    dataset = to_dataset((row for part in parts for row in _rows(split, *part, arguments)), FEATURES, [])
    dataset.info.download_checksums = {
        f"{reader.chosen.task.name}: {name}": {"checksum": checksum}
        for reader, items in parts
        for name, checksum in recorded_checksums(items).items()
    }
    return dataset


def _rows(split: str, reader: TaskReader, items: Dataset, arguments: TasksArguments) -> Iterator[dict[str, Any]]:
    task = reader.chosen.task
    shots = _shots(reader, split, arguments) if arguments.num_fewshot else None
    # Row by row, `datasets` takes several times as long.
    for row in (row for batch in items.with_format("arrow").iter(BATCH_ROWS) for row in batch.to_pylist()):
        item = _with_one_right(Item(**row)) if split in ("train", CALIBRATION) else Item(**row)
        prompt, solved = task.prompt(item), [_shot(task, shot) for shot in shots.before(item)] if shots else []
        opening = solved_text([(shot["context"], shot["continuation"]) for shot in solved])
        has_blank = item.after or item.form in WITH_BLANK
        yield {
            "task": task.name,
            "id": item.id,
            "category": item.category,
            "passage": item.passage,
            "question": joined(item.question, "___", item.after) if has_blank else item.question,
            "asked": task.asked(item),
            "answers": item.choices or VERDICTS,
            "statements": task.statements(item),
            "contexts": [opening + context for context in prompt.contexts],
            "continuations": prompt.continuations,
            "label": item.label,
            "also_right": item.also_right,
            "users_prompt": _users_prompt(task, item),
            "shots": solved,
        }


def _shot(task: Task, item: Item) -> dict[str, Any]:
    prompt = task.prompt(item)
    listed = {"passage": item.passage, "asked": task.asked(item), "answers": item.choices or VERDICTS}
    solved = {"context": prompt.contexts[item.label], "continuation": prompt.continuations[item.label]}
    return {**listed, **solved, "label": item.label, "users_prompt": _users_prompt(task, item)}


def _users_prompt(task: Task, item: Item) -> str:
    """A prompt that ends at a blank lacks the rest of its question, so no list of choices can follow it."""
    return task.prompt(item).contexts[0] if task.has_users_prompt and item.form not in WITH_BLANK else ""


def _with_one_right(item: Item) -> Item:
    """Training and calibration take every choice but the label's for false, so further right ones are left out."""
    kept = [place for place in range(len(item.choices)) if place not in item.also_right]
    label = item.label - sum(place < item.label for place in item.also_right)
    return replace(item, choices=[item.choices[place] for place in kept], label=label, also_right=[])


def _shots(reader: TaskReader, split: str, arguments: TasksArguments) -> Shots:
    source = next(name for name in DATA_SPLITS if name in reader)
    if source != "train":
        logger.warning("%s has no train split, so its shots are other items of %s.", reader.label, DATA_SPLITS[source])
    return Shots(
        pool=labelled_items(reader[source]),
        pool_name=f"the {DATA_SPLITS[source]} split of {reader.label}",
        count=arguments.num_fewshot,
        seed=arguments.fewshot_seed,
        draws_a_spare=split in ("eval", source),
    )


SUITE_ITEMS = ItemFormat(
    ("task", "id"),
    candidate_name=lambda item, position: str(position),
    in_words=lambda item: ({"passage": item["passage"], "question": item["asked"]}, item["answers"]),
    facets=lambda items: {"task": items["task"][:]},
)
