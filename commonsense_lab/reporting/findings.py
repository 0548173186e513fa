"""What each step of a job hands on to the results and the report.

A step says what it has found, and of which kind each finding is. The page then puts every report in one order: the
first `Answer`, the first figure, each `Trouble` with the sections of `Part.WRONG`, and then all the rest, folded.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple, Self

from matplotlib.figure import Figure
from pandas import DataFrame, concat

from ..runs.spreadsheets import as_csv

MOST_ROWS = 10_000  # A browser is slow to open a page with longer tables.


class Answer(str):
    """A line of a summary that can open a report: one plain sentence, which needs no statistics to be understood."""

    figure: str  # the part of the sentence that matters most, which the page makes stand out

    def __new__(cls, sentence: str, figure: str = "") -> Self:
        answer = super().__new__(cls, sentence)
        answer.figure = figure
        return answer


class Trouble(str):
    """A line of a summary that says what the model has wrong, or why a result cannot be trusted."""


class Part(Enum):
    """The parts of a page, in their order and with their headings."""

    WRONG = "What went wrong"
    RESULTS = "The results in full"
    METHOD = "How this was made"


class Whole(NamedTuple):
    """The table of which a section shows only some rows."""

    rows: int
    file: str


@dataclass(frozen=True)
class Section:
    name: str  # its key in `Run.tables` or `Run.figures`
    title: str
    note: str  # It defines no statistic, since the page takes each meaning from `terms.py`.
    # A table's floats are fractions of 1, and are shown as percentages. A text is shown with its line breaks.
    content: DataFrame | Figure | str
    part: Part = Part.RESULTS
    whole: Whole | None = None

    def copy(self) -> "Section":
        return replace(self, content=self.content.copy()) if isinstance(self.content, DataFrame) else self

    def cut(self, file: str, rows: int = MOST_ROWS) -> "Section":
        """Keep the first rows of a table that is stored whole in `file`."""
        assert isinstance(self.content, DataFrame)
        return replace(self, content=self.content.head(rows), whole=Whole(len(self.content), file))


def by_split(tables: Mapping[str, DataFrame]) -> DataFrame:
    """Join the tables of several splits, with the name of each row's split in a new first column."""
    return concat(tables, names=["split"]).reset_index(0).reset_index(drop=True)


def unless_empty(*sections: Section) -> list[Section]:
    """Leave out each section whose table is empty."""
    return [each for each in sections if not (isinstance(each.content, DataFrame) and each.content.empty)]


@dataclass(frozen=True)
class Findings:
    """What one step of a job adds to its summary, results.json, page and files. Findings are joined with `+`."""

    summary: list[str] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    tables: dict[str, DataFrame] = field(default_factory=dict)  # each is stored as <name>.csv

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.summary + other.summary,
            self.results | other.results,
            self.sections + other.sections,
            self.tables | other.tables,
        )

    def without_answer(self) -> "Findings":
        """Return these as a lesser part of a report, in which a second verdict would only confuse."""
        return replace(self, summary=[line for line in self.summary if not isinstance(line, Answer)])

    def files(self) -> dict[str, str]:
        """Return each table as CSV. Predictions are for the official scorers, which want no header and no escaping."""
        return {
            f"{name}.csv": table.to_csv(index=False, header=False, lineterminator="\n")
            if name.endswith("predictions")
            else as_csv(table)
            for name, table in self.tables.items()
        }
