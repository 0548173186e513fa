"""The one table reader. It finds the header and the delimiter, and hands loaders rows that know their own line."""

import ast
import json
import math
import re
import string
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from . import formats
from .errors import InputError
from .files import DataFile
from .formats import Grid, Records

NO_LABEL = -1
HEADER_SEARCH_LINES = 30


@dataclass(frozen=True)
class Layout:
    """The columns that mark one kind of table. Names are compared by `column_key`."""

    required: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)  # another name -> ours
    positional: tuple[str, ...] = ()  # all columns in order, if the table may lack a header
    raw_tabs: bool = False  # between tabs, a quotation mark is an ordinary character

    def names(self, header: Sequence[Any]) -> list[str] | None:
        """Our name for each column, or None if `header` is not this layout's."""
        keys = [column_key(_as_text(cell)) for cell in header]
        names = list(keys)
        for alias, name in self.aliases.items():
            if alias in keys and name not in names:
                names[keys.index(alias)] = name
        return names if set(self.required) <= set(names) else None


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
        cell = self.cells.get(column)
        if isinstance(cell, list | dict):
            raise self.error(f"{column!r} must be text, but is {str(cell)[:80]}.")
        if text := _as_text(cell):
            return text
        if default is None:
            raise self.error(f"{column!r} is empty. Fill it in, or remove the row.")
        return default

    def candidates(self, column: str, *prefixes: str) -> list[str]:
        """Two or more texts: a list in `column`, or columns such as `sent0, sent1` or `optiona, optionb`."""
        if column in self.cells:
            cells = _as_list(self.cells[column])
            if cells is None:
                raise self.error(f'{column!r} must be a list, as ["a", "b"], but is {self.cells[column]!r}.')
        else:
            cells = [self.cells[name] for name in _numbered(tuple(self.cells), prefixes)]
        texts = [_as_text(cell) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if len(texts) < 2 or not all(texts) or any(isinstance(cell, list | dict) for cell in cells):
            raise self.error(f"it takes two or more {column}, as texts with no gap between them, but has {cells}.")
        return texts

    def label(self, choices: int) -> int:
        """The `label` cell as an index: numbers count from 0, and letters from A."""
        text = self.text("label", "")
        if text in ("", str(NO_LABEL)):
            return NO_LABEL
        if len(text) == 1 and text in string.ascii_letters:
            index = string.ascii_lowercase.index(text.lower())
        else:
            index = int(whole[1]) if (whole := re.fullmatch(r"(\d{1,9})([.,]0*)?", text)) else choices
        if index >= choices:
            raise self.error(
                f"the label {text!r} names none of its {choices} candidates. "
                f"Write a number from 0 to {choices - 1}, or a letter counted from A."
            )
        return index


@dataclass(frozen=True)
class Table:
    layout: Layout
    header: list[str]  # as the file spells it
    rows: Iterator[Row]


def column_key(name: str) -> str:
    """`Option A`, `option_a` and `OptionA` are one column."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_table(file: DataFile, *layouts: Layout) -> Table:
    """Read `file` as the first of `layouts` that fits it. Rows are read as they are asked for."""
    if table := find_table(file, *layouts):
        return table
    wanted = "; or ".join(", ".join(layout.required) for layout in layouts)
    raise InputError(f"{file.label} is empty, or lacks the columns that are needed: {wanted}. Check its header.")


def find_table(file: DataFile, *layouts: Layout) -> Table | None:
    if (records := formats.records(file)) is not None:
        return _record_table(file, records, layouts)
    readings = [(layout, grid, _start(grid())) for layout in layouts for grid in _grids(file, layout)]
    for layout, grid, start in readings:
        for line, cells in start:
            if names := layout.names(cells):
                if repeated := [name for name in (*layout.required, "label") if names.count(name) > 1]:
                    raise InputError(f"{file.label}, line {line}: two columns are named {repeated[0]!r}. Remove one.")
                return Table(layout, [_as_text(cell) for cell in cells], _grid_rows(file, grid(), names, line + 1))
    for layout, grid, start in readings:
        line, cells = next(((line, cells) for line, cells in start if _width(cells) > 1), (0, []))  # past any title
        if layout.positional and _width(cells) == len(layout.positional):
            return Table(layout, [], _grid_rows(file, grid(), layout.positional, line))
    return None


def _grids(file: DataFile, layout: Layout) -> list[Callable[[], Grid]]:
    """The ways in which a file might be cut into cells: by sheet, or by delimiter."""
    if file.suffix == ".xlsx":
        return [partial(formats.sheet_grid, file, sheet) for sheet in formats.sheet_names(file)]
    return [partial(_delimited, file, delimiter, layout.raw_tabs) for delimiter in formats.DELIMITERS]


def _delimited(file: DataFile, delimiter: str, raw_tabs: bool) -> Grid:
    if delimiter != "\t":
        return formats.delimited_grid(file, delimiter, quoted=True)
    # Spreadsheets quote cells between tabs, and most programs do not.
    return formats.delimited_grid(file, delimiter, quoted=not raw_tabs and _tabs_are_quoted(file))


def _tabs_are_quoted(file: DataFile) -> bool:
    try:
        deque(formats.delimited_grid(file, "\t", quoted=True), maxlen=0)
    except InputError:
        return False
    return True


def _start(grid: Grid) -> list[tuple[int, list[Any]]]:
    lines = []
    with suppress(InputError):  # a wrong guess at the delimiter; a real fault comes up again with the rows
        for line in islice(grid, HEADER_SEARCH_LINES):
            lines.append(line)
    return lines


def _grid_rows(file: DataFile, grid: Grid, names: Sequence[str], first_line: int) -> Iterator[Row]:
    unit = "row" if file.suffix == ".xlsx" else "line"
    for line, cells in grid:
        if line < first_line or not (width := _width(cells)):
            continue
        row = Row(file, unit, line, dict(zip(names, chain(cells, [""] * len(names)), strict=False)))
        if width > len(names):
            raise row.error(f"{width} cells under {len(names)} columns. Put quotation marks around text with commas.")
        yield row


def _record_table(file: DataFile, records: Records, layouts: Sequence[Layout]) -> Table | None:
    first = next(records, None)
    if first is None or not isinstance(first[1], dict):
        return None
    layout = next((layout for layout in layouts if layout.names(list(first[1]))), None)
    return Table(layout, list(first[1]), _record_rows(file, chain([first], records), layout)) if layout else None


def _record_rows(file: DataFile, records: Records, layout: Layout) -> Iterator[Row]:
    known: dict[tuple[str, ...], list[str] | None] = {}
    for number, record in records:
        keys = tuple(record) if isinstance(record, dict) else ()
        if keys not in known:
            known[keys] = layout.names(keys)
        if not (names := known[keys]):
            raise Row(file, "record", number, {}).error(f"it must be an object with {', '.join(layout.required)}.")
        yield Row(file, "record", number, dict(zip(names, record.values(), strict=True)))


def _width(cells: Sequence[Any]) -> int:
    """The number of cells, not counting empty ones at the end."""
    width = len(cells)
    while width and not _as_text(cells[width - 1]):
        width -= 1
    return width


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _as_list(cell: Any) -> list[Any] | None:
    """A list, or one written into a cell by JSON or by Python."""
    if isinstance(cell, str):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                cell = ast.literal_eval(cell.strip())
    return cell if isinstance(cell, list) else None


@lru_cache
def _numbered(columns: tuple[str, ...], prefixes: tuple[str, ...]) -> list[str]:
    for prefix in prefixes:
        for ending in (r"\d+", "[a-j]"):
            if found := [name for name in columns if re.fullmatch(prefix + ending, name)]:
                return sorted(found, key=lambda name: (len(name), name))
    return []
