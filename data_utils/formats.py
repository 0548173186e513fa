"""The containers that a table comes in: delimited text, workbooks, JSON and Parquet. `tables.py` gives them meaning."""

import codecs
import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow
from pyarrow import parquet

from .errors import InputError
from .files import DataFile, check_zip
from .limits import MAX_CELL_CHARACTERS, MAX_PARQUET_ROWS, check_unpacked

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet"})
DELIMITERS = ("\t", ",", ";", "|")
_JSON_CHUNK = 1 << 16
_NOT_SPACE = re.compile(r"\S")

Grid = Iterator[tuple[int, list[Any]]]  # line number, cells
Records = Iterator[tuple[int, Any]]  # line or record number, parsed value


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("as_cp1252", _as_cp1252)


@contextmanager
def open_text(file: DataFile, *, by_lines: bool = True) -> Iterator[IO[str]]:
    """UTF-8 or UTF-16, with or without a BOM. Bytes that are not UTF-8 are read as Windows' cp1252."""
    with file.open(by_lines=by_lines) as stream:
        start = stream.read(4)
        stream.seek(0)
        encoding, errors = "utf-8-sig", "as_cp1252"
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding, errors = "utf-16", "strict"
        elif 0 in start[:2]:
            encoding, errors = ("utf-16-be" if start[0] == 0 else "utf-16-le"), "strict"
        try:
            yield io.TextIOWrapper(stream, encoding=encoding, errors=errors)
        except UnicodeError as error:
            raise InputError(f"{file.label} is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8.") from error


def whole_text(file: DataFile) -> str:
    file.check_document_size()
    with open_text(file, by_lines=False) as text:
        return text.read()


def records(file: DataFile) -> Records | None:
    """The values of a Parquet, JSON or JSON Lines file. None for any other file."""
    if file.suffix == ".xlsx":
        return None
    with file.open() as stream:
        if stream.read(4) == b"PAR1":
            return _parquet_records(file)
    with open_text(file) as text:
        start = "".join(text.read(256).split())
    is_json = start.startswith(('{"', '[{"')) or file.suffix in (".json", ".jsonl", ".ndjson")
    return _json_records(file) if is_json else None


def _parquet_records(file: DataFile) -> Records:
    with file.open() as stream:
        try:
            table = parquet.ParquetFile(stream)
            if table.metadata.num_rows > MAX_PARQUET_ROWS:
                raise InputError(f"{file.label} has over {MAX_PARQUET_ROWS:,} rows. Give a part of it.")
            unpacked = sum(table.metadata.row_group(number).total_byte_size for number in range(table.num_row_groups))
            check_unpacked(file.label, unpacked, stream.seek(0, io.SEEK_END))
            batches = table.iter_batches(1000)
            yield from enumerate((record for batch in batches for record in batch.to_pylist()), start=1)
        except pyarrow.ArrowException as error:
            raise InputError(f"{file.label} is not a whole Parquet file: {error}") from error


def _json_records(file: DataFile) -> Records:
    file.check_document_size()
    for line, value in _json_values(file):
        yield from enumerate(value, start=1) if isinstance(value, list) else [(line, value)]


def _json_values(file: DataFile) -> Records:
    """Each with the line that it starts in. Whole lines are read as they are needed: no token of JSON spans two."""
    decoder, content, position, line = json.JSONDecoder(), "", 0, 1
    with open_text(file, by_lines=False) as text:
        while more := "".join(text.readlines(max(_JSON_CHUNK, len(content) - position))):
            content, position, unfinished = content[position:] + more, 0, None
            while found := _NOT_SPACE.search(content, position):
                line, position = line + content.count("\n", position, found.start()), found.start()
                try:
                    value, end = decoder.raw_decode(content, position)
                except json.JSONDecodeError as error:
                    place = line + content.count("\n", position, error.pos)
                    unfinished = InputError(f"{file.label}, line {place}: not valid JSON ({error.msg}).")
                    if error.pos < len(content):
                        raise unfinished from error
                    break
                except (RecursionError, ValueError) as error:
                    raise InputError(
                        f"{file.label}, line {line}: the JSON is nested too deeply, or a number is too long."
                    ) from error
                yield line, value
                line, position = line + content.count("\n", position, end), end
    if content and unfinished:
        raise unfinished


def sheet_names(file: DataFile) -> list[str]:
    with _workbook(file) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


def sheet_grid(file: DataFile, sheet: str) -> Grid:
    with _workbook(file) as workbook:
        for number, cells in enumerate(workbook[sheet].iter_rows(values_only=True), start=1):
            yield number, list(cells)


@contextmanager
def _workbook(file: DataFile) -> Iterator[Any]:
    import openpyxl  # slow to import, and seldom needed

    with file.open() as stream:
        try:
            check_zip(file.label, zipfile.ZipFile(stream))
            yield openpyxl.load_workbook(stream, read_only=True, data_only=True)
        except InputError:
            raise
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:  # the last two are its XML's
            raise InputError(f"{file.label} is not an .xlsx workbook. Save it again, or as CSV.") from error


def delimited_grid(file: DataFile, delimiter: str, *, quoted: bool) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    with open_text(file) as text:
        reader = csv.reader(text, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                if line > 1 or not "".join(cells).startswith("sep="):  # a hint for Excel
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{file.label}, line {line}: {error}. The file is cut off, or a quotation mark stands alone: "
                'put such a cell in quotation marks, and write each one inside it as "".'
            ) from error
