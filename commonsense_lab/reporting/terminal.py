"""Write a table as plain text, for a terminal."""

from pandas import DataFrame

from .cells import as_shown


class TextTable(str):
    """A table within a run's summary. It has its own type so that the page, which shows a real table, can skip it."""


def text_table(table: DataFrame, heading: str = "") -> TextTable:
    """Floats are fractions of 1, and are shown in percent, as the report shows them."""
    rows = as_shown(table).map(" {}".format).to_string(index=False)
    return TextTable(f"{heading}\n{rows}" if heading else rows)
