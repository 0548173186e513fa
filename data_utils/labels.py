"""Labels that name one of several candidates: letters from A, or numbers from 0 or from 1."""

import re
import string
from dataclasses import dataclass, field

from .errors import InputError
from .rows import NO_LABEL, Row, is_letter, whole_number

# So many labels without a 0 are no accident.
_SUSPICIOUS_COUNT = 20
_NUMBERED = re.compile(r"(?:sent|answer|option|choice|ending)(\d+)")


@dataclass
class Labels:
    """Reads those of one source. Without a `base` numbers count from 0, unless that is in doubt."""

    base: int | None = None
    _seen: set[int] = field(default_factory=set)
    _count: int = 0
    _first: Row | None = None
    _has_texts: bool = False
    _letter_or_text: Row | None = None

    def __post_init__(self) -> None:
        if self.base not in (None, 0, 1):
            raise InputError(f"Labels count from 0 or from 1, not from {self.base!r}.")

    def read(self, row: Row, choices: int, column: str = "label") -> int:
        text, base = row.text(column, ""), self.base or 0
        number = whole_number(text)
        if not text or number == NO_LABEL:
            return NO_LABEL
        if number is not None:
            self._seen.add(number)
            self._count, self._first = self._count + 1, self._first or row
        index = (
            string.ascii_lowercase.index(text.lower()) if is_letter(text) else None if number is None else number - base
        )
        if index is None or not 0 <= index < choices:
            hint = " If the labels count from 1, add --label_base 1." * (number == choices and 0 not in self._seen)
            raise row.error(
                f"the label {text!r} names none of its {choices} candidates. "
                f"Write a number from {base} to {choices - 1 + base}, or a letter counted from A.{hint}"
            )
        return index

    def read_answer(self, row: Row, answers: list[str]) -> int:
        """A column named `answer` may hold a letter, as in RACE, an index, or the answer's own text."""
        if (text := row.text("answer", "")) not in answers:
            return self.read(row, len(answers), "answer")
        others = set(range(len(answers))) - {answers.index(text)}
        if whole_number(text) in others:
            raise row.error(
                f"the answer {text!r} may be a text or an index. Give its letter, or name the column 'label'."
            )
        if is_letter(text) and (as_letter := string.ascii_lowercase.index(text.lower())) in others:
            self._letter_or_text = row
            return as_letter
        self._has_texts |= not is_letter(text)
        return answers.index(text)

    def check(self) -> None:
        """Call this once all are read."""
        if self._has_texts and self._letter_or_text:
            raise self._letter_or_text.error(
                "the answer may be a text or a letter, since other rows give texts. Give every answer as a letter."
            )
        if self.base is not None or self._first is None or 0 in self._seen:
            return
        columns = [int(found[1]) for name in self._first.cells if (found := _NUMBERED.fullmatch(name))]
        if min(columns) > 0 if columns else self._count >= _SUSPICIOUS_COUNT:
            raise self._first.error(
                f"the labels are {', '.join(map(str, sorted(self._seen)))} and never 0, so they may count from 0 or "
                "from 1. Add --label_base 0 or --label_base 1."
            )
