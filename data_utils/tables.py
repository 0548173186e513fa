"""The one table reader. It finds the header and the delimiter, and hands loaders rows that know their own line."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, islice, pairwise
from typing import Any

from . import formats, workbooks
from .cells import as_text
from .columns import Layout, listing
from .errors import InputError
from .files import DataFile
from .formats import Grid
from .rows import Row
from .table_rows import grid_rows, is_rule, record_rows, width
from .text import open_text
from .unread import naming_unread_columns

logger = logging.getLogger(__name__)

HEADER_SEARCH_LINES = 30
_HEADER_SEARCH_CHARACTERS = 1 << 20

Cutter = Callable[[DataFile], Grid]  # one way to cut a file into cells
Lines = list[tuple[int, list[Any]]]


@dataclass(frozen=True)
class Table:
    layout: Layout
    header: list[str]  # as the file spells it; empty if it has none
    rows: Iterator[Row]


def read_table(file: DataFile, *layouts: Layout) -> Table:
    """Read `file` as the first of `layouts` that fits it. Rows are read as they are asked for."""
    if table := find_table(file, *layouts):
        return table
    raise lacking_columns(file, layouts)


def lacking_columns(file: DataFile, layouts: Sequence[Layout]) -> InputError:
    offered = [layout for layout in layouts if not layout.published] or layouts
    wanted = "; or ".join(dict.fromkeys(", ".join(layout.required) for layout in offered))
    if not (found := _likeliest_header(file)):
        return InputError(f"{file.label} is empty, or lacks the columns that are needed: {wanted}.")
    cure = f"Name yours with --columns OURS=THEIRS, as in --columns {offered[0].required[0]}=NAME."
    if unfound := file.columns.lacking(found):
        cure = f"In --columns OURS=THEIRS, none of them stands after the = of {listing(unfound)}."
    return InputError(
        f"{file.label} lacks the columns that are needed: {wanted}. Its columns are {listing(found)}. {cure}"
    )


def find_table(file: DataFile, *layouts: Layout) -> Table | None:
    if (records := formats.records(file)) is not None:
        first = next(records, None)
        keys = list(first[1]) if first and isinstance(first[1], dict) else []
        layout = next((layout for layout in layouts if layout.names(keys, file.columns)), None)
        return _table(layout, keys, record_rows(file, chain([first], records), layout)) if layout and first else None
    grids = {raw: _grids(file, raw) for raw in {layout.raw_tabs for layout in layouts}}
    for layout in layouts:
        tables = [table for grid, start in grids[layout.raw_tabs] if (table := _headed(file, layout, grid, start))]
        if tables:
            if len(tables) > 1 and file.suffix == ".xlsx":
                logger.warning("%s has %d sheets with these columns. Only the first is read.", file.label, len(tables))
            # Under a wrong delimiter, a header such as `,text` passes for the one column `text`.
            return tables[0] if file.suffix == ".xlsx" else max(tables, key=lambda table: len(table.header))
    for layout in layouts:
        for grid, start in grids[layout.raw_tabs]:
            line, cells = next(((line, cells) for line, cells in start if width(cells) > 1), (0, []))  # past any title
            if layout.positional and width(cells) == len(layout.positional):
                return _table(layout, [], grid_rows(file, grid(file), layout, line, []))
    return None


def _table(layout: Layout, header: list[str], rows: Iterator[Row]) -> Table:
    return Table(layout, header, rows if layout.published else naming_unread_columns(rows, layout))


def _headed(file: DataFile, layout: Layout, grid: Cutter, start: Lines) -> Table | None:
    widest = 0
    for line, cells in start:
        # A title is narrower than its table. Below wider lines, this is a row that holds a column's name by chance.
        is_row = len(layout.required) == 1 and widest > 1 and widest >= width(cells)
        widest = max(widest, width(cells) if file.suffix == ".xlsx" or len(cells) == len(start[-1][1]) else 0)
        header = _as_names(cells)
        if not is_row and layout.names(header, file.columns):
            return _table(layout, header, grid_rows(file, grid(file), layout, line, header))
    return None


def _as_names(cells: Sequence[Any]) -> list[str]:
    return [as_text(cell)[:1000] for cell in cells]  # a line that is tried as the header may hold a huge text


def _likeliest_header(file: DataFile) -> list[str]:
    """For a message: the first record's keys, or the first line that is as wide as most, under the best delimiter."""
    if (records := formats.records(file)) is not None:
        first = next(records, (0, None))[1]
        return list(first) if isinstance(first, dict) else []
    guesses: list[tuple[bool, int, int, list[str]]] = []
    for _, start in _grids(file, raw_tabs=False):
        if lines := [cells for _, cells in start if width(cells)]:
            sizes = [len(cells) for cells in lines]
            usual = max(sizes) if file.suffix == ".xlsx" else max(sizes, key=sizes.count)
            guesses.append((usual > 1, sizes.count(usual), usual, _as_names(lines[sizes.index(usual)])))
    return max(guesses)[-1] if guesses else []


def _grids(file: DataFile, raw_tabs: bool) -> list[tuple[Cutter, Lines]]:
    """The ways in which a file might be cut into cells, by sheet or by delimiter, each with its first lines."""
    cutters: list[Cutter]
    if file.suffix == ".xlsx":
        cutters = [partial(workbooks.sheet_grid, sheet=sheet) for sheet in workbooks.sheet_names(file)]
        return [(cutter, _start(cutter(file))) for cutter in cutters]
    with open_text(file) as text:  # every way is tried, so a huge first row must not be read for each
        head = DataFile.in_memory(file.name, file.label, text.read(_HEADER_SEARCH_CHARACTERS).encode("utf-8-sig"))
    if _is_markdown(head):
        cutters = [formats.markdown_grid]
    else:
        quoted = dict.fromkeys(formats.DELIMITERS, True)
        quoted["\t"] = _every_cell_is_quoted(head) if raw_tabs else _tabs_are_quoted(file, head)
        cutters = [partial(formats.delimited_grid, delimiter=each, quoted=quoted[each]) for each in quoted]
    return [(cutter, _start(cutter(head))) for cutter in cutters]


def _is_markdown(file: DataFile) -> bool:
    """Whether a rule of bars and dashes stands right under a line with as many bars."""
    lines = [cells for _, cells in _start(formats.markdown_grid(file))]
    return any(len(above) == len(cells) > 1 and width(cells) and is_rule(cells) for above, cells in pairwise(lines))


def _every_cell_is_quoted(file: DataFile) -> bool:
    cells = [cell for _, line in _start(formats.delimited_grid(file, "\t", quoted=False)) for cell in line if cell]
    return all(cell.startswith('"') and cell.endswith('"') for cell in cells)


def _tabs_are_quoted(file: DataFile, head: DataFile) -> bool:
    """Spreadsheets quote cells between tabs, and most programs do not."""

    def widths(quoted: bool) -> list[int]:
        lengths = (len(cells) for _, cells in formats.delimited_grid(file, "\t", quoted=quoted))
        return list(dropwhile(lambda length: length == 1, lengths))

    if all(len(cells) < 2 for _, cells in _start(formats.delimited_grid(head, "\t", quoted=False))):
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


def _start(grid: Grid) -> Lines:
    lines = []
    with suppress(InputError):  # a wrong guess at the delimiter; a real fault comes up again with the rows
        for line in islice(grid, HEADER_SEARCH_LINES):
            lines.append(line)
    return lines
