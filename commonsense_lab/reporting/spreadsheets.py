"""CSV in which a user's text stays text when a spreadsheet opens it."""

import re
from typing import Any

from pandas import DataFrame

_FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?$)[-+=@\t\r]")


def as_csv(table: DataFrame) -> str:
    texts = table.select_dtypes(exclude="number")
    return table.assign(**{name: texts[name].map(guarded) for name in texts}).to_csv(index=False, lineterminator="\n")


def guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text
