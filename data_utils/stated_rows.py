"""A user's facts as sentences: a text file with one on each line, a table, a list, or an audit's beliefs.csv."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from unicodedata import normalize

from .cells import TRUTH
from .columns import Columns, Layout
from .errors import InputError
from .files import DataFile, checksums
from .plain_text import is_plain_text
from .rows import Row
from .sources import Data, describe, open_source
from .tables import find_table, first_rows, lacking_columns
from .text import open_text

logger = logging.getLogger(__name__)

MAX_SENTENCE_CHARACTERS = 500
VERDICTS = ("wrong", "unsteady", "known")

_ALIASES = {
    **dict.fromkeys(("sentence", "claim", "text", "fact", "truestatement"), "statement"),
    **dict.fromkeys(("statements", "sentences", "claims", "facts"), "statement"),
    **dict.fromkeys(("labels", "holds", "istrue", "truth"), "label"),
    "falsesentence": "falsestatement",
    "negation": "denial",
    "topic": "category",
}
_OWN = Layout(("statement",), _ALIASES, ("falsestatement", "denial", "question", "answer", "category"), truth="label")
# It counts as published so that its columns of figures are not reported as unread.
_BELIEFS = replace(_OWN, one_of=(("verdict",), ("madeup",)), published=True)
_OF_AN_AUDIT = ("counterpart", "made_up", "source", "verdict")
_OF_A_STOPPED_RUN = {"unfinished", "unfinished-answers"}  # folders
_LABELS = {**TRUTH, "sense": True, "nonsense": False}
_NO_STATEMENT = re.compile(r"#(?!\d)|//|<!--|\W*$")  # a comment, a heading, a rule or a blank line
_BULLET = re.compile(r"(?:(?:[-*+>\u2013\u2014]|\(?\d{1,6}[.)]|\(?[a-z]\)|\[[ xX\d]+\])\s+|[•·◦▪‣●]\s*)+")
_INVISIBLE = re.compile(r"[\0\u200b]|\x1b\[[\d;]*m")  # padding, a space of no width, or a terminal's colour code
_QUOTED = re.compile(r'"((?:[^"]|"")*+)",?')  # as a spreadsheet saves a cell that has a comma


class StatedRow(NamedTuple):
    place: str
    holds: bool
    cells: dict[str, str]  # the statement, and whichever of false_statement, denial and so on are not empty
    is_from_audit: bool = False


def read_stated_rows(data: Data | Sequence[str], columns: Columns) -> tuple[list[StatedRow], dict[str, str]]:
    """Return the rows, and the checksums of their files. Of an audit's folder, only beliefs.csv is read."""
    if isinstance(data, list | tuple):
        if not all(isinstance(text, str) for text in data):
            raise InputError(f"A list of statements must hold only texts, but is {data!r:.80}.")
        listed = DataFile.in_memory("list", "The list of statements", ascii(list(data)).encode())
        lines = (Row(listed, "item", n, {"statement": text}) for n, text in enumerate(data, 1) if text.strip())
        return _some([_stated(row) for row in lines], listed.label), checksums([listed])
    files = open_source(data, "statements.csv", columns, prose=True)
    if beliefs := [file for file in files if file.name == "beliefs.csv"]:
        files = [file for file in beliefs if len(file.path.parts) == min(len(each.path.parts) for each in beliefs)]
    elif any(file.name == "results.json" or _OF_A_STOPPED_RUN & {*file.path.parts} for file in files):
        raise InputError(f"{describe(data)} is a run's folder with no beliefs.csv. Give that of a finished audit.")
    rows = [row for file in files for row in _some(list(_rows_of(file)), file.label)]
    return rows, checksums(files)


def _some(rows: list[StatedRow], label: str) -> list[StatedRow]:
    if not rows:
        raise InputError(f"{label} holds no statements. Give a true sentence on each line, as 'A lemon is yellow.'")
    return rows


def _rows_of(file: DataFile) -> Iterator[StatedRow]:
    if is_plain_text(file, _OWN):
        return map(_stated, _lines(file))
    if table := find_table(file, _BELIEFS, _OWN):
        return _table_rows(table.rows, table.layout is _BELIEFS)
    widths = set(map(len, first_rows(file)))
    if file.suffix == ".md" or (file.suffix in (".csv", ".tsv") and widths <= {1}):
        return map(_stated, _lines(file))
    hint = "\nIf each line is a statement, name the file .txt." * (file.suffix in (".csv", ".tsv"))
    raise InputError(f"{lacking_columns(file, [_OWN])}{hint}")


def _lines(file: DataFile) -> Iterator[Row]:
    with open_text(file) as text:
        for number, line in enumerate(text, start=1):
            line = line.removeprefix("\ufeff").strip()
            line = quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(line)) else line
            if not _NO_STATEMENT.match(line) and _OWN.our_name(line) != "statement":
                bullet = _BULLET.match(line)
                yield Row(file, "line", number, {"statement": line[bullet.end() if bullet else 0 :]})


def _table_rows(rows: Iterable[Row], is_from_audit: bool) -> Iterator[StatedRow]:
    """An empty label means true only where the others say false. Beside true ones, it may mean false or unchecked."""
    unlabelled, marks_true = [], False
    for row in rows:
        yield (stated := _stated(row, is_from_audit))
        if "label" not in row.cells or is_from_audit:  # An audit's rows were true before anyone labelled them.
            continue
        if row.text("label", ""):
            marks_true |= stated.holds
        else:
            unlabelled.append(row.place)
    if unlabelled and marks_true:
        raise InputError(
            f"{unlabelled[0]} has no label, while other rows are labelled true, so it may be false. "
            f"Label every row true or false, or delete it. {len(unlabelled):,} lack a label."
        )
    if unlabelled:
        logger.warning("%d rows have no label, and count as true. The first is %s.", len(unlabelled), unlabelled[0])


def _stated(row: Row, is_from_audit: bool = False) -> StatedRow:
    # With no question, a column named `answer` may be the label. It stays unread, so that the user is told.
    names = ["statement", "false_statement", "denial", "category", *["question", "answer"] * ("question" in row.cells)]
    cells = {}
    for name in (*names, *_OF_AN_AUDIT * is_from_audit):
        text = row.text(name.replace("_", ""), None if name == "statement" else "")
        # What is made from a statement, such as its denial, may be a little longer than it.
        if len(text) > MAX_SENTENCE_CHARACTERS * (1 if name == "statement" else 2):
            raise row.error(
                f"the {name} has {len(text):,} characters, and a fact may have {MAX_SENTENCE_CHARACTERS}. "
                "Shorten it, or give each of its sentences a line."
            )
        if text:
            cells[name] = " ".join(_INVISIBLE.sub("", normalize("NFC", text)).split())
    if cells.get("verdict", "known").lower() not in VERDICTS:
        raise row.error(
            f"the verdict {cells['verdict']!r:.40} is none of an audit's: {', '.join(VERDICTS)}. "
            "If the column says whether a statement is true, name it 'label'."
        )
    holds = not row.text("label", "") or row.truth("label", _LABELS)
    return StatedRow(row.place, holds, cells, is_from_audit)
