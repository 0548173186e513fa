"""Name the items on which a model has no favourite, and those that offer the same choice twice."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from pandas import DataFrame

from ..evaluation.result import Result, choices_files
from ..tasks.items import ItemFormat, shortened
from ..tasks.splits import SPLIT_NAMES
from ..tasks.ties import best_choices
from .findings import Findings, Part, Section, Trouble, unless_empty

TIES_SHOWN, ITEMS_NAMED = 50, 5
_TIES_NOTE = (
    "The model gave these choices the same, highest score. That happens where it reads them as the same tokens: it may "
    "not know their characters, or they were cut off. A tie among k choices earns 1/k if the right one is among them."
)
_REPEATS_NOTE = "These items offer the same text more than once, which is a fault in the data."


def tie_findings(results: Mapping[str, Result]) -> Findings:
    summary, ties, repeats = [], [], []
    for split, result in results.items():
        tied, repeated = [], []
        for item, row in zip(result.items, result.scores.probabilities, strict=True):
            _, choices = result.names.in_words(item)
            if len(best := best_choices(row)) > 1:
                tied.append(_row(split, result.names, item, [choices[place] for place in best]))
            counts = Counter(" ".join(choice.split()) for choice in choices)
            if twice := [text for text, count in counts.items() if count > 1]:
                repeated.append(_row(split, result.names, item, twice))
        of_all = f"of {len(result.items):,} {SPLIT_NAMES[split]} items"
        if tied:
            summary.append(f"The best choices tie in {len(tied):,} {of_all}. A tie among k choices earns 1/k.")
        if ids := [row["item"] for row in repeated]:
            named = ", ".join(ids[:ITEMS_NAMED]) + " and others" * (len(ids) > ITEMS_NAMED)
            summary.append(f"The same text stands twice among the choices in {len(ids):,} {of_all}: {named}.")
        ties += tied
        repeats += repeated
    sections = unless_empty(
        _section("ties", "Ties", _TIES_NOTE, DataFrame(ties)).cut(choices_files(results), TIES_SHOWN),
        _section("repeated_choices", "Items that repeat a choice", _REPEATS_NOTE, DataFrame(repeats)),
    )
    return Findings(list(map(Trouble, summary)), sections=sections)


def _row(split: str, names: ItemFormat, item: Mapping[str, Any], choices: list[str]) -> dict[str, str]:
    where = {"split": SPLIT_NAMES[split], "item": "/".join(item[column] for column in names.id_columns)}
    texts = names.in_words(item)[0] | {"choices": " | ".join(choices)}
    return where | {column: shortened(text) for column, text in texts.items()}


def _section(name: str, title: str, note: str, table: DataFrame) -> Section:
    return Section(name, title, note, table.loc[:, (table != "").any()], Part.WRONG)
