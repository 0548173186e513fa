"""Turn cells and records into rows, once the header is known. A row that does not fit is refused."""

import logging
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from .cells import Unreadable, as_text
from .columns import Header, Layout, column_key, listing
from .errors import InputError
from .files import DataFile
from .formats import Grid, Records
from .rows import Row
from .text import open_text

logger = logging.getLogger(__name__)

_RULE = re.compile(r"[\s|:+]*+[-=][-=\s|:+]*+|```\w*")  # Markdown's line under a header, or around a block
_LONGEST_NAME = 200


def width(cells: Sequence[Any]) -> int:
    """Count the cells, leaving out empty ones at the end."""
    count = len(cells)
    while count and not as_text(cells[count - 1]):
        count -= 1
    return count


def is_rule(cells: Sequence[Any]) -> bool:
    """Whether the line only draws a table's border."""
    return all(isinstance(cell, str) and (not cell.strip() or _RULE.fullmatch(cell)) for cell in cells) and (
        len(cells) > 1 or len(cells[0].strip()) > 2
    )


def grid_rows(file: DataFile, grid: Grid, layout: Layout, first_line: int, spellings: Sequence[str]) -> Iterator[Row]:
    """`spellings` is the header as the file has it, and is empty if the layout gives the columns' order."""
    names = layout.names(spellings, file.columns) if spellings else layout.positional
    assert names
    header, unit = _header(file, layout, names, spellings), "row" if file.suffix == ".xlsx" else "line"
    repeated, filler, keys = _repeated(names), [""] * len(names), [column_key(name) for name in spellings]
    is_barred = bool(spellings) and not spellings[0] and not spellings[-1]  # Markdown's rows end with a bar
    needed = len(names) if is_barred or not spellings else width(spellings)
    lengths: Counter[int] = Counter()
    row, length = None, needed
    above: dict[tuple[int, str], int] = {}  # the line of each column's text, in full lines above the header
    for line, cells in grid:
        if not (filled := width(cells)) or is_rule(cells):
            continue
        if line < first_line:
            if filled == needed > 1:
                above |= {(place, text): line for place, text in enumerate(map(as_text, cells)) if text}
            if filled >= needed > 2:
                logger.warning(
                    "%s, %s %d is taken for a title, since it stands above the header.", file.label, unit, line
                )
            continue
        if not spellings and isinstance(cells[0], str):
            cells[0] = cells[0].removeprefix("\ufeff")  # the byte order mark of a second file, joined to the first
        row = Row(file, unit, line, dict(zip(names, chain(cells, filler), strict=False), **repeated), header)
        length = len(cells) if unit == "line" else needed  # a sheet stores no empty cells at the end of a row
        if spellings and (line == first_line or _repeats_header(row, cells, spellings, keys)):
            continue
        # Sorting a whole sheet moves its header down. Unlike a title, a row shares labels or names with other rows.
        if above and (shared := above.keys() & enumerate(map(as_text, cells))):
            raise InputError(
                f"{file.label}, {unit} {above[min(shared)]} looks like a row of data, but stands above the header in "
                f"{unit} {first_line}. Move the header to the top. If that is a title, delete it."
            )
        if filled > len(names):
            cure = "Put quotation marks around text with commas." if unit == "line" else "Name its column, or clear it."
            raise row.error(f"{filled} cells under {len(names)} columns. {cure}")
        yield row  # before the check, since the reader's own error can name the missing cell
        if length < needed and not _may_end_early(layout, names, length):
            raise _too_short(row, length, needed)
        lengths[length] += 1
    # Even where rows may end early, a last row that is unlike the others and has no line break was cut off.
    if row and length < needed and lengths[length] == 1 and not _ends_with_line_break(file):
        raise _too_short(row, length, needed)


def _repeats_header(row: Row, cells: Sequence[Any], spellings: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether the row is the header again, perhaps after a byte order mark, as where files were joined."""
    first = as_text(cells[0])
    if len(keys) == 1:
        return first.removeprefix("\ufeff").strip('"') == spellings[0]
    if len(first) > _LONGEST_NAME or column_key(first) not in keys:
        return False
    own, named = ([key for key in each if key] for each in ((column_key(as_text(cell)) for cell in cells), keys))
    if own != named and sorted(own) == sorted(named):
        raise row.error(
            "this is the header again, with its columns in another order. Give the parts as separate files."
        )
    return own == named


def _may_end_early(layout: Layout, names: Sequence[str], length: int) -> bool:
    """Whether a row of this length has plainly left out only cells that are not needed."""
    if layout.published and layout.raw_tabs:  # publishers leave out empty cells at the end of a row
        return True
    # An item with fewer candidates than there are columns for them would move its later cells into those columns.
    may_have_moved = sum(map(layout.is_candidate, names)) > 2
    return not may_have_moved and not any(layout.reads(name) for name in names[length:] if name != "category")


def _ends_with_line_break(file: DataFile) -> bool:
    with open_text(file) as text:
        return deque(text, maxlen=1)[0].endswith("\n")


def _too_short(row: Row, count: int, needed: int) -> Exception:
    return row.error(
        f"{count} cells under {needed} columns, so it is unclear which are missing. If the file is cut off, fetch it "
        "again. Otherwise keep the delimiter of each empty cell, as in a,b,,c, or remove the line."
    )


def record_rows(file: DataFile, records: Records, layout: Layout) -> Iterator[Row]:
    known: dict[tuple[str, ...], tuple[list[str], Header]] = {}
    for number, record in records:
        keys = tuple(record) if isinstance(record, dict) else ()
        if keys not in known:
            if not (names := layout.names(keys, file.columns)):
                found = f", but has {listing(keys)}" * bool(keys)
                problem = f"it must be an object with {', '.join(layout.required)}{found}."
                raise Row(file, "record", number, {}).error(problem)
            known[keys] = names, _header(file, layout, names, keys)
        names, header = known[keys]
        yield Row(file, "record", number, dict(zip(names, record.values(), strict=True), **_repeated(names)), header)


def _header(file: DataFile, layout: Layout, names: Sequence[str], spellings: Sequence[str]) -> Header:
    header = Header(dict(zip(names, spellings or names, strict=True)), is_guessed=not spellings)
    if spellings:
        file.columns.note(layout, header, spellings)
    return header


def _repeated(names: Sequence[str]) -> dict[str, Unreadable]:
    twice = (name for name in names if names.count(name) > 1)
    return {name: Unreadable(f"two columns are named {name!r}. Remove one.") for name in twice}
