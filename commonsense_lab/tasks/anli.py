"""Abductive NLI: which of two events best explains how a story got from its first sentence to its last?"""

from data_utils.benchmarks import Item, Tables, published
from data_utils.catalog import NO_TERMS, KnownData
from data_utils.rows import Row

from .task import Prompt, Task

_HUB_NAMES = {"observation1": "obs1", "observation2": "obs2", "hypothesis1": "hyp1", "hypothesis2": "hyp2"}


def _item(row: Row) -> Item:
    return Item(row.text("obs1"), [row.text("hyp1"), row.text("hyp2")], after=row.text("obs2"))


ANLI = Task(
    name="anli",
    title="Abductive NLI",
    citation="Bhagavatula et al. 2020",
    terms=NO_TERMS,
    address=KnownData("benchmarks/anli", hub="allenai/art"),
    load=Tables(published(*_HUB_NAMES.values(), aliases={**_HUB_NAMES, "storyid": "id"}), _item, label_base=1),
    prompt=lambda item: Prompt.of(item.question, [f"{event} {item.after}" for event in item.choices]),
)
