"""Accuracy by category, and which category is the weakest."""

from dataclasses import dataclass
from typing import Any

from pandas import DataFrame
from scipy import stats

from ..statistics import clustered_interval

CATEGORY_TABLE = "accuracy_by_category"  # is stored as <name>.csv
NO_CATEGORY = "(none)"  # stands for an empty cell, so that the categories' items add up to the task's
FEWEST_ITEMS = 10  # A category with fewer is reported, but is never called the weakest.


@dataclass(frozen=True)
class Weakest:
    category: str
    items: int
    accuracy: float
    interval: list[float]
    others: float  # the accuracy on all other items
    may_be_luck: bool
    ties: int  # how many other comparable categories have the same accuracy


def accuracy_by_category(items: DataFrame) -> DataFrame:
    """Return `category`, `items`, `accuracy`, `low`, `high` and `chance`, with the lowest accuracy first.

    `items` has a row for each labelled item: its `category`, `chance` and any `passage`, and what it earns as
    `correct`.
    """
    rows = []
    for category, alike in items.groupby(items["category"].replace("", NO_CATEGORY)):
        earned, count = float(alike["correct"].sum()), len(alike)
        interval = clustered_interval(alike["correct"], alike.get("passage"))
        rows.append([category, count, earned / count, *interval, alike["chance"].mean()])
    table = DataFrame(rows, columns=["category", "items", "accuracy", "low", "high", "chance"])
    return table.sort_values(["accuracy", "high"], kind="stable", ignore_index=True)


def category_figures(table: DataFrame) -> dict[str, dict[str, Any]]:
    """Return a table of `accuracy_by_category` as results.json holds it."""
    return {
        row["category"]: {
            "accuracy": row["accuracy"],
            "accuracy_interval": [row["low"], row["high"]],
            "items": row["items"],
            "chance": row["chance"],
        }
        for row in table.to_dict("records")
    }


def comparable(table: DataFrame) -> DataFrame:
    """Return the rows of the categories that have a name, and enough items for their accuracy to mean something."""
    return table[(table["items"] >= FEWEST_ITEMS) & (table["category"] != NO_CATEGORY)]


def weakest_category(table: DataFrame) -> Weakest | None:
    """Return the `comparable` category with the lowest accuracy, or None if no other one has a higher accuracy."""
    candidates = comparable(table)
    if candidates["accuracy"].nunique() < 2:
        return None
    place = candidates["accuracy"].idxmin()
    row, others = table.loc[place], table.drop(index=place)
    right, count = (others["accuracy"] * others["items"]).sum(), others["items"].sum()
    own = round(row["accuracy"] * row["items"])  # Fisher's test takes whole numbers, but a tie earns a fraction.
    p = stats.fisher_exact([[own, row["items"] - own], [round(right), count - round(right)]], "less").pvalue
    # Among many categories, one is low by luck alone. So p is multiplied by their number (Bonferroni's correction).
    may_be_luck = bool(p * len(candidates) >= 0.05)
    interval, ties = [row["low"], row["high"]], int((candidates["accuracy"] == row["accuracy"]).sum()) - 1
    return Weakest(row["category"], int(row["items"]), row["accuracy"], interval, right / count, may_be_luck, ties)
