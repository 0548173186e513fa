"""Statements to score, each with all the cells of its row: from a table, or from plain text with one on each line."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple

from .columns import ColumnNames, Columns, Layout, checked
from .errors import InputError
from .files import DataFile
from .formats import records
from .pipes import Pipe, is_pipe
from .plain_text import is_plain_text
from .rows import NO_LABEL, Row
from .sources import Data, describe, open_source
from .table_rows import record_rows
from .tables import find_table, lacking_columns
from .text import check_characters, open_text

logger = logging.getLogger(__name__)

# It counts as published so that no column is reported as unread: all of them are copied to the output.
_LAYOUT = Layout(("statement",), dict.fromkeys(("sentence", "claim", "text"), "statement"), published=True)
_LABELLED = replace(
    _LAYOUT,
    required=("statement", "label"),
    aliases={**_LAYOUT.aliases, **dict.fromkeys(("labels", "istrue", "truth"), "label")},
)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')  # as a spreadsheet saves one that has a comma


class StatementRow(NamedTuple):
    statement: str  # empty if the row has none
    cells: dict[str, Any]  # by the file's names for its columns


def statement_rows(data: Data | Sequence[str], columns: ColumnNames = None) -> Iterator[StatementRow]:
    """The first row is read at once, so that a file of the wrong kind is refused before a model loads."""
    if isinstance(data, list | tuple):
        if not all(isinstance(text, str) for text in data):
            raise InputError(f"A list of statements must hold only texts, but is {data!r:.80}.")
        check_characters(list(data), lambda: "The list of statements")
        return (StatementRow(text.strip(), {"statement": text}) for text in data)
    with checked(columns) as names:
        file, pipe = _opened(data, names)
        if is_plain_text(file, _LAYOUT):
            rows = _lines(file)
        else:
            rows = (StatementRow(row.text("statement", ""), _cells(row)) for row in _table_rows(file, pipe, _LAYOUT))
        if pipe:
            pipe.flow()
        if (first := next(rows, None)) is None:
            raise InputError(f"{file.label} holds no statements.")
    return chain([first], rows)


def labelled_statements(data: Data, columns: Columns) -> tuple[list[str], list[bool]]:
    """Return the statements of a table that have a label, and whether each is true."""
    file, pipe = _opened(data, columns)
    rows = _table_rows(file, pipe, _LABELLED)
    if pipe:
        pipe.flow()
    texts, truths, unlabelled = [], [], list[Row]()
    for row in rows:
        if (label := row.verdict("label")) == NO_LABEL:
            unlabelled.append(row)
        else:
            texts.append(row.text("statement"))
            truths.append(bool(label))
    if unlabelled:
        logger.warning(
            "%d rows have no label, and are left out. The first is %s.", len(unlabelled), unlabelled[0].place
        )
    if all(truths) or not any(truths):
        raise InputError(
            f"{file.label} has {sum(truths)} true statements and {truths.count(False)} false ones. Label some of each."
        )
    return texts, truths


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, or else the first of `name_2`, `name_3` and so on that is free."""
    return next(each for each in chain([name], (f"{name}_{n}" for n in count(2))) if each not in taken)


def _opened(data: Data, columns: Columns) -> tuple[DataFile, Pipe | None]:
    if is_pipe(data):
        pipe = Pipe(data, columns)
        return pipe.file, pipe
    file, *others = open_source(data, None, columns)
    if others:
        raise InputError(f"{describe(data)} holds {len(others) + 1} files. Give one of them.")
    return file, None


def _lines(file: DataFile) -> Iterator[StatementRow]:
    with open_text(file) as text:
        statements, is_headed = filter(None, (line.strip().removeprefix("\ufeff") for line in text)), False
        for number, statement in enumerate(statements):
            if not number and _LAYOUT.names([statement], file.columns):  # the header of a single column
                is_headed = True
                continue
            quoted = _QUOTED_CELL.fullmatch(statement) if is_headed else None
            own = quoted[1].replace('""', '"') if quoted else statement
            yield StatementRow(own, {"statement": own})


def _table_rows(file: DataFile, pipe: Pipe | None, layout: Layout) -> Iterator[Row]:
    """The rows of a pipe are not begun yet, so that they can be read once it flows."""
    if (table := find_table(file, layout)) is None:
        may_be_lines = layout is _LAYOUT and file.suffix in (".csv", ".tsv", ".tab", ".dat")
        hint = "\nIf each line is a statement, name the file .txt." * may_be_lines
        raise InputError(f"{lacking_columns(file, [layout])}{hint}")
    return record_rows(file, pipe.json_lines(), layout) if pipe and records(file) is not None else table.rows


def _cells(row: Row) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name in row.cells:
        cells[unused_name(check_characters(row.spelling(name), lambda: row.place), cells)] = row.cell(name)
    return cells
