"""ComVE's subtask C: a statement that is against common sense, with any number of reasons why."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from datasets import Features, List, Value

from .cells import as_text, plain_id
from .columns import Layout
from .errors import InputError
from .files import DataFile
from .limits import check_text
from .rows import Row
from .tables import read_table

FEATURES = Features(id=Value("string"), statement=Value("string"), references=List(Value("string")))

_REASON = re.compile(r"(right)?reason\d*|reference\d+")
_OF_A_REASON = dict.fromkeys(("reference", "explanation"), "reason")
_OPTIONAL = ("id", "reason", "reason#", "reference#", "references")
LAYOUTS = (
    # The organisers' train.csv, dev.csv and test.csv, which hold all three subtasks.
    Layout(("incorrectstatement", "rightreason1"), optional=("rightreason#",), published=True),
    Layout(
        ("statement",), {**dict.fromkeys(("falsesent", "sentence", "text"), "statement"), **_OF_A_REASON}, _OPTIONAL
    ),
)
_OFFICIAL_ANSWERS = Layout(("id", "reason1"), _OF_A_REASON, _OPTIONAL, ("id", "reason1", "reason2", "reason3"))
_ANSWERS = (
    _OFFICIAL_ANSWERS,
    *(replace(_OFFICIAL_ANSWERS, positional=_OFFICIAL_ANSWERS.positional[:width]) for width in (3, 2)),
    *(Layout(("id", name), _OF_A_REASON, _OPTIONAL) for name in ("reason", "reference1", "references")),
)


def reason_items(answered: Mapping[DataFile, DataFile | None]) -> Iterator[dict[str, Any]]:
    """The items of one split. Each file of statements may have a file of answers."""
    seen: set[str] = set()
    for file, answer_file in answered.items():
        answers, unanswered = _answers(answer_file) if answer_file else {}, []
        for row in read_table(file, *LAYOUTS).rows:
            item_id = row.text("id") if "id" in row.cells else str(len(seen))
            if item_id in seen:
                raise row.error(f"the id {item_id!r} stands twice. Give each item its own.")
            seen.add(item_id)
            statement, references = _statement(row), _references(row)
            if answer := answers.pop(plain_id(item_id), None):
                if references and references != answer[1]:
                    raise answer[0].error(f"the answer to {item_id!r} differs from that in {file.label}. Correct one.")
                references = answer[1]
            elif answer_file:
                unanswered.append(item_id)
            yield {"id": item_id, "statement": statement, "references": references}
        for row, _ in answers.values():
            raise row.error(f"the id {row.text('id')!r} is not in {file.label}. Each item takes one answer.")
        if answer_file and unanswered:
            raise InputError(
                f"{answer_file.label} lacks answers to {len(unanswered)} items of {file.label}, "
                f"first to the id {unanswered[0]!r}. Is it cut off?"
            )


def _answers(file: DataFile) -> dict[str, tuple[Row, list[str]]]:
    answers: dict[str, tuple[Row, list[str]]] = {}
    for row in read_table(file, *_ANSWERS).rows:
        if (key := plain_id(row.text("id"))) in answers:
            raise row.error(f"the id {row.text('id')!r} is answered twice. Put all of its reasons into one row.")
        answers[key] = row, _references(row)
    return answers


def _statement(row: Row) -> str:
    if {"optiona", "option1", "options", "reasons"} & row.cells.keys():
        raise row.error(
            "this looks like a table of subtask B, in which most reasons are wrong. Add --subtask b. If all of them "
            "are right, name their columns reason1, reason2 and so on, or name their list `references`."
        )
    return row.text("incorrectstatement" if "incorrectstatement" in row.cells else "statement")


def _references(row: Row) -> list[str]:
    """Empty ones are left out, as the official scorer leaves them out."""
    by_number = sorted(filter(_REASON.fullmatch, row.cells), key=lambda name: (len(name), name))
    texts = [row.text(name, "") for name in by_number]
    for cell in row.listed("references") if "references" in row.cells else ():
        if isinstance(cell, list | dict):
            raise row.error(f"'references' must list texts, but holds {cell!r:.80}.")
        texts.append(check_text(as_text(cell), lambda: row.place))
    return list(filter(None, texts))
