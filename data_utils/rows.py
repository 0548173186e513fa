"""One row of a table: its cells as texts, candidates and labels, and errors that name its line."""

import ast
import json
import math
import re
import string
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from .errors import InputError
from .files import DataFile

NO_LABEL = -1
REPEATED = object()  # in place of a cell, under a name that two columns have; harmless until it is read


@dataclass(frozen=True, slots=True)
class Row:
    file: DataFile
    unit: str  # "line", "row" or "record"
    number: int
    cells: Mapping[str, Any]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.file.label}, {self.unit} {self.number}: {problem}")

    def text(self, column: str, default: str | None = None) -> str:
        """A cell as text. Without a default, an empty cell is an error."""
        cell = self._cell(column)
        if isinstance(cell, list | dict):
            raise self.error(f"{column!r} must be text, but is {str(cell)[:80]}.")
        if text := as_text(cell):
            return text
        if default is None:
            raise self.error(f"{column!r} is empty. Fill it in, or remove the row.")
        return default

    def fraction(self, column: str) -> float:
        text = self.text(column)
        with suppress(ValueError):
            if 0 <= (number := float(text.replace(",", "."))) <= 1:
                return number
        raise self.error(f"{column!r} must be a number from 0 to 1, but is {text!r}.")

    def nested(self, column: str) -> Any:
        """A list or a mapping, which JSON or Python may have written into the cell as text. Otherwise the cell."""
        cell = self._cell(column)
        if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
            try:
                return json.loads(cell)
            except (ValueError, RecursionError):
                with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                    return ast.literal_eval(cell.strip())
        return cell

    def listed(self, column: str) -> list[Any]:
        if not isinstance(cells := self.nested(column), list) and as_text(cells):
            raise self.error(f'{column!r} must be a list, as ["a", "b"], but is {self.cells[column]!r:.200}.')
        return cells if isinstance(cells, list) else []

    def candidates(self, column: str, *prefixes: str, fewest: int = 2) -> list[str]:
        """Two or more texts: a list in `column`, or columns such as `sent0, sent1` or `optiona, optionb`."""
        if column in self.cells:
            cells = self.listed(column)
        else:
            cells = [self._cell(name) for name in _numbered(tuple(self.cells), prefixes)]
        texts = [as_text(cell) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if len(texts) < fewest or not all(texts) or any(isinstance(cell, list | dict) for cell in cells):
            raise self.error(f"it takes two or more {column}, as texts with no gap between them, but has {cells}.")
        return texts

    def _cell(self, column: str) -> Any:
        if (cell := self.cells.get(column)) is REPEATED:
            raise InputError(f"{self.file.label}: two columns are named {column!r}. Remove one.")
        return cell


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_letter(text: str) -> bool:
    return len(text) == 1 and text in string.ascii_letters


def whole_number(text: str) -> int | None:
    """As a spreadsheet may write it: `1`, `1.0`, `1,0` or `1E+00`."""
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer():
            return int(number)
    return None


@lru_cache
def _numbered(columns: tuple[str, ...], prefixes: tuple[str, ...]) -> list[str]:
    for prefix in prefixes:
        numbered = sorted((name for name in columns if re.fullmatch(prefix + r"\d+", name)), key=lambda n: (len(n), n))
        lettered = list(takewhile(columns.__contains__, (prefix + letter for letter in string.ascii_lowercase)))
        if numbered or lettered:
            return numbered or lettered
    return []
