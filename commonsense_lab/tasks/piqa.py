"""PIQA: which of two ways reaches a physical goal?"""

from data_utils.benchmarks import Item, Tables, published
from data_utils.catalog import KnownData
from data_utils.rows import Row

from .task import Task


def _item(row: Row) -> Item:
    return Item(row.verbatim("goal"), [row.verbatim("sol1"), row.verbatim("sol2")])


PIQA = Task(
    name="piqa",
    title="PIQA",
    citation="Bisk et al. 2020",
    terms="AFL-3.0",
    address=KnownData("benchmarks/piqa", hub="baber/piqa"),
    load=Tables(published("goal", "sol1", "sol2"), _item),
)
