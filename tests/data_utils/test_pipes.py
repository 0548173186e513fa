"""A pipe gives the rows that the same bytes give as a file, and gives them before it ends."""

import gzip
import json
import os
import sys
import threading
from contextlib import suppress
from itertools import islice

import pytest

from commonsense_lab import InputError
from data_utils.columns import Columns
from data_utils.pipes import with_pauses
from data_utils.statements import labelled_statements, statement_rows

# There are more bytes than a pipe holds, so that most are read after the format has been told.
TEXTS = [f"Caf\u00e9 {number} serves tea, and {'very ' * 100}good cake." for number in range(300)]
LAYOUTS = {
    "lines": "\n".join(TEXTS),
    "csv": "\ufeffid;Claim\r\n" + "".join(f'{n};"{text}\n""Yes"""\r\n' for n, text in enumerate(TEXTS)),
    "tsv": "id\tstatement\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(TEXTS)),
    "jsonl": "".join(json.dumps({"text": text, "tags": [n]}) + "\n" for n, text in enumerate(TEXTS)),
}


@pytest.fixture
def piped(tmp_path):
    def pipe(content):
        os.mkfifo(path := tmp_path / "pipe")

        def write():
            with suppress(BrokenPipeError):
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

        threading.Thread(target=write, daemon=True).start()
        return path

    return pipe


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_pipe_gives_the_rows_of_a_file(layout, piped, tmp_path):
    (file := tmp_path / "rows.txt").write_bytes(LAYOUTS[layout].encode())
    rows = list(statement_rows(piped(LAYOUTS[layout])))
    assert rows == list(statement_rows(file)) and [row.statement.partition("\n")[0] for row in rows] == TEXTS


def test_one_line_without_its_line_break_is_read(piped):
    assert [row.statement for row in statement_rows(piped("Owls fly."))] == ["Owls fly."]


def test_labelled_rows_may_come_from_a_pipe(piped):
    content = "statement\tlabel\n" + "".join(f"{text}\t{n % 2}\n" for n, text in enumerate(TEXTS))
    assert labelled_statements(piped(content), Columns()) == (TEXTS, [False, True] * 150)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no statements"),
        (gzip.compress(b"Owls fly.\n"), "give the file's name"),
        ("Owls fly.\n".encode("utf-16"), "must be UTF-8"),
        (json.dumps([{"statement": "Owls fly."}], indent=2), "a JSON object on each line"),
        (LAYOUTS["jsonl"] + '{"text": "Owls', "line 301: not one whole value"),
        (LAYOUTS["tsv"] + "1\tone\ttoo many\n", "line 302: 3 cells"),
        (LAYOUTS["lines"].encode() + b"\nCaf\xe9s are shops.\n", "Save it as UTF-8"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_however_late_it_comes(content, message, piped):
    with pytest.raises(InputError, match=message):
        list(with_pauses(statement_rows(piped(content)), 10))


def test_rows_are_handed_on_while_standard_input_is_still_open(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as standard_input, open(writing, "wb", buffering=0) as source:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", standard_input)
        source.write(b"Owls fly.\n" * 30 + b"Vans ")
        rows = with_pauses(statement_rows("-"), 100)
        assert [row.statement for row in islice(filter(None, rows), 30)] == ["Owls fly."] * 30
        assert next(rows) is None
        source.write(b"roll.\n")
        source.close()
        assert [row.statement for row in rows if row] == ["Vans roll."]
