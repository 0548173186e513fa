"""A table as plain text, for a terminal."""

from pandas import DataFrame


def text_table(table: DataFrame) -> str:
    """Floats are fractions of 1, and are shown in percent, as the report shows them."""
    return table.to_string(index=False, float_format=lambda value: f"{100 * value:z.2f}", na_rep="")
