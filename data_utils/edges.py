"""Readers of knowledge graphs. Each streams `(head, relation, tail)` in plain words."""

from collections.abc import Callable, Iterator

from .errors import InputError
from .files import DataFile
from .formats import TABLE_SUFFIXES
from .sources import Data, describe, open_source
from .tables import Layout, column_key, read_table

Edge = tuple[str, str, str]

_NAMES = {
    **dict.fromkeys(("start", "subject", "source"), "head"),
    **dict.fromkeys(("rel", "predicate"), "relation"),
    **dict.fromkeys(("end", "object", "target"), "tail"),
}
_COLUMNS = ("head", "relation", "tail")
_TRIPLES = [Layout(_COLUMNS, _NAMES, positional=columns) for columns in (_COLUMNS, (*_COLUMNS, "weight"))]
_CONCEPTNET = [
    Layout(_COLUMNS, _NAMES, positional=columns, raw_tabs=True)
    for columns in (
        ("uri", "relation", "head", "tail", "details"),  # the official dump
        ("relation", "head", "tail", "weight"),
        ("relation", "head", "tail"),
    )
]


def graph_files(data: Data) -> list[DataFile]:
    files = open_source(data, sample="graph.csv")
    if len(files) > 1 and not (files := [file for file in files if file.suffix in TABLE_SUFFIXES]):
        raise InputError(f"{describe(data)} holds no table of edges.")
    return files


def read_triples(file: DataFile) -> Iterator[Edge]:
    table = read_table(file, *_TRIPLES)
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


def read_conceptnet(file: DataFile) -> Iterator[Edge]:
    """The edges from English to English, in the official dump or in a plain edge list."""
    for row in read_table(file, *_CONCEPTNET).rows:
        relation = row.text("relation").removeprefix("/r/")
        if " " in relation or (not relation[:1].isupper() and not relation.startswith("dbpedia/")):
            raise row.error(
                f"{relation!r} is not a ConceptNet relation, which comes first in an edge list. "
                "For a table of head, relation, tail, use triples=PATH."
            )
        if (head := _english(row.text("head"))) and (tail := _english(row.text("tail"))):
            yield head, relation, tail


def _english(node: str) -> str | None:
    """`/c/en/ice_cream/n` is "ice cream". Other languages and links to the web are nothing."""
    if node.startswith("/c/en/"):
        return node.split("/")[3].replace("_", " ")
    return None if node.startswith(("/c/", "http://", "https://")) else node


READERS: dict[str, Callable[[DataFile], Iterator[Edge]]] = {"conceptnet": read_conceptnet, "triples": read_triples}
