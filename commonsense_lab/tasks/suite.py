"""The items of many tasks as one train, one dev and one test split, each with its statements and its prompt."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil
from typing import Any, NamedTuple

from datasets import Dataset, Features, List, Value

from data_utils.benchmarks import Item, Source, SplitReaders
from data_utils.catalog import KnownData
from data_utils.columns import Columns
from data_utils.errors import InputError
from data_utils.forms import WITH_BLANK
from data_utils.sources import describe, is_one_table
from data_utils.spool import BATCH_ROWS, recorded_checksums, to_dataset

from ..arguments import TasksArguments
from ..errors import FlagError
from .items import ItemFormat
from .prompting import solved_text
from .selection import ChosenTask, choose_tasks
from .shots import Shots
from .splits import (
    DATA_SPLITS,
    DataCache,
    Splits,
    first_items,
    identity_of,
    labelled_items,
    lacking_split,
    require_labels,
    wanted_splits,
)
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


class Mixture(NamedTuple):
    """A task that is made from other data, and is trained on beside the named ones."""

    task: Task
    readers: Callable[[int, int], SplitReaders]  # It is given the numbers of pairs and of true sentences.
    data: Sequence[str]  # the names of what it is made from


@dataclass(frozen=True, eq=False)
class _Reader:
    """Reads each split of one task at most once."""

    chosen: ChosenTask
    readers: SplitReaders
    cache: DataCache

    def __contains__(self, split: str) -> bool:
        return DATA_SPLITS[split] in self.readers

    def __getitem__(self, split: str) -> Dataset:
        return self.cache(self.readers[DATA_SPLITS[split]])

    @property
    def key(self) -> tuple[str, Any]:
        return self.chosen.task.name, identity_of(self.chosen.data)

    @property
    def label(self) -> str:
        name, data = self.chosen.task.name, self.chosen.data
        return name if isinstance(data, KnownData) else f"{name} ({describe(data)})"


_Part = tuple[_Reader, Dataset]  # one task's items of one split


def load_suite(
    arguments: TasksArguments, chosen: Mapping[str, Any], cache: DataCache, mixture: Mixture | None = None
) -> Splits:
    scored, trained = _readers(arguments, cache)
    required, optional = wanted_splits(arguments, chosen)
    if arguments.do_train and "do_eval" not in chosen:
        optional.add("eval")
    parts = {"train": [(reader, reader["train"]) for reader in trained], "eval": [], "test": []}
    mixed = _mixed(mixture, parts["train"], [*scored, *trained], arguments, cache) if mixture and trained else []
    for reader in (*scored, *mixed):
        found = dict(_items_to_score(reader, required, optional))
        for split, items in found.items():
            parts[split].append((reader, items))
        if not found:
            _refuse_or_warn_of_nothing_to_score(reader, reader in trained, required - {"train"}, optional)
    parts = {split: _within_limit(of_split, split, arguments) for split, of_split in parts.items()}
    parts["train"] += [(reader, reader["train"]) for reader in mixed]  # Its size follows from the others' limit.
    for split in required:
        if not parts[split]:
            raise lacking_split(" or ".join(reader.label for reader in scored or trained), split)
    for split in required - {"test"}:
        for reader, items in parts[split]:
            require_labels(items, split, reader.label, other_cure="predict them with --do_predict")

    used = {split: _joined(split, of_split, arguments) for split, of_split in parts.items() if of_split}
    # A benchmark's wrong answers are seldom plainly false, so they would misplace the threshold for plain statements.
    others = _calibration_items(mixed or trained, arguments) if arguments.calibrate else {}
    names = [reader.chosen.task.name for reader in (*trained, *mixed)]
    return Splits(used, others, [*dict.fromkeys([*names, *(mixture.data if mixture and mixed else ())])])


def _mixed(
    mixture: Mixture, train: list[_Part], others: list[_Reader], arguments: TasksArguments, cache: DataCache
) -> list[_Reader]:
    if any(reader.chosen.task.name == mixture.task.name for reader in others):
        raise InputError(f"--mixture adds a task named {mixture.task.name}. Give yours another name, as NAME=PATH.")
    count = ceil(arguments.mixture * sum(len(items) for _, items in _within_limit(train, "train", arguments)))
    readers = cache(mixture.readers, count, ceil(arguments.true_sentences * count))
    return [_Reader(ChosenTask(mixture.task, KnownData(mixture.task.name)), readers, cache)]


def _items_to_score(reader: _Reader, required: set[str], optional: set[str]) -> Iterator[tuple[str, Dataset]]:
    """Yield each split that was asked for whole, and of each optional one the labelled items."""
    for split in (split for split in ("eval", "test") if split in reader):
        if split in required:
            yield split, reader[split]
        elif split in optional and (items := labelled_items(reader[split])):
            yield split, items


def _within_limit(parts: list[_Part], split: str, arguments: TasksArguments) -> list[_Part]:
    return [(reader, first_items(items, split, arguments)) for reader, items in parts]


def _calibration_items(trained: list[_Reader], arguments: TasksArguments) -> dict[str, Dataset]:
    dev = [(reader, items) for reader in trained for _, items in _items_to_score(reader, set(), {"eval"})]
    return {CALIBRATION: _joined(CALIBRATION, _within_limit(dev, "eval", arguments), arguments)} if dev else {}


def task_ranges(items: Dataset) -> dict[str, range]:
    """Return where each task's items stand in a split."""
    ranges, first = {}, 0
    for name, alike in groupby(items["task"][:]):
        ranges[name] = range(first, first := first + len(list(alike)))
    return ranges


def _readers(arguments: TasksArguments, cache: DataCache) -> tuple[list[_Reader], list[_Reader]]:
    """Return the tasks to score, and those to train on. A task that is in both lists is one object."""
    to_score = cache(choose_tasks, arguments.tasks or arguments.train_tasks)
    scored = [_open(each, arguments, cache) for each in to_score.values()]
    if not arguments.do_train:
        trained = []
    elif arguments.train_tasks:
        named = cache(choose_tasks, arguments.train_tasks, to_score).values()
        trained = [_for_one_purpose(_open(each, arguments, cache), "train") for each in named]
        if lacking := next((reader for reader in trained if "train" not in reader), None):
            raise lacking_split(lacking.label, "train")
    else:
        trained = [reader for reader in scored if "train" in reader]
        if trained and (rest := [reader.label for reader in scored if "train" not in reader]):
            logger.warning("These have no train split, and are only scored: %s.", ", ".join(rest))
    by_key = {reader.key: reader for reader in trained}
    return [by_key.get(reader.key) or _for_scoring(reader, arguments) for reader in scored], trained


def _for_scoring(reader: _Reader, arguments: TasksArguments) -> _Reader:
    """A single file is scored whatever its name says. Its name counts only where both dev and test are scored."""
    scores_both = not arguments.do_train and arguments.do_eval == arguments.do_predict
    if scores_both and "train" not in reader:
        return reader
    return _for_one_purpose(reader, "test" if arguments.do_predict and not arguments.do_eval else "eval")


def _open(chosen: ChosenTask, arguments: TasksArguments, cache: DataCache) -> _Reader:
    label_base = None if isinstance(chosen.data, KnownData) else arguments.label_base
    return _Reader(chosen, cache(_split_readers, chosen.task, chosen.data, arguments.columns, label_base), cache)


def _split_readers(task: Any, data: Any, columns: Any, label_base: int | None) -> SplitReaders:
    return task.load(Source(data, Columns.of(columns), label_base))


def _for_one_purpose(reader: _Reader, split: str) -> _Reader:
    if not is_one_table(reader.chosen.data):
        return reader
    [only] = reader.readers.values()
    return _Reader(reader.chosen, {DATA_SPLITS[split]: only}, reader.cache)


def _refuse_or_warn_of_nothing_to_score(
    reader: _Reader, is_trained_on: bool, required: set[str], optional: set[str]
) -> None:
    if is_trained_on:
        if required or optional:
            logger.warning(
                "%s is trained on, and has no items to score. --train_tasks says what to train on.", reader.label
            )
    elif required:
        lacking = " or ".join(DATA_SPLITS[split] for split in sorted(required))
        logger.warning("%s has no %s split, and is not scored.", reader.label, lacking)
    else:
        sought = "dev or test" if "test" in optional else "dev"
        cause = (
            f"{reader.label} has no {sought} items with labels. A file's name, or its folder's, tells its split. "
            "Give each item its label, in a column `label`, or predict test items"
        )
        raise FlagError(f"{cause} with --do_predict.", f'{cause} with split="test".')


def _joined(split: str, parts: list[_Part], arguments: TasksArguments) -> Dataset:
    dataset = to_dataset((row for part in parts for row in _rows(split, *part, arguments)), FEATURES, [])
    dataset.info.download_checksums = {
        f"{reader.chosen.task.name}: {name}": {"checksum": checksum}
        for reader, items in parts
        for name, checksum in recorded_checksums(items).items()
    }
    return dataset


def _rows(split: str, reader: _Reader, items: Dataset, arguments: TasksArguments) -> Iterator[dict[str, Any]]:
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


def _shots(reader: _Reader, split: str, arguments: TasksArguments) -> Shots:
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
