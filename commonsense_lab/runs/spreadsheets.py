"""CSV in which a user's text stays text when a spreadsheet opens it."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from pandas import DataFrame

FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?$)[-+=@\t\r\n]")


def as_csv(table: DataFrame) -> str:
    texts = table.select_dtypes(exclude="number")
    return table.assign(**{name: texts[name].map(csv_cell) for name in texts}).to_csv(index=False, lineterminator="\n")


def csv_cell(cell: Any) -> Any:
    """Guard a text, and replace its carriage returns, which Python leaves unquoted so that they split the row."""
    return re.sub(r"\r\n?", "\n", guarded(cell)) if isinstance(cell, str) else cell


def guarded(cell: Any) -> Any:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unguarded(text: str) -> str:
    return text.removeprefix("'") if FORMULA.match(text) else text


def whole_rows(file: Path) -> list[list[str]]:
    """Read a CSV file that a run wrote. There are no rows if it is missing, or cut off within a row."""
    try:
        text = file.read_bytes().decode()
        return list(csv.reader(io.StringIO(text), strict=True)) if text.endswith("\n") else []
    except (FileNotFoundError, UnicodeError, csv.Error):
        return []
