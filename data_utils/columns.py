"""A table's columns: the layouts that readers look for, and the user's own names for them (`--columns OURS=THEIRS`)."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias

from .errors import InputError

ColumnNames: TypeAlias = Mapping[str, str] | Sequence[str] | None  # {ours: theirs}, or texts of OURS=THEIRS
LABEL_COLUMNS = ("label", "answer")
_LISTED = 40


@lru_cache(maxsize=4096)  # The search for a header tries the same lines against every layout.
def column_key(name: str) -> str:
    """`Option A`, `option_a` and `OptionA` are one column."""
    return re.sub(r"[\W_]+", "", name.casefold())


def as_flag(ours: str, theirs: str) -> str:
    return f"--columns {shlex.quote(f'{ours}={theirs}')}"


def place_name(place: int) -> str:
    """Return what --columns calls a column of a table that has no header."""
    return f"column{place + 1}"


def listing(spellings: Iterable[str]) -> str:
    names = [repr(name[:60]) for name in spellings if name]
    return ", ".join(names[:_LISTED]) + f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)


@dataclass(frozen=True)
class Layout:
    """The columns that mark one kind of table. Names are compared by `column_key`."""

    required: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)  # another name -> ours
    optional: tuple[str, ...] = ()  # in these, # stands for a number or a letter, as in answer1 and answerA
    positional: tuple[str, ...] = ()  # all columns in order, if the table may lack a header
    raw_tabs: bool = False  # between tabs, a quotation mark is an ordinary character
    published: bool = False  # a publisher's layout, whose other columns need no warning
    truth: str = ""  # in a table of facts, the optional column that says whether a row is true
    one_of: tuple[tuple[str, ...], ...] = ((),)  # the table must also have the columns of one of these sets
    advised: tuple[str, ...] = ()  # the columns that a message asks the user to name, if not just the required ones
    alternative: "Layout | None" = None  # another layout that such a message offers too

    @property
    def needs(self) -> tuple[str, ...]:
        return self.advised or self.required

    def reads(self, name: str) -> bool:
        patterns = (*self.required, *self.optional, self.truth)
        return bool(name) and any(re.fullmatch(each.replace("#", r"(\d+|[a-z])"), name) for each in patterns)

    def is_candidate(self, name: str) -> bool:
        return Layout((), optional=tuple(each for each in self.optional if "#" in each)).reads(name)

    def our_name(self, name: str) -> str:
        key = column_key(name)
        return self.aliases.get(key, key)

    def names(self, header: Sequence[str], columns: Mapping[str, str]) -> list[str] | None:
        """Return our name for each column, or None if `header` is not this layout's."""
        chosen = {place: self.our_name(ours) for ours, place in self.mapped(header, columns).items()}
        # A column gets a key that nobody reads if it has no name, or if the user has mapped its name to another.
        keys = [key if key not in ("", *chosen.values()) else f"-{n}" for n, key in enumerate(map(column_key, header))]
        names = [chosen.get(place, key) for place, key in enumerate(keys)]
        if not {*names, *map(self.aliases.get, keys)}.issuperset(self.required):  # Most lines that are tried end here.
            return None
        free = {key: place for place, key in reversed(list(enumerate(keys))) if place not in chosen}
        for alias, name in self.aliases.items():
            if alias in free and name not in names:
                names[free[alias]] = name
        has_one = any(set(each) <= set(names) for each in self.one_of)
        return names if has_one and set(self.required) <= set(names) else None

    def mapped(self, header: Sequence[str], columns: Mapping[str, str]) -> dict[str, int]:
        """Return, for each of the user's pairs that suits this layout, the place of its column in `header`."""
        places = {ours: _place(theirs, header) for ours, theirs in columns.items() if self.reads(self.our_name(ours))}
        return {ours: place for ours, place in places.items() if place is not None}


@dataclass
class Header:
    """What the rows of one table share."""

    spellings: dict[str, str] = field(default_factory=dict)  # our name -> the file's
    is_guessed: bool = False  # the file has no header, and its columns are known by their places
    read: set[str] = field(default_factory=set)  # the names that a reader has asked for so far


class Columns(dict[str, str]):
    """The user's names for our columns. One set serves every table of a run, and each pair must serve at least one.

    So it also remembers the tables that were read with it, and `check` then names a pair that none of them used.
    """

    def __init__(self, given: Any = None) -> None:
        super().__init__()
        self._tables: list[tuple[Layout, Header, Mapping[str, int]]] = []
        if not isinstance(given, Mapping | Sequence | None):
            raise InputError(f"--columns takes pairs of OURS=THEIRS, not {given!r:.80}.")
        texts = [given] if isinstance(given, str) else given or ()
        pairs = given.items() if isinstance(given, Mapping) else (_pair(text) for text in texts)
        for ours, theirs in pairs:
            if not isinstance(ours, str) or not isinstance(theirs, str | int) or not column_key(ours) or theirs == "":
                raise InputError("--columns takes pairs of OURS=THEIRS, such as label=gold. Neither may be empty.")
            if column_key(ours) in map(column_key, self) or str(theirs) in self.values():
                raise InputError(f"--columns {ours}={theirs} repeats a name. Give each column once.")
            self[ours] = str(theirs)

    @classmethod
    def of(cls, given: ColumnNames) -> "Columns":
        """Return `given` itself if it is a `Columns`, so that all readers of a run record their tables in one."""
        return given if isinstance(given, cls) else cls(given)

    @property
    def names_places(self) -> bool:
        return any(re.fullmatch(r"column\d+", column_key(theirs)) for theirs in self.values())

    def with_those_of(self, others: "Columns") -> "Columns":
        """Return these pairs, and those of `others` that name other columns."""
        ours, theirs = set(map(column_key, self)), set(self.values())
        return Columns({**{o: t for o, t in others.items() if column_key(o) not in ours and t not in theirs}, **self})

    def note(self, layout: Layout, header: Header, spellings: Sequence[str]) -> None:
        """Remember a table that is being read, for `check`."""
        if self:
            self._tables.append((layout, header, layout.mapped(spellings, self)))

    def used(self) -> dict[str, str]:
        read = {o for layout, header, mapped in self._tables for o in mapped if layout.our_name(o) in header.read}
        return {ours: theirs for ours, theirs in self.items() if ours in read}

    def lacking(self, header: Sequence[str]) -> list[str]:
        """Return the pairs whose column is not in `header`."""
        return [f"{ours}={theirs}" for ours, theirs in self.items() if _place(theirs, header) is None]

    def adopt(self, other: "Columns") -> None:
        """Let `check` also count the tables that were read with `other`."""
        self._tables += other._tables

    def check(self) -> None:
        """Refuse a pair that no table used, since it may be misspelt. Call this once all tables are read."""
        used = self.used()
        for ours, theirs in self.items():
            if ours not in used:
                raise InputError(f"--columns {ours}={theirs} has no effect: {self._reason(ours, theirs)}")

    def _reason(self, ours: str, theirs: str) -> str:
        if not self._tables:
            return "no table with a header was read. Leave it out."
        for layout, header, _ in self._tables:
            if _place(theirs, list(header.spellings.values())) is not None:
                if layout.reads(layout.our_name(ours)):
                    return f"another of the columns {listing(header.spellings.values())} is read in its place."
                known = (name.replace("#", "1") for name in (*layout.required, *layout.optional, layout.truth))
                return (
                    f"{ours!r} is not read from that table. Ours come first, and are {listing(dict.fromkeys(known))}."
                )
        found = dict.fromkeys(name for _, header, _ in self._tables for name in header.spellings.values())
        return f"there is no column {theirs!r}. The columns are {listing(found)}."


@contextmanager
def checked(columns: ColumnNames) -> Iterator[Columns]:
    """Yield a loader's columns, and check them afterwards. A job that passes a `Columns` checks it itself."""
    own = Columns.of(columns)
    yield own
    if own is not columns:
        own.check()


def _pair(text: Any) -> tuple[Any, str]:
    ours, _, theirs = text.partition("=") if isinstance(text, str) else (None, "", "")
    return ours and ours.strip(), theirs.strip()


def _place(theirs: str, header: Sequence[str]) -> int | None:
    if theirs in header:
        return header.index(theirs)
    key = column_key(theirs)
    return next((place for place, name in enumerate(header) if key and column_key(name) == key), None)
