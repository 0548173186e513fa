"""Report where a model is weak: its accuracy on each category of a task's items."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from pandas import DataFrame, concat

from ..evaluation.categories import CATEGORY_TABLE, FEWEST_ITEMS, comparable, weakest_category
from ..statistics import percent, with_interval
from ..tasks.splits import SPLIT_NAMES
from . import figures
from .accuracy import INTERVAL_NOTE
from .findings import Findings, Section, Trouble

CATEGORIES_DRAWN = 25  # of one task
_LONGEST_NAME = 50


def category_findings(tables: Mapping[tuple[str, str], DataFrame]) -> Findings:
    """`tables` has a table of `accuracy_by_category` for each task and split."""
    if not tables:
        return Findings()
    named = {(task, SPLIT_NAMES[split]): table for (task, split), table in tables.items()}
    whole = concat(named, names=["task", "split"]).reset_index(["task", "split"]).reset_index(drop=True)
    findings = Findings(tables={CATEGORY_TABLE: whole})
    for (task, split), table in named.items():
        if len(table) > 1:
            title, chart = f"By category: {task}, {split}", category_chart(table)
            section = Section(f"categories_{task}_{split}", title, chart_note(table), chart)
            findings += Findings([weakest_line(table, f"{task} on {split}")], sections=[section])
    every = Section(CATEGORY_TABLE, "Accuracy by category", INTERVAL_NOTE, whole).cut(f"{CATEGORY_TABLE}.csv")
    return findings + Findings(sections=[every])


def category_chart(table: DataFrame) -> Figure:
    """Draw a table with the columns `category`, `items`, `accuracy`, `low`, `high` and `chance`."""
    rows = lowest(table, CATEGORIES_DRAWN)
    names = [f"{_short(name)} ({count:,})" for name, count in zip(rows["category"], rows["items"], strict=True)]
    return figures.score_rows(rows.assign(name=names))


def chart_note(table: DataFrame) -> str:
    note = "Accuracy with its 95% interval, the lowest first. The number of items is in brackets."
    if len(table) > CATEGORIES_DRAWN:
        note += (
            f" Of {len(table):,} categories, these are the {CATEGORIES_DRAWN} lowest. Those with fewer than "
            f"{FEWEST_ITEMS} items are drawn only where there is room."
        )
    return note


def weakest_line(table: DataFrame, whose: str) -> str:
    """Name the weakest category in a table of `accuracy_by_category`, or say why none is named."""
    count = len(comparable(table))
    if count < 2:
        return f"No category of {whose} is named the weakest, since that takes two with {FEWEST_ITEMS} items or more."
    if not (weakest := weakest_category(table)):
        return f"No category of {whose} is the weakest: those with {FEWEST_ITEMS} items or more have the same accuracy."
    luck = f" As the lowest of {count:,} with {FEWEST_ITEMS} items or more, it may be so by luck."
    tied = f" (tied with {weakest.ties:,} more)" * bool(weakest.ties)
    return Trouble(
        f'Weakest category of {whose}: "{_short(weakest.category)}"{tied}, with '
        f"{with_interval(weakest.accuracy, weakest.interval)} on {weakest.items:,} items, against "
        f"{percent(weakest.others)} on the rest.{luck * weakest.may_be_luck}"
    )


def lowest(table: DataFrame, count: int) -> DataFrame:
    """Return the weakest categories. Small ones must not crowd out the others, since they often score 0% by luck."""
    table = table.sort_values("accuracy", kind="stable", ignore_index=True)
    preferred = concat([comparable(table), table]).drop_duplicates("category")
    return preferred.head(count).sort_index()


def _short(name: str) -> str:
    return name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME)
