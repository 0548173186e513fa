"""Write rows as they come, to a file or to standard output."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from data_utils.columns import listing
from data_utils.errors import InputError
from data_utils.storage import atomic

from ..runs.spreadsheets import csv_cell

FORMATS = ("csv", "tsv", "jsonl", "txt")
Rows = Iterable[Mapping[str, Any]]


def output_format(output: Path | None, asked: str | None, sources: Iterable[Path], overwrite: bool) -> str:
    """Refuse, before the model loads, an output that cannot be written or that would replace something."""
    if output is None:
        return asked or "csv"
    if (named := output.suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"--output must end in one of .{', .'.join(FORMATS)}, which {output.name!r} does not.")
    if asked not in (None, named):
        raise InputError(f"{output} is not named as a .{asked} file. Leave out --format, which is for printing.")
    if output.is_dir() or output.resolve() in map(Path.resolve, sources):
        raise InputError(f"{output} is a folder, or the file that is read. Choose another --output.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another --output, or add --overwrite.")
    return named


def write_rows(rows: Rows, columns: Sequence[str], own_columns: Sequence[str], output: Path | None, kind: str) -> None:
    """Write `output` whole or not at all. If it is None, print the rows."""
    if kind == "txt" and len(own_columns) > 1:
        raise InputError(f"Plain text has one column, and your rows have {listing(own_columns)}. Write csv or jsonl.")
    header = own_columns if kind == "txt" else columns
    rows = rows if kind == "jsonl" else _fitting(rows, set(columns))
    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # The locale's own may lack some characters of a user's text.
        _write(_flushed(rows), header, sys.stdout, kind)
        return
    with atomic(output) as staged, staged.open("w", encoding="utf-8", newline="") as file:
        _write(rows, header, file, kind)


def _fitting(rows: Rows, columns: set[str]) -> Iterator[Mapping[str, Any]]:
    for row in rows:
        if new := row.keys() - columns:
            raise InputError(f"A record has {min(new)!r}, and the first has not. Give --output a .jsonl file.")
        yield row


def _flushed(rows: Rows) -> Iterator[Mapping[str, Any]]:
    """The next program in a pipeline gets each row before we wait for more input."""
    for row in rows:
        yield row
        sys.stdout.flush()


def _write(rows: Rows, header: Sequence[str], file: IO[str], kind: str) -> None:
    if kind == "jsonl":
        file.writelines(json.dumps(row, default=str) + "\n" for row in rows)
    elif kind == "txt":
        file.writelines(" ".join(str(row.get(header[0]) or "").splitlines()) + "\n" for row in rows)
    else:
        writer = csv.writer(file, delimiter="," if kind == "csv" else "\t", lineterminator="\n")
        writer.writerow(map(csv_cell, header))
        for row in rows:
            writer.writerow(csv_cell(_as_cell(row.get(name))) for name in header)


def _as_cell(value: Any) -> Any:
    return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else value
