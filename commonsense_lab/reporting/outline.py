"""Put a report's lines and sections in the order in which every page has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from matplotlib.figure import Figure
from pandas import DataFrame

from .cells import as_shown, heading
from .findings import Answer, Part, Section, Trouble
from .terminal import TextTable
from .terms import Term, terms_in

_OPEN = 2  # the number of sections on what went wrong that need no click
_FEWEST_FOR_CONTENTS = 8  # sections, with the settings, the checksums and the versions among them
_LETTER_WIDTH, _NUMBER_WIDTH, _TEXT_WIDTH, _CELL_PADDING = 0.62, 3, 6, 1  # in rem, as the page's style has them


@dataclass(frozen=True)
class ShownTable:
    table: DataFrame

    @cached_property
    def headings(self) -> list[str]:
        return list(map(heading, self.table.columns))

    @cached_property
    def are_numbers(self) -> list[bool]:
        return [kind.kind in "if" for kind in self.table.dtypes]

    @cached_property
    def rows(self) -> list[list[str]]:
        return as_shown(self.table).to_numpy().tolist()

    @cached_property
    def width(self) -> int:
        """Estimate generously how wide the table is, in rem. A heading wraps only between words."""
        total = 0.0
        for name, is_number in zip(self.headings, self.are_numbers, strict=True):
            longest = _LETTER_WIDTH * max(map(len, name.split()), default=0)
            total += _CELL_PADDING + max(longest, _NUMBER_WIDTH if is_number else _TEXT_WIDTH)
        return 1 + int(total)


@dataclass(frozen=True)
class ShownSection:
    section: Section
    is_open: bool = False

    @cached_property
    def table(self) -> ShownTable | None:
        return ShownTable(self.section.content) if isinstance(self.section.content, DataFrame) else None

    @cached_property
    def rest(self) -> str:
        """Say where the rows are that the page lacks, if there are any."""
        whole, count = self.section.whole, len(self.table.rows) if self.table else 0
        if whole is None or whole.rows <= count:
            return ""
        return f"This table has {count:,} of {whole.rows:,} rows. The rest are in {whole.file}."

    @cached_property
    def words(self) -> list[str]:
        """All that stands in the section, apart from its cells."""
        return [self.section.title, self.section.note, self.rest, *(self.table.headings if self.table else ())]

    @cached_property
    def terms(self) -> list[Term]:
        return terms_in(self.words)


class Outline:
    """`summary` begins with the answer."""

    def __init__(self, summary: Sequence[str], sections: Sequence[Section]) -> None:
        self.answer, *lines = (line for line in summary if not isinstance(line, TextTable))
        self.troubles = [line for line in lines if isinstance(line, Trouble)]
        self.remarks = [line for line in lines if not isinstance(line, Trouble)]
        first = next((each for each in sections if isinstance(each.content, Figure)), None)
        self.picture = ShownSection(first) if first else None
        self.parts: dict[Part, list[ShownSection]] = {part: [] for part in Part}
        for section in (each for each in sections if each is not first):
            alike = self.parts[section.part]
            alike.append(ShownSection(section, section.part is Part.WRONG and len(alike) < _OPEN))
        self.sections = [each for each in (self.picture, *chain(*self.parts.values())) if each]
        self.has_contents = len(self.sections) >= _FEWEST_FOR_CONTENTS
        self.opening_terms = terms_in([self.answer, *self.troubles, *(self.picture.words if self.picture else ())])
        self.terms = terms_in([self.answer, *lines, *(text for each in self.sections for text in each.words)])


def answer_first(summary: Sequence[str]) -> list[str]:
    """Move the first `Answer` to the front. Any other is then an ordinary line."""
    answers = [place for place, line in enumerate(summary) if isinstance(line, Answer)]
    if not answers:
        raise ValueError("A report must open with an answer. Make one line of its summary an `Answer`.")
    return [summary[answers[0]], *summary[: answers[0]], *summary[answers[0] + 1 :]]
