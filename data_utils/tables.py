"""The one table reader. It finds a file's delimiter and header, and yields its rows with their line numbers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, dropwhile, islice, pairwise, repeat
from operator import itemgetter
from typing import Any

from . import formats, workbooks
from .cells import as_text, parsed
from .columns import LABEL_COLUMNS, Columns, Layout, listing, place_name
from .errors import InputError
from .files import DataFile
from .formats import Grid
from .headerless import guessed_columns, lacks_header, usual_rows
from .rows import Row
from .table_rows import grid_rows, is_rule, record_rows, width
from .text import open_text
from .unread import naming_unread_columns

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
    """Return the error for a file that fits none of `layouts`. It offers --columns only where that could work."""
    offered = [layout for layout in layouts if not layout.published] or list(layouts)
    alternatives = [layout.alternative for layout in offered if layout.alternative]
    wanted = "; or ".join(dict.fromkeys(", ".join(layout.needs) for layout in offered + alternatives))
    advised = [layout for layout in offered if layout.advised] or offered[:1]
    problem = f"{file.label} lacks the columns that are needed: {wanted}."
    rows = first_rows(file)
    found, cells = (usual_rows(rows)[0], list(map(parsed, rows[-1]))) if rows else _first_record(file)
    if not found:
        return InputError(f"{file.label} is empty, or lacks the columns that are needed: {wanted}.")
    if rows and lacks_header(rows):
        guesses = (guessed_columns(rows, layout) for layout in advised if usual_rows(rows) == rows)
        pairs = " ".join(f"{ours}={theirs}" for ours, theirs in next(filter(None, guesses), {}).items())
        return InputError(
            f"{problem} It seems to have no header, since it begins with {listing(found)}. Add a first line that "
            "names the columns" + (f", or name them by their places, with --columns {pairs}" if pairs else ".")
        )
    advice = (_advice(layout, found, cells, file.columns) for layout in advised + alternatives if cells)
    flags = " or ".join(dict.fromkeys(filter(None, advice)))
    cure = f"Name yours with {flags}" if flags else ""
    if unfound := file.columns.lacking(found):
        cure = f"In --columns OURS=THEIRS, none of them stands after the = of {listing(unfound)}."
    return InputError(f"{problem} Its columns are {listing(found)}. {cure}".strip())


def _first_record(file: DataFile) -> tuple[list[str], list[Any]]:
    """Return its keys and its cells. It has no cells if it is only a wrapping around all the rows."""
    records = [record for _, record in islice(formats.records(file) or (), 2)]
    first = records[0] if records and isinstance(records[0], dict) else {}
    has_rows = any(isinstance(cell, list) and cell and isinstance(cell[0], dict) for cell in first.values())
    return list(first), [] if has_rows and len(records) == 1 else list(first.values())


def _advice(layout: Layout, found: Sequence[str], cells: Sequence[Any], columns: Columns) -> str:
    """Return the flag that would read a table as `layout`, or nothing if the table has too few spare columns."""
    names = replace(layout, required=(), one_of=((),)).names(found, columns) or []
    lists = [cell for cell in cells if isinstance(cell, list) and cell]
    lacking = [name for name in layout.needs if name not in names]
    # A label or an id cannot stand in for a text. In a graph, though, `label` often is the relation.
    taken = layout.needs if "relation" in layout.needs else (*layout.needs, *LABEL_COLUMNS, "id", "questionid")
    free = [cell for name, cell in zip(names, chain(cells, repeat("")), strict=False) if name not in taken]
    spare = sum(not isinstance(cell, list | dict) for cell in free)
    if "answers" in layout.optional and any(len(cell) > 1 and not isinstance(cell[0], dict | list) for cell in lists):
        lacking, spare = [name for name in ("question", "answers") if name not in names], spare + 1
    if spare < len(lacking):
        return ""
    if spare > len(lacking) and layout.reads("label") and set(LABEL_COLUMNS).isdisjoint(names):
        lacking.append("label")
    condition = " (if one column always has the right sentence)" if "good" in layout.needs else ""
    return f"--columns {' '.join(f'{name}=NAME' for name in lacking)}{condition}"


def find_table(file: DataFile, *layouts: Layout) -> Table | None:
    if (records := formats.records(file)) is not None:
        first = next(records, None)
        keys = list(first[1]) if first and isinstance(first[1], dict) else []
        layout = next((layout for layout in layouts if layout.names(keys, file.columns)), None)
        return _table(layout, keys, record_rows(file, chain([first], records), layout)) if layout and first else None
    # If the user names columns by their places, try that first: a row of data may hold a column's name by chance.
    if (
        file.columns.names_places
        and (rows := first_rows(file))
        and lacks_header(rows)
        and (table := table_by_places(file, *layouts))
    ):
        return table
    grids = {raw: _grids(file, raw) for raw in {layout.raw_tabs for layout in layouts}}
    for layout in layouts:
        tables = [table for grid, start in grids[layout.raw_tabs] if (table := _headed(file, layout, grid, start))]
        if tables:
            if len(tables) > 1 and file.suffix == ".xlsx":
                raise InputError(
                    f"{file.label} has {len(tables)} sheets with these columns. Put their rows into one sheet, or save "
                    "each that you need as a file of its own."
                )
            # Under a wrong delimiter, a header such as `,text` passes for the one column `text`.
            return max(tables, key=lambda table: len(table.header))
    if table := table_by_places(file, *layouts):
        return table
    for layout in layouts:
        for grid, start in grids[layout.raw_tabs]:
            line, cells = next(((line, cells) for line, cells in start if width(cells) > 1), (0, []))  # past any title
            if layout.positional and width(cells) == len(layout.positional):
                return _table(layout, [], grid_rows(file, grid(file), layout, line, []))
    return None


def table_by_places(file: DataFile, *layouts: Layout) -> Table | None:
    """Read a file without a header, whose columns the user calls column1, column2 and so on."""
    if not file.columns.names_places:
        return None
    grid, start = _likeliest_cut(file)
    places = list(map(place_name, range(max((len(cells) for _, cells in start), default=0))))
    layout = next((each for each in layouts if each.names(places, file.columns)), None)
    return _table(layout, places, grid_rows(file, grid(file), layout, start[0][0] - 1, places)) if layout else None


def _table(layout: Layout, header: list[str], rows: Iterator[Row]) -> Table:
    return Table(layout, header, rows if layout.published else naming_unread_columns(rows, layout))


def _headed(file: DataFile, layout: Layout, grid: Cutter, start: Lines) -> Table | None:
    widest, is_sheet = 0, file.suffix == ".xlsx"
    for line, cells in start:
        # Only narrower titles stand above a header. Below a line that is as wide, a column's name is just data.
        is_row = len(layout.required) == 1 and widest > 1 and widest >= width(cells)
        widest = max(widest, width(cells) if is_sheet or len(cells) == len(start[-1][1]) else 0)
        header = _as_names(cells)
        if not is_row and layout.names(header, file.columns):
            return _table(layout, header, grid_rows(file, grid(file), layout, line, header))
    return None


def _as_names(cells: Sequence[Any]) -> list[str]:
    return [as_text(cell)[:1000] for cell in cells]  # a line that is tried as the header may hold a huge text


def first_rows(file: DataFile) -> list[list[str]]:
    """Return the first rows past any title, with the header if there is one. JSON and Parquet files give none."""
    rows = [] if formats.records(file) else [_as_names(cells) for _, cells in _likeliest_cut(file)[1]]
    return [row[: max(map(width, rows))] for row in rows]


def _likeliest_cut(file: DataFile) -> tuple[Cutter, Lines]:
    """Return the sheet or delimiter that gives the most lines of one width, with its first lines past any title."""
    guesses = []
    for grid, start in _grids(file, raw_tabs=False):
        lines = [(line, cells) for line, cells in start if width(cells) and not is_rule(cells)]
        if file.suffix == ".xlsx":  # a sheet stores no empty cells at the end of a row
            widest = max((len(cells) for _, cells in lines), default=0)
            lines = [(line, cells + [""] * (widest - len(cells))) for line, cells in lines]
        sizes = [len(cells) for _, cells in lines]
        usual = max(sizes, key=sizes.count, default=0)
        first = next((place for place, (_, cells) in enumerate(lines) if width(cells) > 1), 0)
        guesses.append(((usual > 1, sizes.count(usual), usual), grid, lines[first:]))
    return max(guesses, key=itemgetter(0))[1:]


def _grids(file: DataFile, raw_tabs: bool) -> list[tuple[Cutter, Lines]]:
    """Return each way to cut a file into cells, by sheet or by delimiter, with the first lines that it gives."""
    cutters: list[Cutter]
    if file.suffix == ".xlsx":
        cutters = [partial(workbooks.sheet_grid, sheet=sheet) for sheet in workbooks.sheet_names(file)]
        return [(cutter, _start(cutter(file))) for cutter in cutters]
    with open_text(file) as text:  # read the start once, since it is cut with every delimiter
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
    """Whether quotation marks enclose cells between tabs. Spreadsheets write them so, and most programs do not."""

    def widths(quoted: bool) -> Counter[int]:
        lengths = (len(cells) for _, cells in formats.delimited_grid(file, "\t", quoted=quoted))
        return Counter(dropwhile(lambda length: length == 1, lengths))

    try:
        if all(len(cells) < 2 for _, cells in _start(formats.delimited_grid(head, "\t", quoted=False))):
            # A table of one column shows no delimiter. Its quotation marks are a spreadsheet's if they all pair up.
            return all(len(cells) < 2 for _, cells in formats.delimited_grid(file, "\t", quoted=True))
        raw, quoted = widths(False), widths(True)
    except InputError:
        return False
    # Read with quoting, two stray marks swallow the rows between them. Read without, a quoted line break cuts a row.
    return raw.total() == quoted.total() or len(raw) > 1


def _start(grid: Grid) -> Lines:
    lines = []
    with suppress(InputError):  # the delimiter may be wrong, and a real fault is raised when the rows are read
        for line in islice(grid, HEADER_SEARCH_LINES):
            lines.append(line)
    return lines
