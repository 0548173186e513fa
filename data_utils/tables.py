"""The one table reader. It finds the header and the delimiter, and hands loaders rows that know their own line."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, dropwhile, islice
from typing import Any

from . import formats
from .errors import InputError
from .files import DataFile
from .formats import Grid, Records
from .rows import REPEATED, Row, as_text

logger = logging.getLogger(__name__)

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
        keys = [column_key(as_text(cell)) for cell in header]
        names = list(keys)
        for alias, name in self.aliases.items():
            if alias in keys and name not in names:
                names[keys.index(alias)] = name
        return names if set(self.required) <= set(names) else None


@dataclass(frozen=True)
class Table:
    layout: Layout
    header: list[str]  # as the file spells it; empty if it has none
    rows: Iterator[Row]


def column_key(name: str) -> str:
    """`Option A`, `option_a` and `OptionA` are one column."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_table(file: DataFile, *layouts: Layout) -> Table:
    """Read `file` as the first of `layouts` that fits it. Rows are read as they are asked for."""
    if table := find_table(file, *layouts):
        return table
    wanted = "; or ".join(dict.fromkeys(", ".join(layout.required) for layout in layouts))
    raise InputError(f"{file.label} is empty, or lacks the columns that are needed: {wanted}. Check its header.")


def find_table(file: DataFile, *layouts: Layout) -> Table | None:
    if (records := formats.records(file)) is not None:
        return _record_table(file, records, layouts)
    grids = {
        raw: [(grid, _start(grid())) for grid in _grids(file, raw)] for raw in {layout.raw_tabs for layout in layouts}
    }
    for layout in layouts:
        tables = [table for grid, start in grids[layout.raw_tabs] if (table := _headed(file, layout, grid, start))]
        if tables:
            if len(tables) > 1 and file.suffix == ".xlsx":
                logger.warning("%s has %d sheets with these columns. Only the first is read.", file.label, len(tables))
            # Under a wrong delimiter, a header such as `,text` passes for the one column `text`.
            return tables[0] if file.suffix == ".xlsx" else max(tables, key=lambda table: len(table.header))
    for layout in layouts:
        for grid, start in grids[layout.raw_tabs]:
            line, cells = next(((line, cells) for line, cells in start if _width(cells) > 1), (0, []))  # past any title
            if layout.positional and _width(cells) == len(layout.positional):
                return Table(layout, [], _grid_rows(file, grid(), layout.positional, line, None))
    return None


def _headed(file: DataFile, layout: Layout, grid: Callable[[], Grid], start: list[Any]) -> Table | None:
    widest = 0
    for line, cells in start:
        # A title is narrower than its table. Below wider lines, this is a row that holds a column's name by chance.
        is_row = len(layout.required) == 1 and widest > 1 and widest >= _width(cells)
        widest = max(widest, _width(cells) if file.suffix == ".xlsx" or len(cells) == len(start[-1][1]) else 0)
        if not is_row and (names := layout.names(cells)):
            return Table(layout, [as_text(cell) for cell in cells], _grid_rows(file, grid(), names, line, cells))
    return None


def _grids(file: DataFile, raw_tabs: bool) -> list[Callable[[], Grid]]:
    """The ways in which a file might be cut into cells: by sheet, or by delimiter."""
    if file.suffix == ".xlsx":
        return [partial(formats.sheet_grid, file, sheet) for sheet in formats.sheet_names(file)]
    quoted = dict.fromkeys(formats.DELIMITERS, True)
    quoted["\t"] = _every_cell_is_quoted(file) if raw_tabs else _tabs_are_quoted(file)
    return [partial(formats.delimited_grid, file, delimiter, quoted=quoted[delimiter]) for delimiter in quoted]


def _every_cell_is_quoted(file: DataFile) -> bool:
    cells = [cell for _, line in _start(formats.delimited_grid(file, "\t", quoted=False)) for cell in line if cell]
    return all(cell.startswith('"') and cell.endswith('"') for cell in cells)


def _tabs_are_quoted(file: DataFile) -> bool:
    """Spreadsheets quote cells between tabs, and most programs do not."""

    def widths(quoted: bool) -> list[int]:
        lengths = (len(cells) for _, cells in formats.delimited_grid(file, "\t", quoted=quoted) if cells)
        return list(dropwhile(lambda length: length == 1, lengths))

    if all(len(cells) < 2 for _, cells in _start(formats.delimited_grid(file, "\t", quoted=False))):
        return _is_one_quoted_column(file)
    try:
        raw, quoted = widths(False), widths(True)
    except InputError:
        return False
    # Two stray marks would swallow the whole rows between them, where a quoted line break leaves ragged ones.
    return len(raw) == len(quoted) or len(set(raw)) > 1


def _is_one_quoted_column(file: DataFile) -> bool:
    """A table of one column shows no delimiter. Its quotation marks are a spreadsheet's if they all pair up."""
    try:
        return all(len(cells) < 2 for _, cells in formats.delimited_grid(file, "\t", quoted=True))
    except InputError:
        return False


def _start(grid: Grid) -> list[tuple[int, list[Any]]]:
    lines = []
    with suppress(InputError):  # a wrong guess at the delimiter; a real fault comes up again with the rows
        for line in islice(grid, HEADER_SEARCH_LINES):
            lines.append(line)
    return lines


def _grid_rows(file: DataFile, grid: Grid, names: Sequence[str], first_line: int, header: Any) -> Iterator[Row]:
    """The header is skipped wherever it stands, since files get joined end to end."""
    unit = "row" if file.suffix == ".xlsx" else "line"
    repeated, filler = _repeated(names), [""] * len(names)
    for line, cells in grid:
        if line < first_line or cells == header or not (width := _width(cells)):
            continue
        row = Row(file, unit, line, dict(zip(names, chain(cells, filler), strict=False), **repeated))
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
        yield Row(file, "record", number, dict(zip(names, record.values(), strict=True), **_repeated(names)))


def _repeated(names: Sequence[str]) -> dict[str, object]:
    return {name: REPEATED for name in names if names.count(name) > 1}


def _width(cells: Sequence[Any]) -> int:
    """The number of cells, not counting empty ones at the end."""
    width = len(cells)
    while width and not as_text(cells[width - 1]):
        width -= 1
    return width
