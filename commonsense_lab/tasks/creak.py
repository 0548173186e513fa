"""CREAK: claims about named things, true or false. Its `explanation` gives the label away, and is never read."""

from data_utils.benchmarks import Item, Tables, published
from data_utils.catalog import KnownData, on_github

from .task import Task

_COMMIT = "5e892b28b6dad3e87769cfc01f00a6577ca44068"

CREAK = Task(
    name="creak",
    title="CREAK",
    citation="Onoe et al. 2021",
    terms="MIT licence",
    address=KnownData(
        "benchmarks/creak", on_github("yasumasaonoe/creak", _COMMIT, "data/creak", "train.json", "dev.json")
    ),
    load=Tables(
        published("sentence", aliases={"exid": "id"}),
        lambda row: Item(row.text("sentence")),
        other_files="contrast_set",
    ),
)
