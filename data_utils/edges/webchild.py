"""WebChild (Tandon et al. 2017): its part-whole, property, comparative, spatial and activity files."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from ..columns import Layout
from ..files import DataFile
from ..rows import Row
from ..tables import read_table
from .triples import ALIASES, COLUMNS, Edge

_PROPERTY_COLUMNS = "xdisambi attr ydisambi x y freq numsources numpatterns source score higherattr"
_PROPERTY = Layout(("x", "attr", "y"), positional=tuple(_PROPERTY_COLUMNS.split()), raw_tabs=True, published=True)
_SPATIAL = Layout(("word", "location"), {"locationword": "location"}, raw_tabs=True, published=True)
_ACTIVITY = Layout(
    COLUMNS,
    {"action": "head", "activity": "head", "attribute": "relation", "value": "tail", **ALIASES},
    positional=(*COLUMNS, "score"),
    raw_tabs=True,
    published=True,
)
_LAYOUTS = (
    _PROPERTY,
    Layout(COLUMNS, {"toword": "head", "fromword": "tail"}, raw_tabs=True, published=True),  # the whole, and its part
    Layout(COLUMNS, {"x": "head", "r": "relation", "y": "tail"}, raw_tabs=True, published=True),  # comparative
    _SPATIAL,
    _ACTIVITY,
)
_ROWS_TO_TELL_BY = 200
_SENSE = re.compile(r"#[a-z](#\d+)?\b")


def read_webchild(file: DataFile) -> Iterator[Edge]:
    table = read_table(file, *_LAYOUTS)
    first = list(islice(table.rows, _ROWS_TO_TELL_BY))
    is_guessed = not table.header and table.layout is _ACTIVITY
    if is_guessed and first and not re.search(r"\d", first[0].text("score", "")):
        raise first[0].error("this looks like a header, but not WebChild's. Name the columns head, relation and tail.")
    # Without a header, spatial and activity files look alike. Only the first has counts in its third column.
    is_spatial = is_guessed and all(re.search(r"\d", _words(row, "tail")) for row in first)
    for row in chain(first, table.rows):
        if table.layout is _PROPERTY:
            named = (name for column in ("attr", "higherattr") if (name := _words(row, column, "-")) != "-")
            yield _words(row, "x"), next(named, "hasProperty"), _words(row, "y")
        elif table.layout is _SPATIAL:
            yield _words(row, "word"), "hasLocation", _words(row, "location")
        elif is_spatial:
            yield _words(row, "head"), "hasLocation", _words(row, "relation")
        else:
            yield _words(row, "head"), _words(row, "relation"), _words(row, "tail")


def _words(row: Row, column: str, default: str | None = None) -> str:
    """`climb#v#1;mountain#n#1` is "climb mountain"."""
    return _SENSE.sub("", row.text(column, default)).replace(";", " ")
