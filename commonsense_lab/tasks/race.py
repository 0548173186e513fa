"""RACE: reading comprehension from English exams. About half of its questions are sentences with a blank."""

import re

from data_utils.benchmarks import Item, questions_loader
from data_utils.catalog import CATALOG

from .task import Task, joined


def _statements(item: Item) -> list[str]:
    before, *after = re.split(r"_+", item.question, maxsplit=1)
    return [joined(item.passage, before, choice, *after) for choice in item.choices]


RACE = Task(
    name="race",
    title="RACE",
    citation="Lai et al. 2017",
    terms="for non-commercial research only",
    address=CATALOG["race"],
    load=questions_loader,
    statements=_statements,
)
