"""A user's own table of head, relation and tail."""

from collections.abc import Iterator

from ..errors import InputError
from ..files import DataFile
from ..tables import Layout, column_key, read_table

Edge = tuple[str, str, str]

COLUMNS = ("head", "relation", "tail")
ALIASES = {
    **dict.fromkeys(("start", "subject", "source"), "head"),
    **dict.fromkeys(("rel", "predicate"), "relation"),
    **dict.fromkeys(("end", "object", "target"), "tail"),
}
_LAYOUTS = [Layout(COLUMNS, ALIASES, positional=columns) for columns in (COLUMNS, (*COLUMNS, "weight"))]


def read_triples(file: DataFile) -> Iterator[Edge]:
    table = read_table(file, *_LAYOUTS)
    distinct: list[set[str]] = [set(), set(), set()]
    for number, row in enumerate(table.rows):
        head, relation, tail = edge = row.text("head"), row.text("relation"), row.text("tail")
        if tail.startswith("/c/"):
            raise row.error(f"{tail!r} is a node of ConceptNet. For this file, use conceptnet=PATH.")
        if not table.header:
            if number == 0 and "relation" in map(column_key, edge):
                raise row.error("this looks like a header. Name its columns head, relation and tail.")
            for seen, text in zip(distinct, edge, strict=True):
                seen.add(text)
        yield head, relation, tail
    heads, relations, tails = map(len, distinct)
    if relations > max(50, 5 * min(heads, tails)):
        raise InputError(
            f"{file.label} has {relations:,} different relations, so its columns seem not to be head, relation, tail. "
            "Add a header that names them."
        )
