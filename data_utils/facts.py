"""Facts to teach, in their source's own words: from a graph, from norms, or from a user's triples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from unicodedata import normalize

from .columns import Columns
from .edges import READERS, graph_files
from .edges.atomic import read_events
from .edges.triples import read_claims
from .files import DataFile, checksums
from .limits import MAX_NAME_CHARACTERS, check_text
from .norms import read_norms
from .sources import Data, describe
from .spool import recorded_checksums

KINDS = (*READERS, "norms")
NORM = "(norm)"  # the relation of an object to one of its attributes


class Claim(NamedTuple):
    head: str
    relation: str
    tail: str
    holds: bool = True


@dataclass(frozen=True)
class FactSource:
    kind: str
    name: str
    claims: Iterator[Claim]
    checksums: dict[str, str]

    @property
    def is_published(self) -> bool:
        """A published graph is large and has its faults, so it is sifted. A user's table is taken at its word."""
        return self.kind not in ("triples", "norms")


def open_facts(kind: str, data: Data, columns: Columns) -> FactSource:
    if kind == "norms":
        norms, _ = read_norms(data, columns)
        claims = (Claim(row["noun"], NORM, row["phrase"], row["label"]) for row in norms)
        return FactSource(kind, describe(data), claims, recorded_checksums(norms))
    files = graph_files(data, columns)
    # The readers for an index drop ATOMIC's PersonX, and the rows that a user has marked as false.
    read: Callable[[DataFile], Iterator[Any]] = {"atomic": read_events, "triples": read_claims}.get(kind, READERS[kind])

    def checked() -> Iterator[Claim]:
        for file in files:
            for edge in read(file):
                check_text(max(edge[:3], key=len), lambda: describe(data), MAX_NAME_CHARACTERS)
                head, relation, tail = (normalize("NFC", text) for text in edge[:3])  # an accent has two spellings
                yield Claim(head, relation, tail, *edge[3:])

    return FactSource(kind, describe(data), checked(), checksums(files))
